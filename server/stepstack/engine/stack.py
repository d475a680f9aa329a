"""The steps that have begun and not ended, and the plans that they are running."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from stepstack.core.errors import InvalidReply, SetupError
from stepstack.core.events import StepChanged
from stepstack.engine.run import Run, Step
from stepstack.journal.entries import Performed, PlanStarted, Reopened, Started
from stepstack.journal.progress import Progress
from stepstack.journal.records import StepKind, StepRecord
from stepstack.journal.reports import step_report
from stepstack.plan.language import LANGUAGE_VERSION, Plan, Value, parse_plan
from stepstack.plan.plan_interpreter import Call, Execution


@dataclass
class RunningPlan:
    execution: Execution
    call: Call | None = None
    """The call that waits for its result; None at the end."""
    error: str = ""
    called: set[str] = field(default_factory=set)

    def advance(self, result: Value = None) -> None:
        """Give the waiting call its result, and move on to the next call."""
        if self.call:
            self.called.add(self.call.name)
        try:
            self.call = self.execution.next(result)
        except InvalidReply as error:
            self.call, self.error = None, str(error)


def replay_plan(step: StepRecord, progress: Progress) -> RunningPlan:
    """Return the step's plan, at the first call that has no result in its log."""
    assert progress.plan is not None
    if progress.plan.version > LANGUAGE_VERSION:
        raise SetupError("A newer Stepstack made this run's plan. Upgrade Stepstack to go on.")
    plan = RunningPlan(Execution(parse_plan(progress.plan.source), step.arguments))
    for result in [None, *(each.result for each in progress.plan_results)]:
        plan.advance(result)
    return plan


class Stack:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._journal, self._id = run.journal, run.record.id
        self.steps: list[Step] = []
        self._plans: dict[int, RunningPlan] = {}
        self._pending: dict[int | None, dict[int, int]] = defaultdict(dict)
        """For each parent, the ids of the steps shown in advance, by their place in its plan."""

    @property
    def top(self) -> Step:
        return self.steps[-1]

    def restore(self) -> None:
        """Read the stack of a stopped run back from the journal."""
        running = sorted(self._journal.steps(self._id, "running"), key=lambda step: step.order)
        self.steps = [Step(each, self._journal.log(self._id, each.id)) for each in running]
        for step in self._journal.steps(self._id, "pending"):
            self._pending[step.parent][step.key] = step.id

    def plan_of(self, step: Step) -> RunningPlan:
        if step.record.id not in self._plans:
            self._plans[step.record.id] = replay_plan(step.record, step.progress)
        return self._plans[step.record.id]

    def push(
        self, text: str, kind: StepKind, started: Started | None = None, key: int = -1, **given: Any
    ) -> Step:
        """Begin a child of the top step. `given` holds its `files` and `arguments`."""
        run = self._run
        with run.transaction():
            run.record.last_order += 1
            record = replace(
                self._child(text, kind, key),
                state="running",
                order=run.record.last_order,
                inherited=tuple(run.record.deferred),
                **given,
            )
            self._save(record)
            step = Step(record, self._journal.log(self._id, record.id))
            step.log.append(started or Started(run.work.checkpoint))
            self.steps.append(step)
        return step

    def pop(self, *, done: bool, **outcome: Any) -> None:
        """End the top step. `outcome` holds its `note` and `kept_calls`."""
        step = self.steps.pop()
        with self._run.transaction():
            self.drop_plan(step)
            self._run.last_calls.pop(step.record.id, None)
            self._save(replace(step.record, state="done" if done else "failed", **outcome))

    def reopen_request(self) -> None:
        """Put the finished request back, to be checked again."""
        record = replace(self._journal.last_root(self._id), state="running")
        step = Step(record, self._journal.log(self._id, record.id))
        with self._run.transaction():
            self._journal.save_step(self._id, record)
            step.log.append(Reopened(self._run.work.checkpoint))
            self.steps.append(step)

    def begin_plan(self, plan: Plan, *, approved: bool = False) -> None:
        """Give the top step a plan, and show the steps that it is sure to reach."""
        with self._run.transaction():
            self.drop_plan(self.top)
            self.top.log.append(PlanStarted(plan.source, LANGUAGE_VERSION, approved))
            for key, text in plan.preview():
                child = self._child(text, "planned", key)
                self._pending[child.parent][key] = child.id
                self._save(child)

    def return_to_plan(self, performed: Performed) -> None:
        """Hand the top step's plan the result that it waits for."""
        plan = self.plan_of(self.top)
        self.top.log.append(performed)
        plan.advance(performed.result)

    def drop_plan(self, step: Step) -> None:
        """Forget the step's plan, and withdraw the steps of it that were shown in advance."""
        parent = step.record
        self._plans.pop(parent.id, None)
        for number in self._pending.pop(parent.id, {}).values():
            self._journal.drop_step(self._id, number)
            dropped = StepRecord(number, parent.id, parent.depth + 1, "")
            self._run.emit(StepChanged(dropped.report(), dropped=True))

    def _child(self, text: str, kind: StepKind, key: int) -> StepRecord:
        parent = self.top.record if self.steps else None
        parent_id = parent.id if parent else None
        number = self._pending[parent_id].pop(key, None)
        if number is None:
            number = self._run.record.last_step = self._run.record.last_step + 1
        return StepRecord(number, parent_id, parent.depth + 1 if parent else 0, text, kind, key)

    def _save(self, step: StepRecord) -> None:
        self._journal.save_step(self._id, step)
        self._run.emit(StepChanged(step_report(self._run.record, step)))
