"""A run in progress: its record, its work, and the front end that it reports to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from stepstack.core.cancel import CancelToken
from stepstack.core.events import Front, StepChanged
from stepstack.engine.budget import Budget
from stepstack.engine.services import Services
from stepstack.engine.work import Work
from stepstack.journal.records import RunRecord, StepRecord
from stepstack.journal.reports import step_report
from stepstack.model.profile import ModelProfile, profile_of


@dataclass
class Orders:
    """What the user asked of this start or resume alone."""

    steps: int | None = None
    """Pause after this many top-level steps."""
    plan: str | None = None
    """Replaces the steps that remain."""
    answer: str | None = None
    accept: bool = False
    unverified: bool = False
    repair: bool = True
    """False never hands a failure to the model."""


class Run:
    def __init__(
        self,
        services: Services,
        record: RunRecord,
        orders: Orders,
        front: Front,
        cancel: CancelToken,
    ) -> None:
        self.services = services
        self.record = record
        self.orders = orders
        self.front = front
        self.cancel = cancel
        self.journal = services.journal
        self.budget = Budget(services.settings, record)
        self.work = Work(record, self.journal.changes(record.id), services.workspace.snapshot())
        self.merges = 0
        self._seconds_before = record.seconds

    @property
    def appetite(self) -> ModelProfile:
        return profile_of(self.services.settings, self.services.model.name)

    @property
    def small_model(self) -> bool:
        # A run that may call no model must work with none configured.
        return self.orders.repair and self.appetite.small

    @contextmanager
    def saving(self, *steps: StepRecord) -> Iterator[None]:
        """One move of the machine, stored whole or not at all. Nothing slow belongs inside."""
        with self.journal.transaction():
            yield
            self.record.seconds = self._seconds_before + self.budget.seconds
            self.journal.save_run(self.record)
            for step in steps:
                self.journal.save_step(self.record.id, step)

    def announce(self, step: StepRecord, *, dropped: bool = False) -> None:
        self.front.emit(StepChanged(step_report(self.record, step), dropped))

    def warn(self, text: str) -> None:
        if text not in self.record.warnings:
            self.record.warnings.append(text)
