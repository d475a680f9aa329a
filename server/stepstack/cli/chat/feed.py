"""Divides a conversation into what is finished and scrolls away, and what still changes."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from rich.console import RenderableType
from rich.text import Text

from stepstack.cli.chat import items
from stepstack.cli.chat.markdown import ModelMarkdown, finished_part
from stepstack.cli.live_view import PENDING_SHOWN, step_line
from stepstack.core.phrases import headline
from stepstack.core.runs import StepReport
from stepstack.core.transcript import (
    Append,
    ChecksItem,
    Item,
    NoticeItem,
    OutcomeItem,
    Put,
    QuestionItem,
    Remove,
    StepsItem,
    TextItem,
    ToolItem,
    Update,
    UserItem,
)

REASONING_LINES = 3
_LONGEST_LIVE_MARKDOWN = 4000
"""In characters. A longer block is shown plain until it ends, since each redraw renders it."""


class Feed:
    """Any thread may add to it. The screen takes what is finished, and redraws the rest."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._finished: list[RenderableType] = []
        self._last_kind = ""
        self._texts: dict[str, TextItem] = {}
        """Every text of this job, since one may grow again after it was printed."""
        self._printed: dict[str, str] = {}
        self._tools: dict[str, ToolItem] = {}
        self._steps: tuple[StepReport, ...] = ()
        self._ended_steps: set[tuple[str, StepReport]] = set()
        self._questions: set[str] = set()
        self._notices: set[str] = set()
        self._outcome: OutcomeItem | None = None
        """It is held back until `end_job`, so that a diff can go before it."""

    def print(self, *renderables: RenderableType, kind: str = "") -> None:
        """Add to what is finished, after a blank line unless it follows one of the same `kind`."""
        with self._lock:
            if not kind or kind != self._last_kind:
                self._finished.append(Text())
            self._finished += renderables
            self._last_kind = kind

    def apply(self, updates: Iterable[Update]) -> None:
        with self._lock:
            for update in updates:
                match update:
                    case Put(item):
                        self._put(item)
                    case Append(name, more) if text := self._texts.get(name):
                        self._texts[name] = replace(text, text=text.text + more)
                    case Append(name, more) if tool := self._tools.get(name):
                        self._tools[name] = replace(tool, text=tool.text + more)
                    case Remove(name):
                        self._texts.pop(name, None)
                        self._tools.pop(name, None)

    def replay(self, earlier: Iterable[Item]) -> None:
        """Show a conversation, even if parts of it have been shown before."""
        with self._lock:
            self._ended_steps, self._questions, self._notices = set(), set(), set()
            self.apply(map(Put, earlier))

    def end_job(self) -> None:
        """Print all that was held back."""
        with self._lock:
            self._print_texts()
            if self._outcome:
                self.print(*items.outcome(self._outcome, self._notices))
            self._texts, self._printed, self._tools = {}, {}, {}
            self._steps, self._outcome = (), None

    def take(self) -> tuple[list[RenderableType], list[RenderableType]]:
        """Return what has been finished since the last call, and what is still changing."""
        with self._lock:
            live: list[RenderableType] = []
            for item in self._texts.values():
                if not item.reasoning and (part := finished_part(self._unprinted(item))):
                    self._print_text(item, part)
                live += _streaming(self._unprinted(item), reasoning=item.reasoning)
            live += map(items.tool, self._tools.values())
            finished, self._finished = self._finished, []
            return finished, live + _open_steps(self._steps)

    def _put(self, item: Item) -> None:
        if self._outcome:
            self.end_job()
        # A message from the user may come in the middle of the model's words.
        if item.id not in self._texts and not isinstance(item, UserItem):
            self._print_texts()
        match item:
            case UserItem():
                self.print(items.user(item))
            case TextItem():
                self._texts[item.id] = replace(item, text=item.text.lstrip())
            case ToolItem(state="running"):
                self._tools[item.id] = item
            case ToolItem():
                self._tools.pop(item.id, None)
                self.print(items.tool(item), kind="work")
            case StepsItem():
                self._put_steps(item)
            case ChecksItem():
                self.print(items.checks(item), kind="work")
            case QuestionItem():
                self._put_question(item)
            case NoticeItem():
                self._notices.add(item.text)
                self.print(Text(item.text, "yellow"), kind="work")
            case OutcomeItem():
                self._outcome, self._steps = item, ()

    def _put_steps(self, item: StepsItem) -> None:
        self._steps = item.steps
        for step in item.steps:
            key = item.run, replace(step, note="")
            if step.depth and step.state in ("done", "failed") and key not in self._ended_steps:
                self._ended_steps.add(key)
                self.print(step_line(step), kind="work")

    def _put_question(self, item: QuestionItem) -> None:
        if item.id not in self._questions:
            self._questions.add(item.id)
            self.print(Text(f"? {item.text}", "bold yellow"), kind=item.id)
        if item.answer is not None:
            self.print(items.indented(Text(item.answer or "Not answered", "dim")), kind=item.id)

    def _unprinted(self, item: TextItem) -> str:
        printed = self._printed.get(item.id, "")
        if not item.text.startswith(printed):  # The engine has replaced the streamed text.
            printed = self._printed[item.id] = item.text if printed.startswith(item.text) else ""
        return item.text[len(printed) :]

    def _print_texts(self) -> None:
        for item in self._texts.values():
            self._print_text(item, self._unprinted(item))

    def _print_text(self, item: TextItem, part: str) -> None:
        self._printed[item.id] = self._printed.get(item.id, "") + part
        if part.strip() and item.reasoning:
            self.print(items.one_line(f"Thought: {headline(part, 200)}", "dim italic"), kind="work")
        elif part.strip():
            self.print(ModelMarkdown(part))


def _streaming(text: str, *, reasoning: bool) -> list[RenderableType]:
    if not text.strip():
        return []
    if reasoning:
        return [Text(line, "dim italic") for line in items.last_lines(text, REASONING_LINES)]
    is_long = len(text) > _LONGEST_LIVE_MARKDOWN
    return [Text(text[-_LONGEST_LIVE_MARKDOWN:]) if is_long else ModelMarkdown(text)]


def _open_steps(steps: tuple[StepReport, ...]) -> list[RenderableType]:
    hidden = [step.id for step in steps if step.state == "pending"][PENDING_SHOWN:]
    shown = [s for s in steps if s.state in ("running", "pending") and s.id not in hidden]
    more = [Text(f"  and {len(hidden):,} more", "dim")] * bool(hidden)
    return [*map(step_line, shown), *more]
