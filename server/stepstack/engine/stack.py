"""The steps that have begun and not ended, and the plans that they are running."""

from collections import defaultdict
from dataclasses import dataclass, field

from stepstack.core.errors import InvalidReply, SetupError
from stepstack.engine.run import Run
from stepstack.journal.records import Ladder, StepKind, StepRecord
from stepstack.plan.interpreter import Call, Execution
from stepstack.plan.language import LANGUAGE_VERSION, Plan, Value, parse_plan


@dataclass
class RunningPlan:
    execution: Execution
    call: Call | None = None
    """The call that waits for its result; None at the end."""
    error: str = ""
    called: set[str] = field(default_factory=set)

    def advance(self, result: Value = None) -> None:
        if self.call:
            self.called.add(self.call.name)
        try:
            self.call = self.execution.next(result)
        except InvalidReply as refusal:
            self.call, self.error = None, str(refusal)


def replayed(step: StepRecord, results: list[Value]) -> RunningPlan:
    """The step's plan, at the call that follows `results`."""
    if step.plan_version > LANGUAGE_VERSION:
        raise SetupError("A newer Stepstack made this run's plan. Upgrade Stepstack to go on.")
    plan = RunningPlan(Execution(parse_plan(step.plan or ""), step.arguments))
    for result in [None, *results]:
        plan.advance(result)
    return plan


class Stack:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.steps: list[StepRecord] = []
        self._plans: dict[int, RunningPlan] = {}
        self._pending: dict[int | None, dict[int, int]] = defaultdict(dict)
        """For each parent, the ids of the steps shown in advance, by their place in its plan."""

    def restore(self) -> None:
        journal, run = self._run.journal, self._run.record.id
        self.steps = sorted(journal.steps(run, "running"), key=lambda step: step.order)
        for step in journal.steps(run, "pending"):
            self._pending[step.parent][step.key] = step.id

    def plan_of(self, step: StepRecord) -> RunningPlan:
        if step.id not in self._plans:
            results = self._run.journal.results(self._run.record.id, step.id)
            self._plans[step.id] = replayed(step, results)
        return self._plans[step.id]

    def new_step(self, text: str, kind: StepKind, key: int = -1) -> StepRecord:
        """A child of the top step, not yet begun."""
        parent = self.steps[-1] if self.steps else None
        parent_id = parent.id if parent else None
        number = self._pending[parent_id].pop(key, None)
        if number is None:
            number = self._run.record.last_step = self._run.record.last_step + 1
        return StepRecord(number, parent_id, parent.depth + 1 if parent else 0, text, kind, key)

    def push(self, step: StepRecord) -> None:
        run = self._run
        with run.saving(step):
            step.order = run.record.last_order = run.record.last_order + 1
            step.state = "running"
            step.mark = step.ladder.floor = run.work.mark
            step.inherited = list(run.record.deferred)
            self.steps.append(step)
        run.announce(step)

    def pop(self, *, done: bool) -> None:
        step = self.steps.pop()
        with self._run.saving(step):
            self.end_plan(step)
            step.state = "done" if done else "failed"
            step.ladder, step.seen, step.suspects, step.reply = Ladder(), [], [], ""
        self._run.announce(step)

    def reopen_request(self) -> None:
        """Puts the finished request back, to be checked again."""
        root = self._run.journal.last_root(self._run.record.id)
        with self._run.saving(root):
            root.state, root.phase, root.edited = "running", "check", False
            root.ladder.floor = self._run.work.mark
            self.steps.append(root)

    def begin_plan(self, plan: Plan, *, approved: bool = False) -> None:
        """Gives the top step a plan, and shows the steps that it is sure to reach."""
        run, step = self._run, self.steps[-1]
        with run.saving(step):
            self.end_plan(step)
            step.plan, step.plan_version, step.plan_approved = (
                plan.source,
                LANGUAGE_VERSION,
                approved,
            )
            step.phase = "plan"
            for key, text in plan.preview():
                child = self.new_step(text, "planned", key)
                self._pending[step.id][key] = child.id
                run.journal.save_step(run.record.id, child)
                run.announce(child)

    def answer_call(self, result: Value) -> None:
        """Hands the top step's plan the result that it waits for."""
        step = self.steps[-1]
        plan = self.plan_of(step)
        self._run.journal.add_result(self._run.record.id, step.id, result)
        plan.advance(result)

    def end_plan(self, step: StepRecord) -> None:
        run = self._run
        step.plan = None
        self._plans.pop(step.id, None)
        run.journal.drop_results(run.record.id, step.id)
        for number in self._pending.pop(step.id, {}).values():
            run.journal.drop_step(run.record.id, number)
            run.announce(StepRecord(number, step.id, step.depth + 1, ""), dropped=True)
