"""The tools that steer a step instead of touching files: check, ask, defer and answer."""

from stepstack.core.runs import Question
from stepstack.tools.tool_protocol import STRING, Effect, Tool, ToolArguments, ToolContext, ToolSpec
from stepstack.workspace.snapshot import Snapshot


class PlanCheck(Tool):
    spec = ToolSpec("check", callers=("plan",), role="run")

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        errors = context.check(()).errors
        return Effect([f"{each.path}: {each.message}" for each in errors], informs=True)


class AskTool(Tool):
    spec = ToolSpec(
        "ask",
        "Ask the user, only about what you cannot find out or reasonably decide.",
        {"question": STRING},
        required=("question",),
        role="ask",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        question = arguments["question"]
        answer = context.ask(Question(question))
        return Effect(answer, notes=(f'Asked "{question}" The user said: {answer}',))


class DeferTool(Tool):
    spec = ToolSpec("defer", callers=("plan",), role="end")

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        return Effect(deferral=arguments["reason"])


class AnswerTool(Tool):
    spec = ToolSpec(
        "answer",
        "End the step with your final message or a value. May follow edits in the same turn.",
        {"value": {"description": "Text, or JSON data"}},
        role="end",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        told = "The step ends, unless a call of this turn failed or the checks find a problem."
        return Effect(arguments.get("value"), text=told, answers=True)
