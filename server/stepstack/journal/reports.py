"""A stored run, as front ends see it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from stepstack.core.findings import Verdict
from stepstack.core.runs import RunReport, StepReport
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord, StepRecord
from stepstack.journal.verification import reported_outcome, verdict_stands

Step = TypeVar("Step", StepRecord, StepReport)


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
        steps=steps_of(journal, run),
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
        evidence=verdict.evidence if verdict_stands(run) or not verdict.green else None,
        verdict_is_of_part=run.verdict_is_of_part,
        conversation=run.conversation or run.id,
        fix=run.fix,
    )


def steps_of(journal: Journal, run: RunRecord) -> tuple[StepReport, ...]:
    return tuple(step_report(run, step) for step in in_tree_order(journal.steps(run.id)))


def step_report(run: RunRecord, step: StepRecord) -> StepReport:
    """Report the step. It stays on the stack when its run stops, but is no longer running."""
    if step.state == "running" and run.status != "running":
        return replace(step.report(), state="failed" if run.stop_code == "checks" else "pending")
    return step.report()


def in_tree_order(steps: list[StepRecord]) -> Iterator[StepRecord]:
    """Yield each step before its children, and those that have not begun last."""
    return parents_first(sorted(steps, key=lambda s: (s.state == "pending", s.order, s.id)))


def parents_first(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield each step before its children, which keep their order."""
    children: dict[int | None, list[Step]] = defaultdict(list)
    for step in steps:
        children[step.parent].append(step)

    def below(parent: int | None) -> Iterator[Step]:
        for step in children[parent]:
            yield step
            yield from below(step.id)

    return below(None)
