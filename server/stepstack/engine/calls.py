"""A model call: allowed by the budget, charged and recorded before its reply is read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from stepstack.core.events import Spent
from stepstack.core.messages import Completion, Message, ModelRequest
from stepstack.engine.run import Run
from stepstack.journal.records import CallRecord, StepRecord
from stepstack.model.prefill import with_prefill


@contextmanager
def model_call(
    run: Run,
    step: StepRecord,
    messages: Sequence[Message],
    *,
    max_tokens: int,
    temperature: float,
    stop: Callable[[str], bool] | None = None,
) -> Iterator[Completion]:
    """What the block stores is saved together with the call, so a resume never pays twice."""
    model, redactor, record = run.services.model, run.services.redactor, run.record
    opening = messages[-1].text if messages[-1].role == "assistant" else ""
    run.budget.require_call()
    redactor.learn(run.work.tree)
    whole = (lambda text: stop(with_prefill(opening, text))) if stop else None
    request = ModelRequest(messages, max_tokens, temperature, stop=whole)
    completion = model.complete(request, run.front.emit, run.cancel)
    completion = replace(
        completion, message=Message.of("assistant", with_prefill(opening, completion.text))
    )
    asked = messages[:-1] if opening else messages
    sent = [Message.of(message.role, redactor.scrub(message.text)) for message in asked]
    reply = redactor.scrub(completion.text)
    with run.saving(step):
        run.budget.charge(completion.usage)
        run.journal.add_call(
            record.id,
            CallRecord(
                record.calls, step.id, sent, reply, completion.usage, model.name, temperature
            ),
        )
        yield completion
    run.front.emit(Spent(record.calls, record.usage, record.cost))
