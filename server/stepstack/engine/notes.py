"""Keeps the notes that tell later steps about earlier ones."""

from stepstack.core.messages import Message, ModelRequest
from stepstack.core.phrases import headline
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.journal.records import Note, RunRecord, StepRecord
from stepstack.strategies.domain import Domain
from stepstack.strategies.sections import notes_allowance, notes_text

RECENT_NOTES = 2


def add_note(record: RunRecord, step: StepRecord, text: str, checkpoint: int = 0) -> None:
    record.notes.append(Note(step.order, text, checkpoint))


def note_step(record: RunRecord, step: StepRecord, note: str) -> None:
    """Record what a finished step did."""
    add_note(record, step, f"{headline(step.text, 120).rstrip('.')}: {note}")


def note_user_message(record: RunRecord, text: str) -> None:
    """Record a message from the user. It belongs to no step, so no rollback removes it."""
    record.notes.append(Note(0, f"The user added: {text}"))


def forget_since(record: RunRecord, step: StepRecord) -> None:
    """Drop the notes of a step that was rolled back, and those of its children."""
    record.notes = [note for note in record.notes if note.order < step.order]


def summary_request(record: RunRecord, domain: Domain, window: int) -> ModelRequest | None:
    """Return a request to summarise the notes, or None while they fit."""
    allowance, text = notes_allowance(record, window), notes_text(record)
    if len(record.notes) <= RECENT_NOTES or estimate_tokens(text) <= allowance:
        return None
    room = allowance // 3
    prompt = domain.render("summary.txt", notes=clip(text, window // 2), words=room // 2)
    return ModelRequest([Message.of("user", prompt)], room * 2, temperature=0.1)


def replace_with_summary(record: RunRecord, reply: str, window: int) -> None:
    """Replace all but the latest notes with the reply, or cut them short if it is unusable."""
    usable = reply.strip() and "```" not in reply
    text = reply.strip() if usable else notes_text(record)
    record.summary = clip(text, notes_allowance(record, window) // 3)
    record.notes = record.notes[-RECENT_NOTES:]
