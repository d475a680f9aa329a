"""A run in progress: its record, its work, and the front end that it reports to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from stepstack.core.cancel import CancelToken
from stepstack.core.events import Event, Front
from stepstack.core.selection import Selection
from stepstack.engine.budget import Budget
from stepstack.engine.mcp_tools import McpTools
from stepstack.engine.services_protocol import Services
from stepstack.engine.work import Work
from stepstack.journal.entries import Pasted
from stepstack.journal.progress import Progress
from stepstack.journal.records import CallRecord, Exchange, RunRecord, StepRecord
from stepstack.journal.step_log import StepLog
from stepstack.strategies.strategy_protocol import StepContext, Strategy


@dataclass(frozen=True)
class Acceptance:
    """The user's decision to take waiting work."""

    only: Selection | None
    unverified: bool
    """Deliver without checks."""
    finished: bool
    """The work passed the checks as a whole, even if it must now be checked again."""
    waited: bool
    """The run was waiting for review."""


@dataclass
class RunOptions:
    """What the user asked of this start or resume alone."""

    steps: int | None = None
    """Pause after this many top-level steps."""
    plan: str | None = None
    """Replaces the steps that remain."""
    answer: str | None = None
    asked_since: tuple[Exchange, ...] = ()
    """The conversation's questions since the run last worked, which its follow-up should see."""
    accept: Acceptance | None = None
    repair: bool = True
    """False never hands a failure to the model."""


@dataclass(frozen=True)
class Step:
    """A step on the stack."""

    record: StepRecord
    log: StepLog

    @property
    def progress(self) -> Progress:
        return self.log.view(Progress)


class Run:
    def __init__(
        self,
        services: Services,
        record: RunRecord,
        options: RunOptions,
        front: Front,
        cancel: CancelToken,
    ) -> None:
        self.services = services
        self.record = record
        self.options = options
        self.front = front
        self.cancel = cancel
        self.settings = services.settings
        self.journal = services.journal
        self.budget = Budget(services.settings, record)
        self.work = Work(record, self.journal.changes(record.id), services.workspace.snapshot())
        self.mcp = McpTools(self)
        self.merges = 0
        self.last_calls: dict[int, CallRecord] = {}
        """Each step's latest call, whole, so that the next one can store only what it adds."""
        self.during_next_call: Callable[[], None] | None = None
        """Work that would delay the next request to the model, and starts once that is sent."""
        self._seconds_before = record.seconds
        self._held_events: list[Event] | None = None

    def strategy(self, step: Step) -> Strategy:
        """Return the strategy for the step's next move."""
        pasted = step.progress.phase == "read" and isinstance(step.progress.reply, Pasted)
        return self.services.strategy_for(self.record, pasted=pasted or not self.options.repair)

    def context(self, step: Step) -> StepContext:
        shared = (self.record, self.work, self.emit, self.cancel, self.mcp.tools)
        return StepContext(step.record, step.log, *shared)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Store the block's writes and the run's record, all or nothing.

        Nothing slow belongs inside. Events that the block emits go out after the commit.
        """
        if self._held_events is not None:
            yield
            return
        held = self._held_events = []
        try:
            with self.journal.transaction():
                yield
                self.record.seconds = self._seconds_before + self.budget.seconds
                self.journal.save_run(self.record)
        finally:
            self._held_events = None
        for event in held:
            self.front.emit(event)

    def emit(self, event: Event) -> None:
        if self._held_events is None:
            self.front.emit(event)
        else:
            self._held_events.append(event)

    def warn(self, text: str) -> None:
        """Add a line to the notes of the run's report."""
        if text not in self.record.warnings:
            self.record.warnings.append(text)
