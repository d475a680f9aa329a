"""Calls the model. Each call is allowed by the budget, then charged and stored with its reply."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from stepstack.core.errors import ToolsUnsupported, WindowOverflow
from stepstack.core.events import Activity, ForTranscript, ModelAsked, Notice, Spent
from stepstack.core.messages import Completion, Message, ModelRequest, Text, ToolCall, ToolResult
from stepstack.engine import notes
from stepstack.engine.baseline import once_sent
from stepstack.engine.run import Run, Step
from stepstack.journal.entries import Replied
from stepstack.journal.records import CallRecord
from stepstack.model.stream_buffer import with_prefill

MOST_REFITS = 5
ASIDE = ModelAsked(aside=True)

Result = TypeVar("Result")


def ask_model(run: Run, step: Step) -> None:
    """Send the strategy's request and log the reply."""

    def attempt() -> None:
        _summarise_notes(run, step)
        _ask(run, step)

    _with_refits(run, attempt)


def call_without_step(run: Run, request_for: Callable[[int], ModelRequest]) -> Completion:
    """Send the request that is built for the model's window, for work that has no steps."""

    def attempt() -> Completion:
        with model_call(run, 0, request_for(run.services.model.window)) as completion:
            return completion

    return _with_refits(run, attempt)


def _with_refits(run: Run, attempt: Callable[[], Result]) -> Result:
    """Make an attempt again while the endpoint refuses it in a way that a new request can avoid."""
    run.budget.require_call()
    tries_left = MOST_REFITS
    while True:
        tries_left -= 1
        try:
            return attempt()
        except WindowOverflow:
            if not tries_left:
                raise
            window = run.services.model.window
            run.emit(Notice(f"The prompt was too long. Fitting it to {window:,} tokens."))
        except ToolsUnsupported:
            if not tries_left or run.settings.protocol == "tools":
                raise
            run.emit(Notice("The endpoint does not take tools, so edits are written as text."))


@contextmanager
def model_call(
    run: Run, step: int, request: ModelRequest, asked: ModelAsked = ASIDE
) -> Iterator[Completion]:
    """Call the model. The block's writes are saved with the call, so a resume never pays twice."""
    model, record = run.services.model, run.record
    run.budget.require_call()
    run.services.redactor.learn(run.work.tree)
    prefilled = request.messages[-1].role == "assistant"
    run.emit(ForTranscript(replace(asked, prefilled=prefilled)))
    meanwhile, run.during_next_call = run.during_next_call, None
    with once_sent(meanwhile):
        if prefilled:
            completion = _complete_prefill(run, request)
            request = replace(request, messages=request.messages[:-1])
        else:
            completion = model.complete(request, run.emit, run.cancel)
    call = CallRecord(
        record.calls + 1,
        step,
        tuple(request.messages),
        completion.message,
        completion.usage,
        model.name,
        request.temperature,
        tuple(request.tools),
    )
    stored = _for_the_journal(call, run.last_calls.get(step), run.services.redactor.scrub)
    with run.transaction():
        run.budget.charge(completion)
        run.journal.add_call(record.id, stored)
        yield completion
    run.last_calls[step] = call
    run.emit(Spent(record.calls, record.usage, record.cost))


def _ask(run: Run, step: Step) -> None:
    strategy, context = run.strategy(step), run.context(step)
    if entries := strategy.prepare(context):
        with run.transaction():
            step.log.append(*entries)
        if strategy.actions_without_model(context):
            return  # The step's next move takes them.
    prompt = strategy.request(context)
    if not prompt.request.tools:
        run.mcp.warn_if_unused()
    as_text = not (prompt.request.tools and run.record.used_tools)
    asked = ModelAsked(prompt.aside, may_hold_edits=as_text)
    with model_call(run, step.record.id, prompt.request, asked) as reply:
        shown = (prompt.shown, prompt.whole)
        step.log.append(Replied(run.record.calls, reply.message, reply.truncated, *shown))


def _summarise_notes(run: Run, step: Step) -> None:
    """Have the model shorten the notes, if they have outgrown their share of the window."""
    window = run.services.model.window
    if request := notes.summary_request(run.record, run.services.domain, window):
        run.emit(Activity("Summarising the notes"))
        with model_call(run, step.record.id, request) as completion:
            notes.replace_with_summary(run.record, completion.text, window)


def _complete_prefill(run: Run, request: ModelRequest) -> Completion:
    """Return the whole reply to a request whose last message is the reply's opening."""
    prefill, stop = request.messages[-1].text, request.stop
    if stop:
        request = replace(request, stop=lambda text: stop(with_prefill(prefill, text)))
    completion = run.services.model.complete(request, run.emit, run.cancel)
    whole = Message.of("assistant", with_prefill(prefill, completion.text))
    return replace(completion, message=whole)


def _for_the_journal(
    call: CallRecord, previous: CallRecord | None, scrub: Callable[[str], str]
) -> CallRecord:
    """Return the call without secrets, and without the part that repeats the previous call."""
    shared = len(previous.messages) if previous else 0
    if previous and call.tools == previous.tools and call.messages[:shared] == previous.messages:
        call = replace(call, messages=call.messages[shared:], tools=(), continues=previous.number)

    def scrubbed(message: Message) -> Message:
        parts = (
            replace(part, text=scrub(part.text))
            if isinstance(part, Text | ToolResult)
            else replace(part, arguments=scrub(part.arguments))
            if isinstance(part, ToolCall)
            else part
            for part in message.parts
        )
        return replace(message, parts=tuple(parts))

    return replace(call, messages=tuple(map(scrubbed, call.messages)), reply=scrubbed(call.reply))
