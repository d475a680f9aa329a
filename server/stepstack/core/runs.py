"""A run as front ends see it: what was asked, and where it stands."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from stepstack.core.changes import FileChange
from stepstack.core.evidence import Evidence, Reproduction, Required
from stepstack.core.findings import CheckReport, Finding, Outcome, Span
from stepstack.core.fixes import Fix
from stepstack.core.messages import Usage

Status = Literal["running", "waiting", "done", "failed", "cancelled"]
StopCode = Literal["checks", "budget", "approval", "conflict", "endpoint", "setup"]
WaitingFor = Literal["review", "plan", "step", "question"]
QuestionKind = Literal["open", "command", "test-change", "trust"]
ALLOWABLE = ("network", "mcp")
Mode = Literal["run", "ask", "chat"]
RunKind = Literal["run", "script"]
StepState = Literal["pending", "running", "done", "failed"]


@dataclass(frozen=True)
class Request:
    text: str
    files: tuple[str, ...] = ()
    focus: Span | None = None
    """The cursor or the selection."""
    goals: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Other tools' diagnostics to fix."""
    plan: str | None = None
    """A Markdown plan to run instead of asking the model for one."""
    reply: str | None = None
    """A reply from elsewhere to apply instead of asking the model."""
    checks: bool = True
    """False checks syntax alone."""
    plan_only: bool = False
    """Make a plan, then wait."""
    review: bool = False
    """Wait for `accept` instead of delivering."""
    dry_run: bool = False
    commit: bool = False
    """Commit the change once it is delivered."""
    allow_test_changes: bool = False
    allow_unconfined: bool = False
    max_calls: int | None = None
    images: tuple[str, ...] = ()
    """Files to show the model as images. One outside the project has an absolute path."""
    allow: tuple[str, ...] = ()
    """What the user has consented to in advance, out of `ALLOWABLE`."""
    mode: Mode = "run"
    """`run` must change something or call `answer`; `ask` changes nothing; `chat` may do either."""
    require: Required | None = None
    """The least evidence with which to deliver. It takes the place of the setting."""


@dataclass(frozen=True)
class Question:
    text: str
    choices: tuple[str, ...] = ()
    """Empty for a free answer. Otherwise the first one gives consent, and the last refuses."""
    kind: QuestionKind = "open"

    def is_consent(self, choice: str) -> bool:
        return self.choices[:1] == (choice,)


@dataclass(frozen=True)
class StepReport:
    id: int
    parent: int | None
    depth: int
    text: str
    state: StepState
    note: str = ""


@dataclass(frozen=True)
class RunReport:
    run: str
    request: str
    status: Status
    reason: str = ""
    stop_code: StopCode | None = None
    resumable: bool = False
    waiting_for: WaitingFor | None = None
    question: Question | None = None
    verdict: Outcome | None = None
    changed: tuple[str, ...] = ()
    """Paths delivered."""
    still_failing: tuple[str, ...] = ()
    confined: bool = False
    findings: tuple[Finding, ...] = ()
    approvals: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    answer: str = ""
    """The result of a request that asked something and changed nothing."""
    steps: tuple[StepReport, ...] = ()
    """The tree, parents before their children."""
    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: float = 0
    seconds: float = 0
    started: float = 0
    undone: bool = False
    commit: str | None = None
    """The id of the git commit that Stepstack made of the delivery."""
    proposed: tuple[FileChange, ...] = ()
    """Work that has not been delivered."""
    set_aside: str = ""
    """The diff of work that conflicted with the user's, until it has been made again."""
    delivered: tuple[FileChange, ...] = ()
    checks: tuple[CheckReport, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Changed source files that no check could read."""
    message: str = ""
    """The model's last words to the user, whole."""
    conversation: str = ""
    """The id that a run shares with its follow-ups."""
    setup_commands: tuple[str, ...] = ()
    """What the user must run so that their environment matches the change."""
    kind: RunKind = "run"
    evidence: Evidence | None = None
    """What the tests prove about the work. None if that was not measured."""
    reproductions: tuple[Reproduction, ...] = ()
    verdict_is_of_part: bool = False
    """The verdict, findings and evidence are of the part accepted last, and not of `proposed`."""
    fix: Fix | None = None

    @property
    def evidence_line(self) -> str:
        """What the tests prove, if the change is finished and there is anything to prove."""
        evidence, is_over = self.evidence, self.status == "done" or self.waiting_for == "review"
        if evidence is None or evidence.level == "no-code" or self.undone or not is_over:
            return ""
        if self.verdict_is_of_part and self.proposed:
            return "" if self.stop_code else f"Of the accepted part: {evidence.summary}"
        return evidence.summary

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        del fields["delivered"]
        fields["evidence"] = asdict(self.evidence or Evidence())
        fields["proposed"] = [change.path for change in self.proposed]
        return fields
