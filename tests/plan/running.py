from stepstack.plan.language import parse_plan
from stepstack.plan.plan_interpreter import Execution


def answer_to(call):
    return ["a.py", "b.py", "c.py"] if call.name in ("files", "references") else f"<{call.text}>"


def calls_of(source, **arguments):
    execution, calls = Execution(parse_plan(source), arguments), []
    while call := execution.next(answer_to(calls[-1]) if calls else None):
        calls.append(call)
    return calls


def outline_of(plan):
    """Each step's text, or a pair of its text and its sub-steps."""
    execution, steps = Execution(plan), []
    while call := execution.next():
        steps.append((call.text, outline_of(call.substeps)) if call.substeps else call.text)
    return steps
