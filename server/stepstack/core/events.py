"""What a run tells its front end, and what it asks of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from stepstack.core.cancel import CancelToken
from stepstack.core.changes import FileChange
from stepstack.core.findings import Verdict
from stepstack.core.messages import Usage
from stepstack.core.runs import Question, StepReport


@dataclass(frozen=True)
class StepChanged:
    step: StepReport
    dropped: bool = False
    """The step had not begun, and its plan was replaced."""


@dataclass(frozen=True)
class Activity:
    """What is happening now, in a few words. Each replaces the last."""

    text: str
    fraction: float | None = None


@dataclass(frozen=True)
class Notice:
    """Something that the user should see even afterwards, such as a retry."""

    text: str


@dataclass(frozen=True)
class Spent:
    """The run's totals after a model call."""

    calls: int
    usage: Usage
    cost: float


@dataclass(frozen=True)
class Checked:
    """A verdict on the private copy. Its lines are those of the files after `changes`."""

    verdict: Verdict
    changes: tuple[FileChange, ...]
    full: bool = True
    """False if only the quick checks ran."""


@dataclass(frozen=True)
class TextDelta:
    """The next piece of the reply that the model is writing."""

    text: str
    reasoning: bool = False
    """It is part of the model's reasoning, and not of its message."""


@dataclass(frozen=True)
class TextRetracted:
    """The pieces since the last `Spent` event are void, because the call starts again."""


@dataclass(frozen=True)
class ToolCalled:
    """The model called a tool, which is about to run."""

    id: str
    name: str
    label: str
    """The call in a few words, such as `read calc.py`."""
    arguments: str
    """As the model wrote them, which is normally a JSON object."""


@dataclass(frozen=True)
class ToolOutput:
    """The next piece of the output of the call with this id, which is still running."""

    id: str
    text: str


@dataclass(frozen=True)
class ToolReturned:
    """The call with this id has its result."""

    id: str
    name: str
    label: str
    result: str
    failed: bool


@dataclass(frozen=True)
class ModelAsked:
    """A model call begins."""

    aside: bool = False
    """Its reply is not for the user, as with a summary."""
    may_hold_edits: bool = False
    """The reply may write edits or a plan as text."""
    prefilled: bool = False
    """The reply goes on from an opening that was written for it, in the middle of its code."""


@dataclass(frozen=True)
class ReplyRead:
    """What the latest reply turned out to hold."""

    words: str
    changes: tuple[FileChange, ...] = ()
    plan: str = ""
    rejected: bool = False


TranscriptDetail = ModelAsked | ReplyRead | ToolCalled | ToolOutput | ToolReturned


@dataclass(frozen=True)
class ForTranscript:
    """Something that only the transcript needs, such as a plan's call. No front is sent it."""

    detail: TranscriptDetail


Event = (
    StepChanged
    | Activity
    | Notice
    | Spent
    | Checked
    | TextDelta
    | TextRetracted
    | ToolCalled
    | ToolOutput
    | ToolReturned
    | ForTranscript
)


class Front(Protocol):
    """A terminal, an editor or a program. It is called on the run's thread."""

    def emit(self, event: Event) -> None: ...

    def ask(self, question: Question, cancel: CancelToken) -> str | None:
        """Waits for the answer. None means that nobody can be asked."""

    def deliver(self, changes: Sequence[FileChange], label: str) -> None:
        """Applies all or nothing. Raises StaleDelivery or DeliveryError."""
