"""Holds a file under edit. Edits see plain lines, and untouched lines keep their bytes."""

import codecs
import dataclasses
import re
from collections.abc import Sequence

from stepstack.core.diff import origins
from stepstack.core.errors import InvalidReply
from stepstack.core.messages import WITHHELD
from stepstack.core.text import decode, is_binary, printable, split_lines, with_lf

LARGEST_FILE = 10 * 1024 * 1024
_UNREADABLE = re.compile("[\ud800-\udfff\ufffd]")


class EditBuffer:
    def __init__(self, path: str, data: bytes | None, declared: str = "") -> None:
        if data and len(data) > LARGEST_FILE:
            raise InvalidReply(f"{path} is over the limit of 10 MB for edits. Leave it alone.")
        if data and is_binary(data):
            raise InvalidReply(f"{path} is a binary file, which cannot be edited as text.")
        self.path = path
        self.exists = data is not None
        self.decoded = decode(data or b"", path, declared)
        self._newline = self.decoded.newline
        text = self.decoded.text
        self.original = text if self.exists else None
        self.final_newline = not text or text.endswith(("\n", "\r"))
        if not self.final_newline:
            text += self._newline
        self._raw = split_lines(text)
        self.lines = printable(with_lf(text)).split("\n")[:-1]
        self.original_lines = tuple(self.lines)

    @property
    def text(self) -> str:
        """The current text, with LF line ends."""
        return "\n".join([*self.lines, ""])

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.lines))

    def without_bom(self, lines: Sequence[str]) -> list[str]:
        """Take a byte order mark off new lines. Only a file that they create gets one from them."""
        if not lines or not lines[0].startswith("\ufeff"):
            return list(lines)
        if not self.exists and self.decoded.encoding == "utf-8":
            self.decoded = dataclasses.replace(self.decoded, bom=codecs.BOM_UTF8)
        return [lines[0].lstrip("\ufeff"), *lines[1:]]

    def encode(self) -> bytes:
        text = "".join(self._raw)
        if not self.final_newline:
            text = text.removesuffix("\n").removesuffix("\r")
        return self.decoded.encode(text)

    def replace(self, start: int, stop: int, lines: Sequence[str]) -> None:
        traced = list(zip(lines, origins(self.lines[start:stop], lines), strict=True))
        self._check("\n".join(line for line, origin in traced if not origin.kept))
        kept = {start + origin.line for _, origin in traced if origin.kept}
        gone = "".join(self._raw[number] for number in range(start, stop) if number not in kept)
        unreadable = set(_UNREADABLE.findall(gone))
        self._raw[start:stop] = [
            self._raw[start + origin.line]
            if origin.kept
            else self._restored(line, unreadable) + self._ending(max(start + origin.line, 0))
            for line, origin in traced
        ]
        self.lines[start:stop] = lines
        self.exists = True

    def _ending(self, number: int) -> str:
        if number >= len(self._raw):
            return self._newline
        return "\r\n" if self._raw[number].endswith("\r\n") else self._raw[number][-1]

    def _restored(self, line: str, unreadable: set[str]) -> str:
        """Put back the undecodable byte that the model saw as U+FFFD."""
        if "\ufffd" not in line or not unreadable:
            return line
        if len(unreadable) > 1:
            raise InvalidReply(
                f"{self.path} has bytes that are not text on the line `{line.strip()[:100]}`. "
                "Leave that line as it is, or write the real characters."
            )
        return line.replace("\ufffd", min(unreadable))

    def _check(self, text: str) -> None:
        if WITHHELD in text:
            raise InvalidReply(
                f"The edit would write `{WITHHELD}` into {self.path}. That text stands for a "
                "secret: use a search block that leaves those lines out."
            )
        if "\0" in text:
            raise InvalidReply(
                f"The edit would write a NUL character into {self.path}. Use an escape."
            )
