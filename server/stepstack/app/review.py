"""Accepts or rejects a run's waiting work, as a whole or in parts."""

from dataclasses import replace
from pathlib import Path

from stepstack.core.changes import unified_diff
from stepstack.core.errors import StepstackError, UsageError
from stepstack.core.phrases import counted
from stepstack.core.selection import Division, Selection, divide
from stepstack.core.text import printable
from stepstack.core.tokens import clip
from stepstack.engine.run import Acceptance
from stepstack.journal import verification
from stepstack.journal.journal import Journal
from stepstack.journal.records import Note, RunRecord
from stepstack.workspace.paths import inside

REJECTED_TOKENS = 600


def acceptance(
    journal: Journal, root: Path, record: RunRecord, unverified: bool, only: Selection | None
) -> Acceptance:
    """Return what the engine is to deliver, or raise if that cannot be accepted."""
    if not (work := journal.changes(record.id).net("work")):
        raise StepstackError(f"Run {record.id} has no work that waits to be delivered.")
    only = only and _in_project(only, root)
    is_part, finished = bool(divide(work, only).rest), _is_finished(journal, record)
    if not (finished or unverified or is_part):
        raise StepstackError(
            f"The work of run {record.id} is unfinished or did not pass the checks. Resume it, "
            "or take it as it is with accept --unverified."
        )
    passed = finished and verification.is_verified(record) and not is_part
    return Acceptance(only, unverified and not passed, finished, record.waiting_for == "review")


def reject_work(journal: Journal, root: Path, record: RunRecord, only: Selection | None) -> None:
    """Drop the selected work, or all of it. The caller holds the run's lock."""
    log = journal.changes(record.id)
    work = log.net("work")
    if not (work or (record.resumable and only is None)):
        raise StepstackError(f"Run {record.id} has no work that waits. Undo it instead.")
    division = divide(work, only and _in_project(only, root))
    if finished := _is_finished(journal, record):
        verification.begin_review(record)
    verdict = record.verdict
    verification.record_rejection(record)
    if division.without:
        _wait_with_rest(record, division, finished)
    elif record.parts:
        verification.return_to_last_part(record)
        record.set_status("done", "Rejected the rest. What you accepted stays.")
    else:
        record.verdict = verdict
        record.set_status("cancelled", "Rejected.")
    if division.part and (only or record.parts):
        _tell_the_model(record, division)
    with journal.transaction():
        log.replace_work(division.without)
        journal.save_run(record)


def _is_finished(journal: Journal, record: RunRecord) -> bool:
    passed = verification.is_verified(record) or verification.current_review(record)
    return bool(passed) and journal.last_root(record.id).state == "done"


def _in_project(only: Selection, root: Path) -> Selection:
    """Return the selection with project paths, in place of absolute or untidy ones."""
    paths = []
    for name in only.paths:
        if (path := inside(root, name) if name else None) is None:
            raise UsageError(
                f"{printable(name)!r} is not a path in {root}. Name a file or folder of the change."
            )
        paths.append(path)
    return replace(only, paths=paths)


def _wait_with_rest(record: RunRecord, division: Division, finished: bool) -> None:
    said = f"Rejected {division.name}. The rest, in {counted(len(division.without), 'file')},"
    if not finished:
        record.reason = f"{said} is unfinished: resume to go on."
        return
    record.set_status("waiting", f"{said} is checked again when you accept it.")
    record.waiting_for, record.resumable = "review", True


def _tell_the_model(record: RunRecord, division: Division) -> None:
    diff = clip(unified_diff(division.part), REJECTED_TOKENS)
    note = Note(
        0,
        f"The user rejected this part of your change ({division.name}), so it is not in the "
        f"files. Do not make it again unless they ask.\n{diff}",
    )
    record.notes.append(note)
    record.rejected.append(note)
