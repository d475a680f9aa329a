"""What a strategy is: the way in which a step talks to a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from stepstack.core.cancel import CancelToken
from stepstack.core.changes import Contents, FileChange
from stepstack.core.events import Event
from stepstack.core.evidence import Evidence
from stepstack.core.messages import ModelRequest
from stepstack.journal.entries import Accepted, Compacted, LogEntry, Pasted, Rejected, Replied
from stepstack.journal.progress import Progress
from stepstack.journal.records import RunRecord, StepRecord
from stepstack.journal.step_log import StepLog
from stepstack.plan.language import Plan
from stepstack.tools.tool_protocol import Tool
from stepstack.workspace.snapshot import Snapshot


class WorkView(Protocol):
    """A run's edits, for reading."""

    @property
    def tree(self) -> Snapshot: ...
    @property
    def checkpoint(self) -> int: ...
    @property
    def recent(self) -> Sequence[str]: ...
    def last_changed(self) -> Sequence[str]: ...
    def since(self, checkpoint: int) -> tuple[FileChange, ...]: ...
    def tree_at(self, checkpoint: int) -> Snapshot: ...


@dataclass(frozen=True)
class StepContext:
    """What a strategy may read. It changes none of it: the engine stores what it returns."""

    step: StepRecord
    log: StepLog
    run: RunRecord
    work: WorkView
    emit: Callable[[Event], None]
    cancel: CancelToken
    mcp_tools: Callable[[], Sequence[Tool]]
    """Returns the tools of the run's MCP servers. The first call starts the servers."""

    @property
    def progress(self) -> Progress:
        return self.log.view(Progress)


@dataclass(frozen=True)
class Prompt:
    request: ModelRequest
    shown: tuple[str, ...] = ()
    """The files that it shows, best first."""
    whole: tuple[str, ...] = ()
    """Those that it shows in full."""
    aside: bool = False
    """It asks for something that is not meant for the user, such as a summary."""


@dataclass(frozen=True)
class Actions:
    """What a usable reply asks for. The edits come first, then the plan or the tool calls."""

    entry: Accepted
    edits: Contents = field(default_factory=dict)
    plan: Plan | None = None


@dataclass(frozen=True)
class Retry:
    """Go on from the work as it is."""

    reason: str = ""
    """Why the last attempt failed, for the user; empty if none has."""


@dataclass(frozen=True)
class Restart:
    """Make the next attempt from an earlier checkpoint."""

    reason: str
    checkpoint: int
    at_once: bool = False
    """Roll back now. Otherwise the failed work stays until a new reply replaces it."""


@dataclass(frozen=True)
class Split(Restart):
    """Restart, and ask for a plan of smaller steps."""


@dataclass(frozen=True)
class GiveUp:
    reason: str
    rejection: Rejected | None = None
    """The rejection whose words for the model `reason` repeats, if it does."""

    @property
    def for_people(self) -> str:
        if self.rejection is None or self.rejection.reason != self.reason or not self.reason:
            return self.reason
        told = f" It was told: “{self.reason}”" if self.rejection.has_details else ""
        return self.rejection.for_people + told


Decision = Retry | Restart | Split | GiveUp


class Strategy(Protocol):
    def prepare(self, context: StepContext) -> Sequence[LogEntry]:
        """Do the slow work that the next request needs, and return entries that record it."""

    def reuse_failed_replies(self, context: StepContext) -> Sequence[LogEntry]:
        """Look for a part of them that does the job. This needs no call, so none need be left."""

    def actions_without_model(self, context: StepContext) -> Actions | None:
        """Return what can be done in the place of a request, if anything."""

    def request(self, context: StepContext) -> Prompt:
        """Turn the step's log into the next request to the model."""

    def actions(
        self, context: StepContext, reply: Replied | Pasted
    ) -> Actions | Rejected | Compacted:
        """Turn the reply into what the engine should do. May raise InvalidReply."""

    def words(self, context: StepContext, reply: Replied | Pasted) -> str:
        """Return what the reply says to the user, without its edits."""

    def objection(self, context: StepContext) -> Rejected | None:
        """Return a reason why the step is not finished, whatever the checks would say."""

    def advice(self, context: StepContext, evidence: Evidence) -> Rejected | None:
        """Return what the model should hear about work that passed, before the request ends."""

    def after_failure(self, log: StepLog) -> Decision:
        """Decide how to go on. This depends on the log alone."""

    def kept_calls(self, log: StepLog) -> Sequence[int]:
        """Return the numbers of the calls whose replies are part of the step's result."""

    def files_to_review(self, changed: Sequence[str]) -> Sequence[str]:
        """Choose which changed files the closing review of a new project is sure to be shown."""
