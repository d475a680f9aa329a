"""Changes to files. Paths are relative to the project, with forward slashes."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from stepstack.core.text import is_binary, readable, split_lines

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


def unified_diff(changes: Iterable[FileChange]) -> str:
    return "".join(map(_diff, changes))


def _diff(change: FileChange) -> str:
    old = "/dev/null" if change.before is None else f"a/{change.path}"
    new = "/dev/null" if change.after is None else f"b/{change.path}"
    sides = (change.before or b"", change.after or b"")
    if any(map(is_binary, sides)):
        return f"Binary files {old} and {new} differ\n"
    before, after = (split_lines(readable(side, change.path)) for side in sides)
    lines = list(difflib.unified_diff(before, after, old, new)) or [f"--- {old}\n+++ {new}\n"]
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )
