"""A stored run, as front ends and training data see it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from stepstack.core.findings import Outcome, Verdict
from stepstack.core.runs import RunReport, StepReport
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord, StepRecord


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
        verdict=outcome_of(run),
        changed=tuple(change.path for change in delivered),
        still_failing=verdict.still_failing,
        confined=verdict.confined,
        findings=verdict.findings,
        approvals=verdict.approvals,
        notes=(*run.warnings, *verdict.notes),
        answer=run.answer,
        steps=tuple(step_report(run, step) for step in _in_tree_order(journal.steps(run.id))),
        calls=run.calls,
        usage=run.usage,
        cost=run.cost,
        seconds=run.seconds,
        started=run.started,
        undone=run.undone,
        proposed=changes.net("work"),
        set_aside=run.set_aside,
        delivered=delivered,
    )


def outcome_of(run: RunRecord) -> Outcome | None:
    """Green only for finished work that passed the full checks and needs nobody's approval."""
    if run.verdict is None:
        return None
    finished = run.status == "done" or run.waiting_for == "review"
    if run.verdict.green and not (run.verified and finished and not run.stop_code):
        return None if run.status == "running" else "inconclusive"
    return run.verdict.outcome


def step_report(run: RunRecord, step: StepRecord) -> StepReport:
    """A step stays on the stored stack when its run stops, but is no longer running."""
    if step.state == "running" and run.status != "running":
        return replace(step.report(), state="failed" if run.stop_code == "checks" else "pending")
    return step.report()


def training_examples(
    journal: Journal, run: RunRecord, scrub: Callable[[str], str]
) -> Iterator[dict[str, Any]]:
    """One for each call whose reply is part of the run's verified result."""
    outcome = outcome_of(run)
    if outcome not in ("passed", "untested", "partial"):
        return
    kept: set[int | None] = {None}
    for step in _in_tree_order(journal.steps(run.id, "done")):
        if step.parent not in kept:
            continue
        kept.add(step.id)
        for number in step.good_calls:
            call = journal.call(run.id, number)
            turns = [(message.role, message.text) for message in call.messages]
            yield {
                "messages": [
                    {"role": role, "content": scrub(content)}
                    for role, content in [*turns, ("assistant", call.reply)]
                ],
                "kind": "plan" if "```plan" in call.reply else "edit",
                "depth": step.depth,
                "verdict": outcome,
                "run": run.id,
                "step": step.id,
                "model": call.model,
                "version": 1,
            }


def _in_tree_order(steps: list[StepRecord]) -> Iterator[StepRecord]:
    children: dict[int | None, list[StepRecord]] = defaultdict(list)
    for step in sorted(steps, key=lambda step: (step.state == "pending", step.order, step.id)):
        children[step.parent].append(step)

    def below(parent: int | None) -> Iterator[StepRecord]:
        for step in children[parent]:
            yield step
            yield from below(step.id)

    return below(None)
