"""Decides whether a run's work is verified. Nothing else may decide that."""

from stepstack.core.findings import Outcome, Verdict
from stepstack.journal.records import PassedTree, RunRecord


def record_verdict(run: RunRecord, verdict: Verdict, digest: str, *, final: bool) -> None:
    """Store the latest verdict. `final` says that it covers all the checks and all the goals."""
    run.verdict = verdict
    passed = PassedTree(digest, run.last_batch, len(run.earlier_requests))
    run.passed = passed if final and verdict.green else None


def is_verified(run: RunRecord, digest: str | None = None) -> bool:
    """Whether the work passed the full checks, and has had no edit or new request since.

    With `digest`, the user's files around the work must also be those that it passed with.
    """
    passed = run.passed
    return (
        passed is not None
        and passed.checkpoint == run.last_batch
        and passed.requests == len(run.earlier_requests)
        and not run.follow_up
        and digest in (None, passed.digest)
    )


def reported_outcome(run: RunRecord) -> Outcome | None:
    """Return the outcome: green only for finished, verified work that needs no approval."""
    if run.verdict is None:
        return None
    finished = run.status == "done" or run.waiting_for == "review"
    if run.verdict.green and not (is_verified(run) and finished and not run.stop_code):
        return None if run.status == "running" else "inconclusive"
    return run.verdict.outcome
