"""What the journal stores as JSON. These fields are a format: add, with a default; never rename."""

from dataclasses import dataclass, field
from typing import Any, Literal

from stepstack.core.findings import Finding, Span, Verdict
from stepstack.core.messages import Message, Usage
from stepstack.core.runs import (
    Question,
    Request,
    Status,
    StepReport,
    StepState,
    StopCode,
    WaitingFor,
)

StepKind = Literal["request", "planned", "second-try", "mend", "redo", "review"]
Phase = Literal["ask", "apply", "plan", "check"]
Rung = Literal["first", "repair", "afresh", "split"]


@dataclass(frozen=True)
class Aim:
    """A try at one suspect statement, or at one function's body."""

    way: str
    span: Span
    temperature: float

    @property
    def at_body(self) -> bool:
        return self.way in ("write", "outline")


@dataclass
class Ladder:
    """How a step's attempts have gone."""

    rung: Rung = "first"
    floor: int = 0
    """The best work so far ends with this batch. A fresh attempt starts there."""
    floor_findings: list[Finding] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """What the latest attempt broke or left broken."""
    feedback: str = ""
    states: list[str] = field(default_factory=list)
    stalls: int = 0
    repeats: int = 0
    cuts: int = 0
    looks: int = 0
    plans: int = 0
    traced: str = ""
    """The digest of the tree whose failing tests were last traced."""
    aims: list[Aim] = field(default_factory=list)
    """What to try before the rungs. The first is the current one."""


@dataclass
class StepRecord:
    id: int
    parent: int | None
    depth: int
    text: str
    kind: StepKind = "planned"
    key: int = 0
    """Its place in the parent's plan."""
    files: list[str] = field(default_factory=list)
    arguments: dict[str, Any] = field(default_factory=dict)
    state: StepState = "pending"
    phase: Phase = "ask"
    order: int = 0
    """Steps count up as they begin."""
    mark: int = 0
    """The last batch of work before it began."""
    inherited: list[str] = field(default_factory=list)
    """Findings that earlier steps deferred."""
    ladder: Ladder = field(default_factory=Ladder)
    needs_survey: bool = False
    """It has goals whose failures have not been looked at yet."""
    suspects: list[Span] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    """What its plans looked at."""
    reply: str = ""
    shown: list[str] | None = None
    shown_whole: list[str] = field(default_factory=list)
    plan: str | None = None
    plan_version: int = 0
    plan_approved: bool = False
    edited: bool = False
    """The latest reply held edits."""
    remarks: list[str] = field(default_factory=list)
    """What was kept or skipped when they were applied."""
    deferred: bool = False
    answered: bool = False
    result: Any = None
    note: str = ""
    good_calls: list[int] = field(default_factory=list)

    def report(self) -> StepReport:
        return StepReport(self.id, self.parent, self.depth, self.text, self.state, self.note)


@dataclass(frozen=True)
class Note:
    order: int
    text: str
    batch: int = 0
    """It holds for as long as this batch of work does."""


@dataclass(frozen=True)
class Refactoring:
    batch: int
    name: str
    old: str
    new: str


@dataclass
class RunRecord:
    id: str
    request: Request
    started: float
    earlier_requests: list[str] = field(default_factory=list)
    follow_up: str | None = None
    """A revision that has been asked for and has not begun."""
    set_aside: str = ""
    """The diff of work that conflicted with the user's, while it is being made again."""
    from_scratch: bool = False
    reviewed: bool = False
    status: Status = "running"
    reason: str = ""
    stop_code: StopCode | None = None
    resumable: bool = False
    waiting_for: WaitingFor | None = None
    question: Question | None = None
    answer: str = ""
    undone: bool = False
    verdict: Verdict | None = None
    verified: str = ""
    """The digest of the tree that passed the full checks, while the work is still that tree's."""
    settled: int = 0
    """The last batch whose findings are known; they are `deferred`."""
    deferred: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    summary: str = ""
    notes: list[Note] = field(default_factory=list)
    refactorings: list[Refactoring] = field(default_factory=list)
    approved_steps: int = 0
    last_step: int = 0
    last_order: int = 0
    last_batch: int = 0
    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: float = 0
    seconds: float = 0


@dataclass(frozen=True)
class CallRecord:
    number: int
    step: int
    messages: list[Message]
    reply: str
    usage: Usage
    model: str
    temperature: float
