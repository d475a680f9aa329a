"""Writes the message of a run's commit. No model is called."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import PurePosixPath

from stepstack.app.commit.log_style import History, styled
from stepstack.core.changes import FileChange
from stepstack.core.phrases import listed
from stepstack.journal.records import RunRecord

WIDTH = 72
MOST_REQUEST_LINES = 30

_POLITE_OPENING = re.compile(
    r"(?i)^(?:(?:please|now|(?:can|could|would) you|i(?:'d like| want| need)(?: you)? to),? )+"
)
_CLOSING = re.compile(
    r"(?i)(?:,? (?:and|then|and then) commit(?: it| this| that| the changes?)?|,? please)?[.?!:]*$"
)
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.?!])\s+|\n")


def commit_message(record: RunRecord, changes: Sequence[FileChange], history: History) -> str:
    """Return a subject from the request's first sentence, and a body if there is more to say."""
    request = _request(record)
    sentence, *more = _SENTENCE_END.split(request, maxsplit=1)
    summary = _POLITE_OPENING.sub("", " ".join(sentence.lstrip("#*- ")[:500].split()))
    summary = _CLOSING.sub("", summary) or _describe(changes)
    subject = styled(summary, [change.path for change in changes], history)
    if len(subject) > WIDTH:
        cut = subject[: WIDTH - 1]
        subject = (cut.rpartition(" ")[0] if " " in cut[WIDTH // 2 :] else cut).rstrip(",;:") + "…"
    told = not more and not subject.endswith("…")
    paragraphs = [subject, "" if told else _wrapped(request), "\n".join(body_lines(record))]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def body_lines(record: RunRecord) -> list[str]:
    """Return the lines that end the message: what a reader should know about the checks."""
    verdicts = record.parts or ([record.verdict] if record.verdict else [])
    if not all(verdict.green for verdict in verdicts):
        return ["This change was accepted without passing the checks."]
    if len(verdicts) > 1:
        return ["This change was accepted in parts, each checked on its own."]
    evidence = verdicts[0].evidence if verdicts else None
    if evidence is None or evidence.level == "no-code":
        return []
    return [_wrapped(evidence.summary)]


def _request(record: RunRecord) -> str:
    """Return the user's words, with those of each revision. A pasted reply has none."""
    text = "" if record.request.reply is not None else record.request.text
    return "\n\n".join([*record.revised_requests, text]).replace("\0", "").strip()


def _describe(changes: Sequence[FileChange]) -> str:
    added = [change for change in changes if change.before is None]
    deleted = [change for change in changes if change.after is None]
    if len(changes) == 2 and added and deleted and added[0].after == deleted[0].before:
        return f"Move {deleted[0].path} to {added[0].path}"
    verb = {len(added): "Add", len(deleted): "Remove"}.get(len(changes), "Update")
    return f"{verb} {listed([PurePosixPath(change.path).name for change in changes], 3)}"


def _wrapped(request: str) -> str:
    lines = [
        wrapped
        for line in request[: WIDTH * MOST_REQUEST_LINES * 2].splitlines()
        for wrapped in textwrap.wrap(line, WIDTH, break_long_words=False, break_on_hyphens=False)
        or [""]
    ]
    return "\n".join(lines[:MOST_REQUEST_LINES] + ["…"] * (len(lines) > MOST_REQUEST_LINES))
