"""A conversation as people read it: a list of items, and the updates that change the list.

The items are a stored format: add fields with defaults, and never rename one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from stepstack.core.findings import Finding, Outcome
from stepstack.core.fixes import Fix
from stepstack.core.runs import QuestionKind, RunReport, Status, StepReport, StopCode, WaitingFor


@dataclass(frozen=True)
class _Item:
    id: str
    """Unique in the conversation."""
    run: str


@dataclass(frozen=True)
class UserItem(_Item):
    text: str
    attachments: tuple[str, ...] = ()
    """Labels, such as `cart.py:3-9` or `2 problems`."""
    kind: Literal["user"] = "user"


@dataclass(frozen=True)
class TextItem(_Item):
    """The model's words, in Markdown."""

    text: str
    reasoning: bool = False
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class ToolItem(_Item):
    """A call of the model or of a plan, or the edits or the plan in a text reply."""

    name: str
    label: str
    arguments: str = "{}"
    """JSON text, in which long strings are cut."""
    path: str | None = None
    text: str = ""
    """The output so far, and then the result."""
    state: Literal["running", "done", "failed"] = "running"
    kind: Literal["tool"] = "tool"


@dataclass(frozen=True)
class StepsItem(_Item):
    """A run's stack, if that is more than the request itself."""

    steps: tuple[StepReport, ...] = ()
    kind: Literal["steps"] = "steps"


@dataclass(frozen=True)
class ChecksItem(_Item):
    outcome: Outcome
    text: str
    findings: tuple[Finding, ...] = ()
    kind: Literal["checks"] = "checks"


@dataclass(frozen=True)
class QuestionItem(_Item):
    text: str
    choices: tuple[str, ...] = ()
    question_kind: QuestionKind = "open"
    answer: str | None = None
    """None while it is open, and empty if it was never answered."""
    kind: Literal["question"] = "question"


@dataclass(frozen=True)
class NoticeItem(_Item):
    text: str
    kind: Literal["notice"] = "notice"


@dataclass(frozen=True)
class ChangedFile:
    path: str
    added: int
    removed: int


@dataclass(frozen=True)
class OutcomeItem(_Item):
    """How one job of a run ended. The calls, cost and seconds are the run's totals by then."""

    status: Status
    text: str
    waiting_for: WaitingFor | None = None
    stop_code: StopCode | None = None
    verdict: Outcome | None = None
    evidence: str = ""
    files: tuple[ChangedFile, ...] = ()
    calls: int = 0
    cost: float = 0
    seconds: float = 0
    fix: Fix | None = None
    notes: tuple[str, ...] = ()
    kind: Literal["outcome"] = "outcome"


Item = (
    UserItem
    | TextItem
    | ToolItem
    | StepsItem
    | ChecksItem
    | QuestionItem
    | NoticeItem
    | OutcomeItem
)


@dataclass(frozen=True)
class Put:
    """Add the item at the end, or replace the one that has its id."""

    item: Item


@dataclass(frozen=True)
class Append:
    """Add to the `text` of a text item or a tool item."""

    id: str
    text: str


@dataclass(frozen=True)
class Remove:
    id: str


Update = Put | Append | Remove


@dataclass(frozen=True)
class TranscriptChange:
    conversation: str
    sequence: int
    """Grows with every change in this process."""
    updates: tuple[Update, ...]


@dataclass(frozen=True)
class ConversationSummary:
    conversation: str
    title: str
    updated: float
    """In seconds since 1970."""
    latest: RunReport


def apply_updates(items: dict[str, Item], updates: Iterable[Update]) -> None:
    """Bring items, which are kept by id in their order, up to date."""
    for update in updates:
        if isinstance(update, Put):
            items[update.item.id] = update.item
        elif isinstance(update, Remove):
            items.pop(update.id, None)
        elif isinstance(item := items.get(update.id), TextItem | ToolItem):
            items[update.id] = replace(item, text=item.text + update.text)
