"""Carries a conversation from one run to the next."""

from collections.abc import Sequence
from dataclasses import replace

from stepstack.journal.journal import Journal
from stepstack.journal.progress import Progress
from stepstack.journal.records import Exchange, RunRecord

MOST_EXCHANGES = 50
MOST_EARLIER_REQUESTS = 3
MOST_CHANGED_FILES = 8


def continue_conversation(new: RunRecord, earlier: RunRecord, changed: Sequence[str]) -> None:
    """Make the new run a follow-up, which sees the earlier requests and what came of them."""
    last = Exchange(earlier.request.text, earlier.message, () if earlier.undone else (*changed,))
    files = dict.fromkeys([*new.request.files, *last.changed[:MOST_CHANGED_FILES]])
    new.request = replace(new.request, files=tuple(files))
    new.conversation = earlier.conversation or earlier.id
    new.history = [*earlier.history, last][-MOST_EXCHANGES:]
    new.notes = [*earlier.rejected]
    new.earlier_requests = [*earlier.earlier_requests, last.request][-MOST_EARLIER_REQUESTS:]


def asked_since(journal: Journal, record: RunRecord) -> tuple[Exchange, ...]:
    """Return the questions that the conversation has had since the user last spoke to this run."""
    runs = journal.transcripts.runs(record.conversation or record.id)
    ids = runs[runs.index(record.id) + 1 :] if record.id in runs else []
    later = filter(None, map(journal.run, ids))
    return tuple(Exchange(r.request.text, r.message) for r in later if r.request.mode == "ask")


def takes_hint(journal: Journal, record: RunRecord) -> bool:
    """Return whether a message should help a stuck run on, and not take its request's place."""
    request = record.request
    if record.stop_code != "checks" or request.reply or request.mode == "ask":
        return False
    top = max(journal.steps(record.id, "running"), key=lambda step: step.order, default=None)
    return top is not None and journal.log(record.id, top.id).view(Progress).phase == "ask"
