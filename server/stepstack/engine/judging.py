"""Which checks a step must pass, and which findings are its own."""

import re
from contextlib import suppress
from dataclasses import replace

from stepstack.checks.tests.goals import not_found
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply, UsageError
from stepstack.core.events import Checked
from stepstack.core.findings import ALL_TESTS, Finding, Verdict
from stepstack.core.stops import RunStopped
from stepstack.engine.ladder import key_of, raise_floor
from stepstack.engine.run import Run
from stepstack.journal.records import StepRecord
from stepstack.workspace.snapshot import Snapshot

UNCHECKED = Verdict("partial", "Only the syntax was checked.")


def is_last_word(step: StepRecord) -> bool:
    """No step comes after this one to mend what it leaves."""
    return step.kind in ("request", "mend")


def judge_step(run: Run, step: StepRecord) -> list[Finding]:
    """The findings that keep the step from being done."""
    record = run.record
    if is_last_word(step):
        delivered = run.work.log.batches("delivered")
        if not (record.request.goals or run.work.tree.changes() or delivered):
            record.verdict = None
            return []
        if record.verified == run.work.tree.digest:
            return []
        verdict = judge(run, step, full=False, goals=True)
        if not verdict.errors:
            verdict = judge(run, step, full=True, goals=True)
        if not (verdict.green or verdict.errors):
            raise RunStopped("checks", verdict.reason)  # Nothing that an edit could mend.
        return list(verdict.errors)
    if record.settled != run.work.mark:
        errors = judge(run, step, full=False).errors
        own = [finding for finding in errors if key_of(finding) not in step.inherited]
        if own and not step.deferred:
            return own
        _settle(run, errors)
    if delivers_by_step(run) and step.depth == 1 and not record.deferred:
        return list(judge(run, step, full=True).errors)
    return []


def survey_goals(run: Run, step: StepRecord) -> None:
    """Finds how the goals fail, for the request's first prompt."""
    request = run.record.request
    failing = judge(run, step, full=True, goals=True).errors
    for goal in request.goals:
        absent = goal != ALL_TESTS and any(each.message == not_found(goal) for each in failing)
        if absent and re.split(r"::|/", goal)[-1].removesuffix(".py") not in request.text:
            raise UsageError(
                f"The goal {goal} matches no test. Correct it, or if the test is still to be "
                "written, name it in the request."
            )
    with run.saving(step):
        feedback, step.needs_survey = step.ladder.feedback, False
        raise_floor(step.ladder, run.work.mark, list(dict.fromkeys([*failing, *request.findings])))
        step.ladder.feedback = feedback


def settle(run: Run, step: StepRecord) -> None:
    """Before a sub-step begins, learns what is already broken, so that it is not blamed."""
    if run.record.settled != run.work.mark:
        _settle(run, judge(run, step, full=False).errors)


def delivers_by_step(run: Run) -> bool:
    request = run.record.request
    return run.services.settings.deliver == "step" and not (request.review or request.dry_run)


def judge(run: Run, step: StepRecord, *, full: bool, goals: bool = False) -> Verdict:
    record, tree = run.record, run.work.tree
    verdict = UNCHECKED
    if record.request.checks:
        verdict = run.services.checker.judge(
            tree,
            run.cancel,
            full=full,
            goals=record.request.goals if goals else (),
            reported=record.request.findings if goals else (),
            reference=_only_refactored(run) if full else None,
            renamed={each.old: each.new for each in record.refactorings},
            emit=run.front.emit,
        )
        verdict = _without_secrets(run, verdict)
    with run.saving():
        record.verdict = verdict
        record.verified = tree.digest if full and goals and verdict.green else ""
        run.journal.add_verdict(record.id, step.id, replace(verdict, tolerated=()))
    run.front.emit(Checked(verdict, tree.changes()))
    return verdict


def refactor(
    tree: Snapshot, name: str, old: str, new: str, cancel: CancelToken
) -> tuple[Snapshot, tuple[str, ...]]:
    """The tree after an exact rename or move, and the references that were left alone."""
    from stepstack.edits.refactor.move import move
    from stepstack.edits.refactor.rename import rename

    refactored = (rename if name == "rename" else move)(tree, old, new, cancel)
    return tree.with_changes(refactored.contents), refactored.uncertain


def _without_secrets(run: Run, verdict: Verdict) -> Verdict:
    """A verdict is stored and printed, and a test can quote a key."""
    redactor = run.services.redactor
    if verdict.findings or verdict.tolerated:
        redactor.learn(run.work.tree)

    def clean(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        scrub = redactor.scrub
        return tuple(replace(f, message=scrub(f.message), detail=scrub(f.detail)) for f in findings)

    return replace(
        verdict,
        reason=redactor.scrub(verdict.reason),
        findings=clean(verdict.findings),
        tolerated=clean(verdict.tolerated),
    )


def _settle(run: Run, errors: tuple[Finding, ...]) -> None:
    run.record.settled = run.work.mark
    run.record.deferred = [key_of(finding) for finding in errors]


def _only_refactored(run: Run) -> Snapshot | None:
    base, refactorings = run.work.tree.base, run.record.refactorings
    for each in refactorings:
        with suppress(InvalidReply):  # It renamed something that this run had added.
            base, _ = refactor(base, each.name, each.old, each.new, run.cancel)
    return base if refactorings else None
