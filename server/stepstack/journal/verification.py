"""Decides whether a run's work is verified. Nothing else may decide that."""

from dataclasses import replace

from stepstack.core.findings import Outcome, Verdict
from stepstack.journal.records import Arriving, PassedTree, Review, RunRecord


def record_verdict(run: RunRecord, verdict: Verdict, digest: str, *, final: bool) -> None:
    """Store the latest verdict. `final` says that it covers all the checks and all the goals."""
    run.verdict, run.review, run.verdict_is_of_part = verdict, None, False
    run.passed = _now(run, digest) if final and verdict.green else None


def is_verified(run: RunRecord, digest: str | None = None) -> bool:
    """Whether the work passed the full checks, and has had no edit or new request since.

    With `digest`, the user's files around the work must also be those that it passed with.
    """
    whole = None if run.verdict_is_of_part else run.passed
    return whole is not None and _is_current(run, whole) and digest in (None, whole.digest)


def verdict_stands(run: RunRecord) -> bool:
    """Whether the verdict is a final, green one: of the work, or of the part just delivered."""
    return run.passed is not None and _is_current(run, run.passed)


def reported_outcome(run: RunRecord) -> Outcome | None:
    """Return the outcome: green only for finished, verified work that needs no approval."""
    if run.verdict is None:
        return None
    finished = run.status == "done" or run.waiting_for == "review"
    # A later part is compared with files that already hold whatever an unverified one broke.
    stands = verdict_stands(run) and all(part.green for part in run.parts)
    if run.verdict.green and not (stands and finished and not run.stop_code):
        return None if run.status == "running" else "inconclusive"
    return run.verdict.outcome


def current_review(run: RunRecord) -> Review | None:
    """Return how the work once passed, if since then only the user has taken parts out of it.

    Such work may be accepted, but is not verified: it must be checked again first.
    """
    return run.review if run.review and _is_current(run, run.review.passed) else None


def begin_review(run: RunRecord) -> None:
    """Note that verified work is about to be divided, or merged with the user's edits."""
    if run.verdict and run.passed and is_verified(run):
        run.review = Review(run.verdict, run.passed, run.verdict.approvals, len(run.parts))
        run.passed = None


def approvals_shown(run: RunRecord) -> tuple[str, ...]:
    """Return the weakenings that the user was told of, and so approves by accepting."""
    if review := current_review(run):
        return review.approvals
    return run.verdict.approvals if run.verdict else ()


def record_refusal(run: RunRecord, verdict: Verdict, *, of_part: bool) -> None:
    """Store the verdict on something that the user accepted, but that cannot be delivered yet."""
    run.verdict, run.passed, run.verdict_is_of_part = verdict, None, of_part
    if run.review:
        shown = dict.fromkeys([*run.review.approvals, *verdict.approvals])
        run.review = replace(run.review, approvals=tuple(shown))


def record_delivery(run: RunRecord, arrived: Arriving | None) -> None:
    """Note that a delivery has arrived, with its verdict if that is not the run's own."""
    if arrived and arrived.is_part:
        run.parts = [*run.parts, arrived.verdict]
        _take_out(run)
        return_to_last_part(run)
        return
    if arrived:
        verdict, review = arrived.verdict, current_review(run)
        if review and verdict.green and arrived.digest == review.passed.digest:
            # The parts add up to the very tree that passed, so its verdict is that of them all.
            verdict, run.parts = review.whole, run.parts[: review.earlier_parts]
        record_verdict(run, verdict, arrived.digest, final=True)
    if run.parts and run.verdict:
        run.parts = [*run.parts, run.verdict]


def record_rejection(run: RunRecord) -> None:
    """Note that the user has dropped a part of the work. Nothing is known about the rest."""
    _take_out(run)
    run.verdict, run.verdict_is_of_part = None, False
    run.review = run.review and replace(run.review, complete=False)


def return_to_last_part(run: RunRecord) -> None:
    """Make the verdict that of the part that was delivered last."""
    run.verdict, run.verdict_is_of_part = run.parts[-1], True
    run.passed = _now(run, "") if run.verdict.green else None


def _take_out(run: RunRecord) -> None:
    """Move to a new checkpoint, at which the work is smaller and its review goes on."""
    review = current_review(run)
    run.last_batch += 1
    run.review = review and replace(review, passed=_now(run, review.passed.digest))


def _now(run: RunRecord, digest: str) -> PassedTree:
    return PassedTree(digest, run.last_batch, len(run.earlier_requests))


def _is_current(run: RunRecord, passed: PassedTree) -> bool:
    return passed == _now(run, passed.digest) and not run.follow_up
