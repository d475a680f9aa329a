"""Makes the tool calls of a plan or of a model."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import takewhile

from stepstack.core.errors import InvalidReply
from stepstack.core.events import Activity, ForTranscript, ToolCalled, ToolReturned
from stepstack.core.messages import Message, ToolCall, ToolResult
from stepstack.core.phrases import headline, listed
from stepstack.core.text import printable
from stepstack.engine.effects import PLAN_CALL, require_permission, store_effect, tool_context
from stepstack.engine.run import Run, Step
from stepstack.engine.stack import Stack
from stepstack.journal.entries import CallStarted, Performed, Replied
from stepstack.plan.plan_interpreter import Call
from stepstack.plan.plan_values import as_text
from stepstack.strategies.offered_tools import offered_tools
from stepstack.tools.arguments import call_label, read_arguments
from stepstack.tools.long_output import shortened, with_short_lines
from stepstack.tools.tool_protocol import Effect, Tool, ToolContext

MOST_SIDE_BY_SIDE = 8
CUT_OFF = (
    "Your reply was cut off at the token limit, so none of its calls was run. Send them again, "
    "fewer or smaller in each turn."
)
INTERRUPTED = (
    "The run was interrupted during this call, so it may or may not have finished. It changed no "
    "file of the project. Make the call again if that is safe."
)


def make_plan_call(run: Run, stack: Stack, step: Step, call: Call) -> None:
    """Make the call and hand the plan its result. Raises InvalidReply if it fails."""
    tool = run.services.tools.for_caller("plan")[call.name]
    context = tool_context(run, step, "plan", call.text)
    run.emit(Activity(headline(call.text)))
    label, arguments = headline(call.text, 200), json.dumps(call.arguments, default=str)
    run.emit(ForTranscript(ToolCalled(PLAN_CALL, call.name, label, arguments)))
    try:
        require_permission(run, tool, call.arguments, context)
        effect = tool.run(call.arguments, run.work.tree, context)
    except InvalidReply as error:
        run.emit(ForTranscript(ToolReturned(PLAN_CALL, call.name, label, str(error), True)))
        raise InvalidReply(f"{call.text} failed: {error}") from None
    with run.transaction():
        stack.return_to_plan(store_effect(run, step, call.name, call.text, effect))
    result = "" if effect.result is None else as_text(effect.result)
    run.emit(ForTranscript(ToolReturned(PLAN_CALL, call.name, label, result, False)))


def make_tool_calls(run: Run, stack: Stack, step: Step) -> None:
    """Make the model's next call, or its next looks side by side. Every call gets a result."""
    run.budget.require_time()
    tools = offered_tools(run.services.tools, run.context(step), run.settings)
    calls = step.progress.calls
    looks = list(takewhile(lambda call: _is_look(tools.get(call.name)), calls))
    batch = looks[:MOST_SIDE_BY_SIDE] or calls[:1]
    contexts = [
        tool_context(run, step, "model", call_label(c.name, c.arguments), c.id) for c in batch
    ]
    for call, context in zip(batch, contexts, strict=True):
        run.emit(Activity(headline(context.label)))
        run.emit(ToolCalled(call.id, call.name, context.label, call.arguments))
    perform = partial(_perform, run, step, tools)
    if len(batch) == 1:
        outcomes = [perform(batch[0], contexts[0])]
    else:
        with ThreadPoolExecutor(len(batch)) as pool:
            outcomes = list(pool.map(perform, batch, contexts))
    run.services.redactor.learn(run.work.tree)
    for context, outcome in zip(contexts, outcomes, strict=True):
        if isinstance(outcome, InvalidReply):
            _store_result(run, step, context, Effect(text=str(outcome)), failed=True)
        elif outcome.plan:
            stack.begin_plan(outcome.plan)
        else:
            _store_result(run, step, context, outcome, failed=False)


def return_plan_call(run: Run, step: Step, problem: str = "") -> None:
    """Give the model's `plan` call its result: what each of the plan's calls returned."""
    ending = problem or "The plan has ended. The full checks run when you finish."
    text = "\n\n".join([*map(_plan_result, step.progress.plan_results), ending])
    context = tool_context(run, step, "model", "plan")
    _store_result(run, step, context, Effect(text=text), failed=bool(problem))


def _plan_result(call: Performed) -> str:
    result = as_text(call.result) if call.result else "Done."
    unnamed = [path for path in call.paths if path not in result and path != call.file_read]
    return f"{headline(call.label, 200)}:\n{result}" + (
        f"\nChanged {listed(unnamed, 30)}." if unnamed else ""
    )


def _is_look(tool: Tool | None) -> bool:
    return tool is not None and tool.spec.role == "look"


def _perform(
    run: Run, step: Step, tools: Mapping[str, Tool], call: ToolCall, context: ToolContext
) -> Effect | InvalidReply:
    """Run the tool, and return what it did or why it could not."""
    reply, tool = step.progress.reply, tools.get(call.name)
    if isinstance(reply, Replied) and reply.truncated:
        return InvalidReply(CUT_OFF)
    if step.progress.call_started:
        return InvalidReply(INTERRUPTED)
    if tool is None:
        return InvalidReply(f"There is no tool `{call.name:.60}`. Use one of: {', '.join(tools)}.")
    try:
        arguments = read_arguments(tool.spec, call.arguments)
        require_permission(run, tool, arguments, context)
        if not tool.spec.repeatable:
            with run.transaction():
                step.log.append(CallStarted())
        return tool.run(arguments, run.work.tree, context)
    except InvalidReply as error:
        return error


def _store_result(
    run: Run, step: Step, context: ToolContext, effect: Effect, *, failed: bool
) -> None:
    """Store the effect and the result of the first call that has none."""
    call, number = step.progress.calls[0], step.progress.calls_answered + 1
    text = as_text(effect.result) if effect.text is None else effect.text
    whole = run.services.redactor.scrub(printable(text))
    shown = shortened(whole, context.result_tokens, number)
    message = Message("tool", (ToolResult(call.id, call.name, shown, failed), *effect.images))
    with run.transaction():
        entry = store_effect(run, step, call.name, context.label, effect)
        step.log.append(
            replace(
                entry,
                result=effect.result if effect.answers else None,
                message=message,
                failed=failed,
                full_output="" if shown == whole else with_short_lines(whole),
            )
        )
        run.emit(ToolReturned(call.id, call.name, context.label, shown, failed))
