"""A reply as it arrives: reasoning left out, progress told, an early end honoured."""

import re
import time

from stepstack.core.errors import InvalidReply
from stepstack.core.events import Activity
from stepstack.model.protocol import Emit, Stop

MAX_REPLY = 2 * 1024 * 1024
_EVERY_LINE_UP_TO = 64 * 1024
_PROGRESS_SECONDS = 0.25
_TAGS = "think|thinking|reasoning"
_OPENING = re.compile(rf"\s*<({_TAGS})>", re.IGNORECASE)
_LONE_CLOSING = re.compile(rf"</(?:{_TAGS})>\s*", re.IGNORECASE)
_CODE = re.compile(r"\s*(```|~~~|<<<<<<<|\*\*\* Begin Patch|@@)")


class StreamBuffer:
    def __init__(self, emit: Emit, stop: Stop | None) -> None:
        self.stopped = False
        self.reasoning_size = 0
        """In characters."""
        self._emit = emit
        self._stop = stop
        self._lines: list[str] = []
        self._partial: list[str] = []
        self._size = 0
        self._asked_at = 0
        self._told_at = 0.0
        self._begun = False
        self._has_code = False
        self._closing: re.Pattern[str] | None = None

    def add_reasoning(self, text: str) -> None:
        self.reasoning_size += len(text)
        self._tell("Thinking")

    def add(self, text: str) -> None:
        self._size += len(text)
        if self._size > MAX_REPLY:
            raise InvalidReply("The reply is over the limit of 2 MB. Split the work into steps.")
        *ends, rest = text.split("\n")
        for end in ends:
            if not self.stopped:
                self._end_line(end + "\n")
                self.stopped = self._should_stop()
        if not self.stopped:
            self._partial.append(rest)
        count = len(self._lines) + 1
        self._tell("Thinking" if self._closing else f"Writing line {count}")

    def finish(self) -> str:
        self._end_line("")
        return "".join(self._lines)

    def _end_line(self, end: str) -> None:
        line = "".join(self._partial) + end
        self._partial = []
        if not self._begun and not self._closing and (opening := _OPENING.match(line)):
            self._closing = re.compile(rf"</{opening[1]}>\s*", re.IGNORECASE)
        if self._closing:
            closing = self._closing.search(line)
            self.reasoning_size += closing.start() if closing else len(line)
            if not closing:
                return
            self._closing, line = None, line[closing.end() :]
        if not self._has_code and _LONE_CLOSING.fullmatch(line):
            # Some chat templates put the opening tag in the prompt. After code the closing tag
            # may be a file's text, which is for the reply's parser to judge.
            self.reasoning_size += sum(map(len, self._lines))
            self._lines, self._begun = [], False
        elif self._begun or line.strip():
            self._begun = True
            self._has_code |= bool(_CODE.match(line))
            self._lines.append(line)

    def _should_stop(self) -> bool:
        if not self._stop or not self._lines:
            return False
        # Asking at every line of a huge reply would take quadratic time.
        if self._size > _EVERY_LINE_UP_TO and len(self._lines) < self._asked_at * 17 // 16:
            return False
        self._asked_at = len(self._lines)
        return self._stop("".join(self._lines))

    def _tell(self, text: str) -> None:
        if time.monotonic() - self._told_at > _PROGRESS_SECONDS:
            self._told_at = time.monotonic()
            self._emit(Activity(text))
