"""Changes to files. Paths are relative to the project, with forward slashes."""

import difflib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from stepstack.core.text import is_binary, readable, split_lines

_PATCH_LINE = re.compile(r"[^\n]*\n|[^\n]+")

Contents = Mapping[str, bytes | None]
"""New bytes by path; None deletes the file."""


@dataclass(frozen=True)
class FileChange:
    """`before` is None for a created file, `after` for a deleted one."""

    path: str
    before: bytes | None
    after: bytes | None

    def reversed(self) -> "FileChange":
        return FileChange(self.path, self.after, self.before)


def unified_diff(changes: Iterable[FileChange], *, exact: bool = False) -> str:
    """`exact` keeps a UTF-8 file's line ends and mark, so that `patch` can apply the result."""
    return "".join(_diff(change, exact) for change in changes)


def _diff(change: FileChange, exact: bool) -> str:
    old = "/dev/null" if change.before is None else f"a/{change.path}"
    new = "/dev/null" if change.after is None else f"b/{change.path}"
    sides = (change.before or b"", change.after or b"")
    if any(map(is_binary, sides)):
        return f"Binary files {old} and {new} differ\n"
    before, after = _lines_of(sides, change.path, exact)
    lines = list(difflib.unified_diff(before, after, old, new)) or [f"--- {old}\n+++ {new}\n"]
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )


def _lines_of(sides: tuple[bytes, bytes], path: str, exact: bool) -> list[list[str]]:
    if exact:
        with suppress(UnicodeDecodeError):
            return [_PATCH_LINE.findall(side.decode("utf-8")) for side in sides]
    return [split_lines(readable(side, path)) for side in sides]
