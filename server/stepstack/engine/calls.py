"""A model call: allowed by the budget, charged and recorded before its reply is read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from stepstack.core.chat import Completion, Message, continued
from stepstack.core.events import Spent
from stepstack.engine.run import Run
from stepstack.journal.records import CallRecord, StepRecord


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
    opening = messages[-1].content if messages[-1].role == "assistant" else ""
    run.budget.require_call()
    redactor.learn(run.work.tree)
    completion = model.complete(
        messages,
        max_tokens=max_tokens,
        temperature=temperature,
        cancel=run.cancel,
        emit=run.front.emit,
        stop=(lambda text: stop(continued(opening, text))) if stop else None,
    )
    completion = replace(completion, text=continued(opening, completion.text))
    asked = messages[:-1] if opening else messages
    sent = [Message(message.role, redactor.scrub(message.content)) for message in asked]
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
