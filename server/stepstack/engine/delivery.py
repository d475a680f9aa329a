"""Delivers verified work to the user's files, and undoes it."""

import time
from collections.abc import Sequence

from stepstack.core.changes import FileChange
from stepstack.core.errors import StaleDelivery, StepstackError
from stepstack.core.events import Activity, Front, Notice
from stepstack.core.phrases import headline, listed
from stepstack.core.runs import Question
from stepstack.core.stops import RunPaused, RunStopped
from stepstack.engine.run import Run
from stepstack.engine.services_protocol import Services
from stepstack.journal.change_log import ChangeLog
from stepstack.journal.records import Arriving, RunRecord
from stepstack.journal.verification import record_delivery
from stepstack.workspace.merge import rebase
from stepstack.workspace.snapshot import Snapshot

MOST_MERGES = 5
PAUSE_SECONDS = 1.5
LONGEST_WAIT_SECONDS = 10


def deliver(run: Run, attempt: int = 1) -> bool:
    """Deliver the work, or return False if a merge with the user's edits must be checked first."""
    fresh = run.services.workspace.snapshot()
    if moved := fresh.differing(run.work.tree.base):
        checked_again = run.merges > 0
        merge(run, fresh)
        if not checked_again:
            run.emit(Notice("Your files changed meanwhile. Checking the merged result."))
            return False
        raise RunPaused(
            "review",
            f"Your files kept changing ({listed(sorted(moved), 3)}). The change passed the "
            "checks just before the latest edits; accept it when you are ready.",
        )
    if run.record.request.review:
        if concern := pending_approval(run):
            raise RunPaused("review", f"{concern} Accept or reject it.", "approval")
        passed = run.record.verdict.reason if run.record.verdict else ""
        raise RunPaused("review", f"{passed} The change is ready for review.".strip())
    require_approval(run)
    try:
        write_to_user(run, run.work.tree.changes())
    except StaleDelivery as stale:
        if attempt > MOST_MERGES:
            raise RunStopped(
                "conflict", f"{stale} Accept the change when the files are quiet."
            ) from None
        wait_for_pause(run)
        return deliver(run, attempt + 1)
    run.merges = 0
    return True


def wait_for_pause(run: Run) -> None:
    """Wait, for a limited time, until the user has stopped typing in the editor."""
    workspace, deadline = run.services.workspace, time.monotonic() + LONGEST_WAIT_SECONDS
    while (left := min(workspace.typed_at + PAUSE_SECONDS, deadline) - time.monotonic()) > 0:
        run.emit(Activity("Waiting for a pause in your typing"))
        run.cancel.sleep(left)


def merge(run: Run, fresh: Snapshot) -> None:
    merged = run.work.merged_with(fresh)
    if merged.conflicts:
        raise conflict(merged.conflicts)
    with run.transaction():
        run.work.move_to(merged.tree)
    run.merges += 1


def conflict(paths: Sequence[str]) -> RunStopped:
    return RunStopped(
        "conflict",
        f"You and this run changed the same lines of {listed(paths)}. Your version is untouched, "
        "and the run keeps its own: resume to make the change again on your text.",
    )


def pending_approval(run: Run) -> str:
    """Describe what the user has yet to approve, or return nothing."""
    verdict, allowed = run.record.verdict, run.record.request.allow_test_changes
    concerns = []
    if lost := _discarded(run):
        concerns.append(f"A git command took out your uncommitted changes to {listed(lost)}.")
    if verdict and verdict.approvals and not allowed:
        concerns.append(weakening(verdict.approvals))
    return " ".join(concerns)


def weakening(approvals: Sequence[str]) -> str:
    return " ".join(["The change weakens the checks.", *approvals]) if approvals else ""


def approval_question(concern: str) -> Question:
    return Question(f"{concern} Apply it?", ("Apply", "Not now"), "test-change")


def _discarded(run: Run) -> list[str]:
    return [path for path in run.record.discarded if path in run.work.tree.overlay]


def require_approval(run: Run) -> None:
    if not (concern := pending_approval(run)):
        return
    question = approval_question(concern)
    choice = run.front.ask(question, run.cancel)
    if choice is None:
        option = "" if _discarded(run) else " or use --allow-test-changes"
        raise RunStopped("approval", f"{concern} If that is right, accept it{option}.")
    if not question.is_consent(choice):
        raise RunPaused("review", f"{concern} Accept or reject it.", "approval")


def write_to_user(
    run: Run,
    changes: Sequence[FileChange],
    arriving: Arriving | None = None,
    rest: Sequence[FileChange] = (),
) -> None:
    """Have the front end apply the changes, and record them as delivered. `rest` waits on."""
    log = run.work.log
    run.cancel.check()
    with run.transaction():  # Stored first: after a kill, the files tell whether it happened.
        run.record.arriving = arriving
        log.begin_delivery(changes, rest)
    try:
        if changes:
            run.emit(Activity("Delivering"))
            run.front.deliver(changes, f"Stepstack: {headline(run.record.request.text, 50)}")
    except StepstackError:
        log.abandon_delivery()
        raise
    with run.transaction():
        confirm_delivery(run.record, log)
    run.work.start_from(run.services.workspace.snapshot())


def confirm_delivery(record: RunRecord, log: ChangeLog) -> None:
    """Record, inside a transaction, that the delivery under way has arrived."""
    log.confirm_delivery()
    record_delivery(record, record.arriving)
    record.arriving = None
    if not log.batches("work"):
        record.refactorings, record.discarded = [], []


def undo(services: Services, record: RunRecord, front: Front) -> tuple[FileChange, ...]:
    """Reverse a run's deliveries, last first, around whatever the user has changed since."""
    log, tree = services.journal.changes(record.id), services.workspace.snapshot()
    for batch in reversed(log.batches("delivered")):
        changes = log.net("delivered", after=batch - 1, through=batch)
        merged = rebase([change.reversed() for change in changes], tree)
        if gone := [path for path in merged.conflicts if path not in tree.paths]:
            raise StepstackError(
                f"Nothing was undone: you have since moved or deleted {listed(gone)}. Put it back "
                "and undo again, or show the run and reverse it by hand."
            )
        if merged.conflicts:
            raise StepstackError(
                f"Nothing was undone: your later changes to {listed(merged.conflicts)} touch the "
                "lines that this run wrote. Show the run to see its diff, and reverse it by hand."
            )
        tree = merged.tree
    if changes := tree.changes():
        front.deliver(changes, f"Undo Stepstack: {headline(record.request.text, 50)}")
    return changes
