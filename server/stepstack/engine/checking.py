"""Decides which checks a step must pass, and which findings are its own."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from stepstack.core.errors import InvalidReply, UsageError
from stepstack.core.events import Checked
from stepstack.core.evidence import Evidence, Required
from stepstack.core.findings import ALL_TESTS, ONLY_SYNTAX, Finding, Verdict
from stepstack.core.phrases import listed
from stepstack.core.stops import RunStopped
from stepstack.edits.refactor.by_name import refactor
from stepstack.engine.run import Run, Step
from stepstack.journal.entries import GoalsChecked
from stepstack.journal.records import Refactoring
from stepstack.journal.verification import is_verified, record_verdict
from stepstack.syntax.start_commands import start_commands
from stepstack.workspace.snapshot import Snapshot


def needs_full_checks(step: Step) -> bool:
    """Whether the step must pass the full checks, because no later step can fix it."""
    return step.record.kind in ("request", "mend")


def check_step(run: Run, step: Step) -> list[Finding]:
    """Return the findings that keep the step from being done."""
    record = run.record
    if needs_full_checks(step):
        delivered = run.work.log.batches("delivered")
        if not (record.request.goals or run.work.tree.changes() or delivered):
            record.verdict = None
            return []
        if is_verified(record, run.work.tree.digest):
            return []
        verdict = check_work(run, step, full=False, goals=True)
        if not verdict.errors:
            verdict = check_work(run, step, full=True, goals=True)
        if not (verdict.green or verdict.errors):
            raise RunStopped("checks", verdict.reason)  # Nothing that an edit could fix.
        return list(verdict.errors)
    if record.settled != run.work.checkpoint:
        errors = check_work(run, step, full=False).errors
        own = [finding for finding in errors if finding.key not in step.record.inherited]
        if own and not step.progress.deferred:
            return own
        _record_known_findings(run, errors)
    if delivers_by_step(run) and step.record.depth == 1 and not record.deferred:
        return list(check_work(run, step, full=True).errors)
    return []


def check_goals(run: Run, step: Step) -> None:
    """Find out how the goals fail, for the request's first prompt."""
    request = run.record.request
    failing = check_work(run, step, full=True, goals=True).errors
    for goal in request.goals:
        absent = goal != ALL_TESTS and any(each.missing_goal == goal for each in failing)
        if absent and re.split(r"::|/", goal)[-1].removesuffix(".py") not in request.text:
            raise UsageError(
                f"The goal {goal} matches no test. Correct it, or if the test is still to be "
                "written, name it in the request."
            )
    findings = tuple(dict.fromkeys([*failing, *request.findings]))
    with run.transaction():
        step.log.append(GoalsChecked(run.work.checkpoint, findings))


def add_goals(run: Run, goals: Sequence[str]) -> None:
    """Add goals to the request. A verdict that did not cover them no longer counts."""
    request = run.record.request
    if added := [goal for goal in dict.fromkeys(goals) if goal not in request.goals]:
        run.record.request = replace(request, goals=(*request.goals, *added))
        run.work.new_checkpoint()


def note_inherited_findings(run: Run, step: Step) -> None:
    """Record what is already broken before a child step begins, so that it is not blamed."""
    if run.record.settled != run.work.checkpoint:
        _record_known_findings(run, check_work(run, step, full=False).errors)


def delivers_by_step(run: Run) -> bool:
    request = run.record.request
    return run.settings.deliver == "step" and not (request.review or request.dry_run)


def check_work(run: Run, step: Step, *, full: bool, goals: bool = False) -> Verdict:
    """Check the work and store the verdict. Without `full`, only the quick checks run."""
    record, tree = run.record, run.work.tree
    verdict = ONLY_SYNTAX
    if record.request.checks:
        exact, require = record.refactorings, record.request.require
        verdict = run_checks(run, tree, exact, full=full, goals=goals, require=require)
        if full and goals and verdict.green and delivers_by_step(run):
            verdict = _with_evidence_for_all_steps(run, verdict)
    with run.transaction():
        record_verdict(record, verdict, tree.digest, final=full and goals)
        run.journal.add_verdict(record.id, step.record.id, replace(verdict, tolerated=()))
    run.emit(Checked(verdict, tree.changes(), full))
    return verdict


def run_checks(
    run: Run,
    tree: Snapshot,
    refactorings: Sequence[Refactoring],
    *,
    full: bool,
    goals: bool,
    require: Required | Literal["none"] | None,
) -> Verdict:
    """Return the verdict on a tree that holds the work, or a part of it."""
    record, unsaved = run.record, tree.unsaved
    undone = [change.reversed() for change in run.work.log.net("delivered")]
    original = tree.base.with_applied(undone)
    if (needed := run.services.checker.setup_commands(original, tree)) != record.setup_commands:
        with run.transaction():  # A missing package stops the run before the verdict is stored.
            record.setup_commands = needed
    verdict = run.services.checker.check_change(
        tree,
        run.cancel,
        full=full,
        goals=record.request.goals if goals else (),
        reported=record.request.findings if goals else (),
        starts=start_commands("\n".join(record.all_requests)),
        reference=_only_refactored(run, tree.base, refactorings) if full else None,
        renamed={each.old: each.new for each in refactorings},
        require=require,
        full_follows=goals and not full,
        emit=run.emit,
    )
    if tree.unsaved is not unsaved:  # The checks came upon unsaved text, perhaps after the tests.
        return run_checks(run, tree, refactorings, full=full, goals=goals, require=require)
    return _without_secrets(run, verdict)


def refactorings_in(run: Run, tree: Snapshot) -> list[Refactoring]:
    """Return the run's exact renames and moves whose files are all in this part of the work."""
    found: list[Refactoring] = []
    base = tree.base
    for each in run.record.refactorings:
        made = _only_refactored(run, base, [each]) or base
        if made is not base and made.overlay.keys() <= tree.overlay.keys():
            base = made
            found.append(each)
    return found


def check_tests(run: Run, tests: Sequence[str]) -> Verdict:
    """Run some tests for the model to see. The run's own verdict stays as it is."""
    renamed = {each.old: each.new for each in run.record.refactorings}
    checker, tree = run.services.checker, run.work.tree
    verdict = checker.check_tests(tree, tests, run.cancel, renamed=renamed, emit=run.emit)
    return _without_secrets(run, verdict)


def _with_evidence_for_all_steps(run: Run, verdict: Verdict) -> Verdict:
    """Return the verdict with the evidence for the delivered steps and the rest, as one change."""
    record, tree, delivered = run.record, run.work.tree, run.work.log.net("delivered")
    is_wanted = run.settings.evidence or record.request.require or run.settings.require != "none"
    if not (delivered and is_wanted):
        return verdict
    if edited := [each.path for each in delivered if tree.base.read(each.path) != each.after]:
        reason = f"The steps cannot be judged apart from later edits to {listed(edited, 2)}."
        return replace(verdict, evidence=Evidence(reason=reason))
    old = {change.path: change.before for change in delivered}
    original = tree.with_unsaved({**tree.unsaved, **old})
    whole = original.with_changes({path: tree.read(path) for path in (*old, *tree.overlay)})
    found = run.services.checker.check_change(
        whole.with_layer(tree.layer),
        run.cancel,
        full=True,
        goals=record.request.goals,
        renamed={each.old: each.new for each in record.refactorings},
        require=record.request.require,
        emit=run.emit,
    )
    unknown = Evidence(reason="Taken as one change, the steps did not pass the checks.")
    return replace(verdict, evidence=found.evidence or unknown)


def _without_secrets(run: Run, verdict: Verdict) -> Verdict:
    """Filter secrets from a verdict, which is stored and printed: a test can quote a key."""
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


def _record_known_findings(run: Run, errors: tuple[Finding, ...]) -> None:
    run.record.settled = run.work.checkpoint
    run.record.deferred = [finding.key for finding in errors]


def _only_refactored(
    run: Run, base: Snapshot, refactorings: Sequence[Refactoring]
) -> Snapshot | None:
    """Return the baseline with only the exact renames and moves made, if there were any."""
    for each in refactorings:
        with suppress(InvalidReply):  # It renamed something that this run had added.
            if each.name == "rename":
                base = run.services.renamed(base, each.old, each.new, run.cancel)
            else:
                base, _ = refactor(base, each.name, each.old, each.new, run.cancel)
    return base if refactorings else None
