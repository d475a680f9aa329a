"""What later steps are told about earlier ones."""

from stepstack.core.events import Activity
from stepstack.core.messages import Message
from stepstack.core.phrases import headline
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.engine.calls import model_call
from stepstack.engine.run import Run
from stepstack.journal.records import Note, RunRecord, StepRecord

RECENT_NOTES = 2
MOST_NOTE_TOKENS = 4000


def add_note(record: RunRecord, step: StepRecord, text: str, batch: int = 0) -> None:
    record.notes.append(Note(step.order, text, batch))


def note_step(record: RunRecord, step: StepRecord) -> None:
    add_note(record, step, f"{headline(step.text, 120).rstrip('.')}: {step.note}")


def forget_since(record: RunRecord, step: StepRecord) -> None:
    record.notes = [note for note in record.notes if note.order < step.order]


def notes_text(record: RunRecord) -> str:
    return "\n".join(filter(None, [record.summary, *(f"- {note.text}" for note in record.notes)]))


def notes_allowance(window: int) -> int:
    return min(window // 7, MOST_NOTE_TOKENS)


def summarise_if_overflowing(run: Run, step: StepRecord) -> None:
    record, window = run.record, run.services.model.window
    allowance, text = notes_allowance(window), notes_text(record)
    if len(record.notes) <= RECENT_NOTES or estimate_tokens(text) <= allowance:
        return
    run.front.emit(Activity("Summarising the notes"))
    room = allowance // 3
    prompt = run.services.domain.render(
        "summary.txt", notes=clip(text, window // 2), words=room // 2
    )
    messages = [Message.of("user", prompt)]
    with model_call(run, step, messages, max_tokens=room * 2, temperature=0.1) as completion:
        usable = completion.text.strip() and "```" not in completion.text
        record.summary = clip(completion.text.strip() if usable else text, room)
        record.notes = record.notes[-RECENT_NOTES:]
