"""A stored run, as front ends see it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from stepstack.core.findings import Verdict
from stepstack.core.runs import RunReport, StepReport
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord, StepRecord
from stepstack.journal.verification import is_verified, reported_outcome


def report_of(journal: Journal, run: RunRecord) -> RunReport:
    changes = journal.changes(run.id)
    delivered = changes.net("delivered")
    verdict = run.verdict or Verdict("inconclusive")
    return RunReport(
        run=run.id,
        request=run.request.text,
        status=run.status,
        reason=run.reason,
        stop_code=run.stop_code,
        resumable=run.resumable,
        waiting_for=run.waiting_for,
        question=run.question,
        verdict=reported_outcome(run),
        changed=tuple(change.path for change in delivered),
        still_failing=verdict.still_failing,
        confined=verdict.confined,
        checks=verdict.checks,
        unchecked=verdict.unchecked,
        findings=verdict.findings,
        approvals=verdict.approvals,
        notes=(*run.warnings, *verdict.notes),
        answer=run.answer,
        steps=tuple(step_report(run, step) for step in in_tree_order(journal.steps(run.id))),
        calls=run.calls,
        usage=run.usage,
        cost=run.cost,
        seconds=run.seconds,
        started=run.started,
        undone=run.undone,
        commit=run.commit,
        proposed=changes.net("work"),
        set_aside=run.set_aside,
        delivered=delivered,
        message=run.message,
        setup_commands=() if run.undone else tuple(run.setup_commands),
        kind=run.kind,
        reproductions=tuple(
            replace(ran, outdated=at != run.last_batch) for ran, at in run.reproductions
        ),
        evidence=verdict.evidence if is_verified(run) or not verdict.green else None,
        conversation=run.conversation or run.id,
    )


def step_report(run: RunRecord, step: StepRecord) -> StepReport:
    """Report the step. It stays on the stack when its run stops, but is no longer running."""
    if step.state == "running" and run.status != "running":
        return replace(step.report(), state="failed" if run.stop_code == "checks" else "pending")
    return step.report()


def in_tree_order(steps: list[StepRecord]) -> Iterator[StepRecord]:
    """Yield each step before its children, and those that have not begun last."""
    children: dict[int | None, list[StepRecord]] = defaultdict(list)
    for step in sorted(steps, key=lambda step: (step.state == "pending", step.order, step.id)):
        children[step.parent].append(step)

    def below(parent: int | None) -> Iterator[StepRecord]:
        for step in children[parent]:
            yield step
            yield from below(step.id)

    return below(None)
