"""Shows a transcript in the editor's thread, both while it grows and when a session is loaded.

A transcript's items can be replaced, while ACP can only add to a message.
"""

import secrets
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from acp import schema

from stepstack.acp.content import escaped, text_block
from stepstack.acp.editor import Editor
from stepstack.acp.tool_calls import call_fields
from stepstack.core.phrases import counted, headline
from stepstack.core.runs import StepReport
from stepstack.core.transcript import (
    Append,
    ChecksItem,
    Item,
    NoticeItem,
    OutcomeItem,
    Put,
    QuestionItem,
    StepsItem,
    TextItem,
    ToolItem,
    TranscriptChange,
    UserItem,
)

_OUTPUT_SECONDS = 0.1
"""An update holds a call's whole output, so one is sent at most this often."""


class ThreadView:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._lock = threading.RLock()
        self._items: dict[str, Item] = {}
        self._calls: set[str] = set()
        self._grown: set[str] = set()
        """Calls with output that has not been sent."""
        self._message: str | None = None
        """The id of the message at the end of the thread, if it ends with one."""
        self._latest: Item | None = None
        """The item that was added last, apart from a stack."""
        self.question: QuestionItem | None = None
        """The latest question with choices. The transcript has it before the front is asked."""

    def replay(self, items: Iterable[Item]) -> None:
        with self._lock:
            self._items, self._calls = {}, set()
            for item in items:
                if isinstance(item, UserItem):
                    labels = f"\n\n({', '.join(item.attachments)})" if item.attachments else ""
                    words = text_block(item.text + escaped(labels))
                    self._editor.send(schema.UserMessageChunk(content=words, message_id=item.id))
                self._put(item)

    def follow(self, change: TranscriptChange) -> None:
        with self._lock:
            for update in change.updates:
                if isinstance(update, Put):
                    self._put(update.item)
                elif isinstance(update, Append):
                    self._append(update.id, update.text)
                elif isinstance(gone := self._items.pop(update.id, None), ToolItem):
                    self._show_call(replace(gone, text="", state="done"))

    def begin_turn(self) -> None:
        with self._lock:
            self._message = None

    def say(self, sentences: str) -> None:
        """Add words of our own, which are no part of the transcript."""
        with self._lock:
            self._write(secrets.token_hex(6), escaped(sentences))

    def show_call(self, **fields: Any) -> None:
        """Add a tool call, or update the one that has this id."""
        with self._lock:
            if fields["tool_call_id"] in self._calls:
                self._editor.send(schema.ToolCallProgress(**fields))
            else:
                self._calls.add(fields["tool_call_id"])
                self._editor.send(schema.ToolCallStart(**fields))
                self._message = None

    def _put(self, item: Item) -> None:
        earlier, before = self._items.get(item.id), self._latest
        self._items[item.id] = item
        if earlier is None and not isinstance(item, StepsItem):
            self._latest = item
        match item:
            case UserItem():
                self._message = None
            case TextItem():
                shown = earlier.text if isinstance(earlier, TextItem) else ""
                self._write(item.id, _added(shown, item.text), thought=item.reasoning)
            case StepsItem():
                entries = [_plan_entry(step) for step in item.steps if step.depth]
                self._editor.send(schema.AgentPlanUpdate(entries=entries))
            case ToolItem() | ChecksItem():
                self._show_call(item)
            case QuestionItem() if item.choices:
                self.question = item
                self._show_call(item)
            case QuestionItem() if earlier is None:
                self._write(item.id, item.text)
            case NoticeItem():
                self._write(item.id, escaped(item.text))
            case OutcomeItem() if _is_worth_saying(item, before):
                self._write(item.id, escaped(_outcome_text(item)))

    def _append(self, item_id: str, text: str) -> None:
        item = self._items.get(item_id)
        if not isinstance(item, TextItem | ToolItem):
            return
        self._items[item_id] = replace(item, text=item.text + text)
        if isinstance(item, TextItem):
            self._write(item_id, text, thought=item.reasoning)
        elif item_id not in self._grown:
            self._grown.add(item_id)
            threading.Timer(_OUTPUT_SECONDS, self._show_output, (item_id,)).start()

    def _show_output(self, item_id: str) -> None:
        with self._lock:
            if item_id in self._grown and isinstance(item := self._items[item_id], ToolItem):
                self._show_call(item)

    def _show_call(self, item: ToolItem | ChecksItem | QuestionItem) -> None:
        self._grown.discard(item.id)
        self.show_call(**call_fields(item, self._editor.folder))

    def _write(self, message: str, markdown: str, *, thought: bool = False) -> None:
        if not markdown:
            return
        # Some editors join messages that follow each other, whatever their ids.
        is_next = not thought and self._message not in (None, message)
        content = text_block("\n\n" * is_next + markdown)
        chunk = schema.AgentThoughtChunk if thought else schema.AgentMessageChunk
        self._editor.send(chunk(content=content, message_id=message))
        self._message = self._message if thought else message


def _added(shown: str, text: str) -> str:
    """Return what a message's new text has beyond the text that was shown."""
    if text.startswith(shown):
        return text[len(shown) :]
    lines = [line for line in text.splitlines() if line.strip() not in shown]
    return "\n\n" + "\n".join(lines) if lines else ""


def _plan_entry(step: StepReport) -> schema.PlanEntry:
    """Return a step for ACP's plan, which is flat and has no state for a failure."""
    text = "↳ " * (step.depth - 1) + "Given up: " * (step.state == "failed") + step.text
    entry = schema.PlanEntry(content=headline(text, 200), priority="medium", status="pending")
    if step.state in ("running", "done"):
        entry.status = "completed" if step.state == "done" else "in_progress"
    return entry


def _is_worth_saying(outcome: OutcomeItem, before: Item | None) -> bool:
    """Whether the outcome adds to an answer, a question or the request for a review."""
    if isinstance(before, QuestionItem) and not before.choices:
        return outcome.stop_code != "approval"
    if isinstance(before, TextItem) and outcome.status == "done" and not outcome.files:
        return bool(outcome.notes)
    return outcome.waiting_for != "review"


def _outcome_text(outcome: OutcomeItem) -> str:
    spent = f"({counted(outcome.calls, 'call')}, ${outcome.cost:.2f})" if outcome.cost else ""
    summary = " ".join(filter(None, (outcome.text, outcome.evidence, spent)))
    return "\n\n".join([summary, *(note for note in outcome.notes if note not in summary)])
