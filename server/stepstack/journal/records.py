"""Runs, steps and calls as the journal stores them. Add fields with defaults; never rename."""

from dataclasses import dataclass, field
from typing import Any, Literal

from stepstack.core.evidence import Reproduction
from stepstack.core.findings import Verdict
from stepstack.core.fixes import Fix
from stepstack.core.messages import Message, ToolSchema, Usage
from stepstack.core.runs import (
    Question,
    Request,
    RunKind,
    Status,
    StepReport,
    StepState,
    StopCode,
    WaitingFor,
)

StepKind = Literal["request", "planned", "second-try", "mend", "redo", "review"]
"""Templates see these words. A `mend` step fixes the checks that a plan left failing."""


@dataclass(frozen=True)
class StepRecord:
    """What a step is, and how it ended. Everything in between is in its log."""

    id: int
    parent: int | None
    depth: int
    text: str
    kind: StepKind = "planned"
    key: int = 0
    """Its place in the parent's plan."""
    files: tuple[str, ...] = ()
    arguments: dict[str, Any] = field(default_factory=dict)
    state: StepState = "pending"
    order: int = 0
    """Steps are numbered as they begin."""
    inherited: tuple[str, ...] = ()
    """The keys of the findings that earlier steps deferred."""
    note: str = ""
    kept_calls: tuple[int, ...] = ()
    """The model calls whose replies are part of its result."""

    def report(self) -> StepReport:
        return StepReport(self.id, self.parent, self.depth, self.text, self.state, self.note)


@dataclass(frozen=True)
class Note:
    order: int
    text: str
    batch: int = 0
    """It holds for as long as the work up to this checkpoint does."""


@dataclass(frozen=True)
class Refactoring:
    batch: int
    name: str
    old: str
    new: str


@dataclass(frozen=True)
class InstalledPackages:
    batch: int
    layer: str
    """The name of all the packages that the run's commands had installed by this checkpoint."""


@dataclass(frozen=True)
class Exchange:
    """An earlier request of the conversation, and what came of it."""

    request: str
    message: str = ""
    changed: tuple[str, ...] = ()


@dataclass(frozen=True)
class PassedTree:
    """The work that passed the full checks, and how many requests the run had by then."""

    digest: str
    checkpoint: int
    requests: int


@dataclass(frozen=True)
class Review:
    """Work that passed as a whole, and that the user is now taking in parts."""

    whole: Verdict
    passed: PassedTree
    """The digest is that of the whole, while the checkpoint follows the work as it shrinks."""
    approvals: tuple[str, ...] = ()
    """The weakenings that the user has been told of."""
    earlier_parts: int = 0
    """How many parts the run had delivered before this work was checked."""
    complete: bool = True
    """Nothing of it was rejected."""


@dataclass(frozen=True)
class Arriving:
    """The verdict on a delivery that is under way. It counts once the delivery has arrived."""

    verdict: Verdict
    digest: str
    is_part: bool


@dataclass
class RunRecord:
    id: str
    request: Request
    started: float
    earlier_requests: list[str] = field(default_factory=list)
    conversation: str = ""
    """The id of the run that began the conversation; empty for that run itself."""
    history: list[Exchange] = field(default_factory=list)
    kind: RunKind = "run"
    """A script has no steps, and cannot be continued."""
    text_only: bool = False
    """The request began without native tools, and a resume goes on that way."""
    reproductions: list[tuple[Reproduction, int]] = field(default_factory=list)
    """Each with the checkpoint at which it last ran."""
    used_tools: bool = False
    follow_up: str | None = None
    """A revision that has been asked for and has not begun."""
    set_aside: str = ""
    """The diff of work that conflicted with the user's, while it is being made again."""
    from_scratch: bool = False
    reviewed: bool = False
    status: Status = "running"
    reason: str = ""
    stop_code: StopCode | None = None
    fix: Fix | None = None
    resumable: bool = False
    waiting_for: WaitingFor | None = None
    question: Question | None = None
    answer: str = ""
    message: str = ""
    undone: bool = False
    commit: str | None = None
    committed_batches: int = 0
    """How many of its deliveries are in `commit` and the commits before it."""
    verdict: Verdict | None = None
    passed: PassedTree | None = None
    """Only `journal.verification` reads or writes this and `review`."""
    review: Review | None = None
    verdict_is_of_part: bool = False
    """`verdict` is of the part that the user accepted last, and not of the waiting work."""
    arriving: Arriving | None = None
    parts: list[Verdict] = field(default_factory=list)
    """The verdict on each delivery, if the user accepted the work in parts."""
    rejected: list[Note] = field(default_factory=list)
    """What the user rejected, for the next run of the conversation."""
    settled: int = 0
    """The last checkpoint whose findings are known; they are `deferred`."""
    deferred: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    summary: str = ""
    notes: list[Note] = field(default_factory=list)
    refactorings: list[Refactoring] = field(default_factory=list)
    installs: list[InstalledPackages] = field(default_factory=list)
    setup_commands: list[str] = field(default_factory=list)
    discarded: list[str] = field(default_factory=list)
    """Files in which a git command took out changes that the user had not committed."""
    approved_steps: int = 0
    last_step: int = 0
    last_order: int = 0
    last_batch: int = 0
    """The current checkpoint. Each batch of changes, and each rollback, makes a new one."""
    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: float = 0
    seconds: float = 0
    revised_requests: list[str] = field(default_factory=list)
    """This run's earlier requests, whose work the current one revises."""

    @property
    def all_requests(self) -> list[str]:
        return [*self.earlier_requests, self.request.text]

    def set_status(self, status: Status, reason: str = "") -> None:
        """Replace the status, and forget how the run last stopped."""
        self.status, self.reason, self.resumable = status, reason, False
        self.stop_code = self.waiting_for = self.question = self.fix = None


@dataclass(frozen=True)
class CallRecord:
    number: int
    step: int
    messages: tuple[Message, ...]
    """The prompt, after the part that it shares with the call that it continues."""
    reply: Message
    usage: Usage
    model: str
    temperature: float | None
    tools: tuple[ToolSchema, ...] = ()
    """Empty if it continues a call, whose tools it has."""
    continues: int | None = None
    """An earlier call whose whole prompt is the start of this one."""
