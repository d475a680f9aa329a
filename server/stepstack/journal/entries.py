"""The entries of a step's log. They are a stored format: add fields with defaults, never rename."""

from dataclasses import dataclass, field
from typing import Any, Literal

from stepstack.core.findings import Finding, Span
from stepstack.core.messages import Image, Message, ToolSchema

Phase = Literal["ask", "read", "call", "plan", "check"]
Approach = Literal["first", "retry", "restart", "split"]
RejectionKind = Literal[
    "invalid",
    "cut-off",
    "no-action",
    "no-change",
    "scratch-files",
    "still-failing",
    "reverted",
    "plan-failed",
    "step-failed",
    "lines-not-run",
]
_FOR_PEOPLE: dict[RejectionKind, str] = {
    "invalid": "The model's reply could not be used.",
    "cut-off": "The model's reply was cut off at its token limit.",
    "no-action": "The model changed nothing.",
    "no-change": "The model's reply changed nothing: the code is already like that.",
    "scratch-files": "The change has files that look like scratch work.",
    "still-failing": "The model's reply changed nothing, so the checks still fail.",
    "reverted": "The model only took its change back.",
    "plan-failed": "The model's plan failed.",
    "step-failed": "A step of the model's plan failed.",
    "lines-not-run": "The checks pass, but no test ran some of the changed lines.",
}


@dataclass(frozen=True)
class Started:
    """The step began. This is the first entry of every log."""

    checkpoint: int
    findings: tuple[Finding, ...] = ()
    """What the step is asked to fix."""
    note: str = ""
    """Something that the model should know, such as why an earlier step failed."""
    seen: str = ""
    """Material for the model, such as a change that has to be made again."""
    fixes_checks: bool = False
    """The findings come from work that this run did."""
    checks_goals: bool = False
    """The request's goals are to be run before the first prompt."""
    entry: Literal["started"] = "started"


@dataclass(frozen=True)
class GoalsChecked:
    """The request's goals were run on the untouched project."""

    checkpoint: int
    findings: tuple[Finding, ...]
    entry: Literal["goals-checked"] = "goals-checked"


@dataclass(frozen=True)
class FocusedFix:
    """A short prompt about one suspect statement or one function's body, or an edit to try."""

    prompt_style: str
    span: Span
    temperature: float
    lines: tuple[str, ...] = ()
    """The statement's new lines, if a search has found them and no model need be asked."""

    @property
    def at_body(self) -> bool:
        return self.prompt_style in ("write", "outline", "review", "restate")


@dataclass(frozen=True)
class Traced:
    """The failing tests were traced on the tree with this digest."""

    digest: str
    suspects: tuple[Span, ...]
    fixes: tuple[FocusedFix, ...] = ()
    on_trial: bool = False
    """The tree holds a partial fix, which is taken back if these fixes miss."""
    entry: Literal["traced"] = "traced"


@dataclass(frozen=True)
class FeatureBegun:
    """The step is one requirement of the request's list. It gets a test, and then its code."""

    number: int
    """Counted from 1."""
    test: str
    """The id that its test will have."""
    creates_program: bool
    adds_route: bool = False
    entry: Literal["feature-begun"] = "feature-begun"


@dataclass(frozen=True)
class Opened:
    """A conversation began. Every later request of it starts with these messages and tools."""

    messages: tuple[Message, ...]
    tools: tuple[ToolSchema, ...]
    shown: tuple[str, ...] = ()
    whole: dict[str, str] = field(default_factory=dict)
    """The files that it shows in full, each with what identifies the user's version."""
    instruction_files: tuple[str, ...] = ()
    task: str = ""
    """The instruction, if it is short enough to repeat."""
    entry: Literal["opened"] = "opened"


@dataclass(frozen=True)
class Instructed:
    """The model was given more to follow, such as the instructions of a folder it touched."""

    message: Message
    instruction_files: tuple[str, ...]
    entry: Literal["instructed"] = "instructed"


@dataclass(frozen=True)
class UserSaid:
    """The user sent a message while the run was under way."""

    text: str
    images: tuple[Image, ...] = ()
    entry: Literal["user-said"] = "user-said"


@dataclass(frozen=True)
class Replied:
    """The model answered call number `call` of the run."""

    call: int
    message: Message
    truncated: bool = False
    shown: tuple[str, ...] = ()
    """The files that the prompt showed, best first."""
    whole: tuple[str, ...] = ()
    """Those that it showed in full."""
    entry: Literal["replied"] = "replied"


@dataclass(frozen=True)
class Pasted:
    """The user supplied a reply from elsewhere."""

    message: Message
    entry: Literal["pasted"] = "pasted"


@dataclass(frozen=True)
class Accepted:
    """The latest reply could be used, and any edits in its text were applied."""

    edited: bool = False
    """The step's own reply made the change, so its own model has to fix what the checks find."""
    note: str = ""
    remarks: tuple[str, ...] = ()
    """What was kept or skipped when the edits were applied."""
    calls_tools: bool = False
    answer: str | None = None
    entry: Literal["accepted"] = "accepted"


@dataclass(frozen=True)
class Rejected:
    """The latest reply, or its plan, could not be used."""

    kind: RejectionKind
    reason: str
    advice: str = ""
    """More for the model, which the user is not shown."""
    checkpoint: int = 0
    """For a plan that failed, the work that its earlier calls left."""
    entry: Literal["rejected"] = "rejected"

    @property
    def for_people(self) -> str:
        """What happened, in a sentence for the user. `reason` speaks to the model."""
        return _FOR_PEOPLE[self.kind]

    @property
    def has_details(self) -> bool:
        """Whether `reason` tells something that `for_people` does not."""
        return self.kind in ("invalid", "reverted", "plan-failed", "step-failed")


@dataclass(frozen=True)
class PlanStarted:
    source: str
    version: int
    approved: bool = False
    entry: Literal["plan-started"] = "plan-started"


@dataclass(frozen=True)
class PlanApproved:
    entry: Literal["plan-approved"] = "plan-approved"


@dataclass(frozen=True)
class PlanEnded:
    outcome: Literal["looked", "acted", "delegated"]
    """It only read the project, it changed files itself, or it ran steps."""
    checkpoint: int
    entry: Literal["plan-ended"] = "plan-ended"


@dataclass(frozen=True)
class CallStarted:
    """A tool call began that must not be made twice, even after a kill."""

    entry: Literal["call-started"] = "call-started"


@dataclass(frozen=True)
class Performed:
    """A call of a plan or of the model returned."""

    name: str
    label: str = ""
    result: Any = None
    """What a plan gets back. Replaying these restores the plan's state."""
    message: Message | None = None
    """What the model gets back. None for a plan's call."""
    failed: bool = False
    """The call could not be made."""
    unsuccessful: bool = False
    """It was made, and its command or check failed."""
    full_output: str = ""
    """The whole text, if `message` holds only its head and tail."""
    informs: bool = False
    """The result is something to show the model."""
    file_read: str = ""
    """A file that the model has now read, or written itself."""
    read_up_to: int = 0
    """How far it has now read the first of `paths`, if not to the end."""
    version: str = ""
    """Identifies the user's version of the first of `paths` at the time."""
    paths: tuple[str, ...] = ()
    """The files that the call read or changed."""
    changed: bool = False
    deferral: str | None = None
    answers: bool = False
    entry: Literal["performed"] = "performed"


@dataclass(frozen=True)
class Reformatted:
    """The project's formatters changed these files before the checks."""

    paths: tuple[str, ...]
    entry: Literal["reformatted"] = "reformatted"


@dataclass(frozen=True)
class ChecksFailed:
    """The checks found problems in the tree with this digest."""

    findings: tuple[Finding, ...]
    digest: str
    checkpoint: int
    entry: Literal["checks-failed"] = "checks-failed"


@dataclass(frozen=True)
class RolledBack:
    checkpoint: int
    entry: Literal["rolled-back"] = "rolled-back"


@dataclass(frozen=True)
class WindowFilled:
    """The conversation has no room left, so the next call asks for its summary."""

    entry: Literal["window-filled"] = "window-filled"


@dataclass(frozen=True)
class Compacted:
    """The next conversation of the step starts from this summary."""

    summary: str
    entry: Literal["compacted"] = "compacted"


@dataclass(frozen=True)
class Resumed:
    entry: Literal["resumed"] = "resumed"


@dataclass(frozen=True)
class Reopened:
    """The finished request is to be checked again, because the user's files have changed."""

    checkpoint: int
    entry: Literal["reopened"] = "reopened"


@dataclass(frozen=True)
class Migrated:
    """The state of a step from a journal of format 1, which kept counters instead of a log."""

    phase: Phase
    deferred: bool
    answered: bool
    result: Any
    approach: Approach
    best_checkpoint: int
    best_findings: tuple[Finding, ...]
    findings: tuple[Finding, ...]
    rejection: Rejected | None
    fingerprints: tuple[str, ...]
    stalls: int
    repeats: int
    cuts: int
    looks: int
    plans: int
    seen: tuple[str, ...]
    kept_calls: tuple[int, ...]
    trace: Traced
    entry: Literal["migrated"] = "migrated"


LogEntry = (
    Started
    | GoalsChecked
    | Traced
    | FeatureBegun
    | Opened
    | Instructed
    | UserSaid
    | Replied
    | Pasted
    | Accepted
    | Rejected
    | PlanStarted
    | PlanApproved
    | PlanEnded
    | CallStarted
    | Performed
    | Reformatted
    | ChecksFailed
    | RolledBack
    | WindowFilled
    | Compacted
    | Resumed
    | Reopened
    | Migrated
)
