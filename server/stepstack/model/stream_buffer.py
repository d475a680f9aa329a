"""Collects a reply as it arrives, separates it from its reasoning, and emits both as events."""

import re
import time
from itertools import groupby

from stepstack.core.errors import InvalidReply
from stepstack.core.events import Activity, TextDelta, TextRetracted
from stepstack.core.messages import REASONING_TAGS
from stepstack.model.model_protocol import Emit, Stop

MAX_REPLY = 2 * 1024 * 1024
_EVERY_LINE_UP_TO = 64 * 1024
_PROGRESS_SECONDS = 0.25
_LONGEST_HELD = 200
_OPENING = re.compile(rf"\s*<({'|'.join(REASONING_TAGS)})>", re.IGNORECASE)
_LONE_CLOSING = re.compile(rf"</(?:{'|'.join(REASONING_TAGS)})>\s*", re.IGNORECASE)
_UNFINISHED_TAG = re.compile(r"<(/[^<>\s]{0,24})?\Z")
_CODE = re.compile(r"\s*(```|~~~|<<<<<<<|\*\*\* Begin Patch|@@)")
_EDIT_MARK = re.compile(r"```\w*|^<<<<<<<|^\*\*\* Begin|^@@", re.MULTILINE)
_PIECE = re.compile(r"[^\n]*\n|[^\n]+")


class StreamBuffer:
    """One attempt's text. Only what may turn out to be a think tag is held back from the user."""

    def __init__(self, emit: Emit, stop: Stop | None) -> None:
        self.stopped = False
        """The request's `stop` has ended the reply."""
        self.progress_at = time.monotonic()
        """When the reply last grew. Keep-alive messages do not count."""
        self._emit = emit
        self._stop = stop
        self._lines: list[str] = []
        self._line: list[str] = []
        self._held = ""
        self._reasoning: list[str] = []
        self._unsent: list[TextDelta] = []
        self._shown = False
        self._size = 0
        self._asked_at = 0
        self._told_at = 0.0
        self._has_code = False
        self._after_tag = False
        self._closing: re.Pattern[str] | None = None

    @property
    def reasoning(self) -> str:
        """All the reasoning so far, from think tags and from fields of its own."""
        return "".join(self._reasoning)

    def add(self, text: str) -> None:
        if not text:
            return
        self._count(text)
        for piece in _PIECE.findall(text):
            if self.stopped:
                break
            self._take(piece, ends_line=piece.endswith("\n"))
            self.stopped = piece.endswith("\n") and self._should_stop()
        self._send("Thinking" if self._closing else f"Writing line {len(self._lines) + 1}")

    def add_reasoning(self, text: str) -> None:
        if text:
            self._reason(text)
            self._send("Thinking")

    def add_arguments(self, text: str) -> None:
        """Count a piece of a tool call towards the reply's size and progress."""
        if text:
            self._count(text)
            self._send("Writing a tool call")

    def note_progress(self) -> None:
        self.progress_at = time.monotonic()

    def finish(self) -> str:
        """Return the reply's text, without its reasoning."""
        self._take("", ends_line=True)
        self._send(None)
        return "".join(self._lines)

    def retract(self) -> None:
        """Take back whatever the user has been shown."""
        self._unsent.clear()
        if self._shown:
            self._shown = False
            self._emit(TextRetracted())

    def _count(self, text: str) -> None:
        self._size += len(text)
        if self._size > MAX_REPLY:
            raise InvalidReply("The reply is over the limit of 2 MB. Split the work into steps.")

    def _take(self, piece: str, *, ends_line: bool) -> None:
        rest, self._held = self._held + piece, ""
        while rest:
            if self._closing:
                rest = self._take_reasoning(rest, self._closing, ends_line)
            elif self._line:
                rest = self._write(rest)
            else:
                rest = self._take_line_start(rest, ends_line)
        if ends_line:
            self._after_tag = False
            if line := "".join(self._line):
                self._has_code |= bool(_CODE.match(line))
                self._lines.append(line)
                self._line = []

    def _take_reasoning(self, text: str, closing: re.Pattern[str], ends_line: bool) -> str:
        """Take text from inside think tags, and return what follows the closing one."""
        if found := closing.search(text):
            self._reason(text[: found.start()])
            self._closing, self._after_tag = None, True
            return text[found.end() :]
        if not ends_line and (unfinished := _UNFINISHED_TAG.search(text)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        self._reason(text)
        return ""

    def _take_line_start(self, text: str, ends_line: bool) -> str:
        """Take the start of a line, and return what follows an opening tag there."""
        if self._after_tag:
            text = text.lstrip()
            self._after_tag = not text
        if not self._lines and (opening := _OPENING.match(text)):
            self._closing = re.compile(f"</{opening[1]}>", re.IGNORECASE)
            return text[opening.end() :]
        if not ends_line and self._may_become_tag(text):
            self._held = text
        elif not self._has_code and _LONE_CLOSING.fullmatch(text):
            # Some chat templates put the opening tag in the prompt. After code the closing tag
            # may be a file's text, which is for the reply's parser to judge.
            self._reasoning += self._lines
            self._lines = []
            self.retract()
            self._unsent.append(TextDelta(self.reasoning, reasoning=True))
        elif self._lines or text.strip():
            self._write(text)
        return ""

    def _may_become_tag(self, text: str) -> bool:
        if self._has_code or len(text) > _LONGEST_HELD:
            return False
        start = text.strip().lower()
        marks = ("</",) if self._lines else ("<", "</")
        return any(f"{mark}{tag}>".startswith(start) for mark in marks for tag in REASONING_TAGS)

    def _write(self, text: str) -> str:
        self._line.append(text)
        self._unsent.append(TextDelta(text))
        return ""

    def _reason(self, text: str) -> None:
        self._reasoning.append(text)
        self._unsent.append(TextDelta(text, reasoning=True))

    def _should_stop(self) -> bool:
        if not self._stop or not self._lines:
            return False
        # Asking at every line of a huge reply would take quadratic time.
        if self._size > _EVERY_LINE_UP_TO and len(self._lines) < self._asked_at * 17 // 16:
            return False
        self._asked_at = len(self._lines)
        return self._stop("".join(self._lines))

    def _send(self, activity: str | None) -> None:
        unsent, self._unsent = self._unsent, []
        for reasoning, deltas in groupby(unsent, lambda delta: delta.reasoning):
            if text := "".join(delta.text for delta in deltas):
                self._shown = True
                self._emit(TextDelta(text, reasoning))
        if activity and time.monotonic() - self._told_at > _PROGRESS_SECONDS:
            self._told_at = time.monotonic()
            self._emit(Activity(activity))
        self.note_progress()


def with_prefill(prefill: str, text: str) -> str:
    """Prepend the prefill to the completion, unless the server repeated or ignored it."""
    first_mark = _EDIT_MARK.search(text)
    ignored = "```" in prefill and first_mark is not None and first_mark[0] != "```"
    repeated = text.startswith(prefill.strip()) or (text.strip() and prefill.startswith(text))
    return text if ignored or repeated else prefill + text
