"""Changes to files. Paths are relative to the project, with forward slashes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from stepstack.core.diff import ChangedLines, hunks
from stepstack.core.text import decode_versions, is_binary, split_lines

_CONTEXT = 3
_PATCH_LINE = re.compile(r"[^\n]*\n|[^\n]+")

Contents = Mapping[str, bytes | None]
"""New bytes by path; None deletes the file."""
Executables = Mapping[str, bool]
"""Whether each file is to be executable. A file that is not named keeps its mode."""


@dataclass(frozen=True)
class FileChange:
    """`before` is None for a created file, `after` for a deleted one."""

    path: str
    before: bytes | None
    after: bytes | None
    was_executable: bool | None = None
    executable: bool | None = None
    """The executable bit before and after. None leaves it as it is, or to the usual rules."""

    @property
    def is_empty(self) -> bool:
        return self.before == self.after and self.executable in (None, self.was_executable)

    def reversed(self) -> "FileChange":
        """Return the change that undoes this one."""
        return FileChange(self.path, self.after, self.before, self.executable, self.was_executable)


def unified_diff(changes: Iterable[FileChange], *, exact: bool = False) -> str:
    """Return the changes as one unified diff.

    `exact` keeps a UTF-8 file's line ends and byte order mark, so that `patch` can apply it.
    """
    # A mode's header would claim the next file's lines, so files with one go last.
    ordered = sorted(changes, key=lambda change: bool(_mode_header(change)))
    return "".join(_mode_header(change) + _diff(change, exact) for change in ordered)


def _mode_header(change: FileChange) -> str:
    """Return the lines in which git records a change of the executable bit, if there is one."""
    if change.executable is None or change.executable == bool(change.was_executable):
        return ""
    old, new = ("100644", "100755") if change.executable else ("100755", "100644")
    mode = f"new file mode {new}" if change.before is None else f"old mode {old}\nnew mode {new}"
    return f"diff --git a/{change.path} b/{change.path}\n{mode}\n"


def _diff(change: FileChange, exact: bool) -> str:
    if change.before == change.after and change.executable is not None:
        return ""
    old = "/dev/null" if change.before is None else f"a/{change.path}"
    new = "/dev/null" if change.after is None else f"b/{change.path}"
    sides = (change.before or b"", change.after or b"")
    if any(map(is_binary, sides)):
        return f"Binary files {old} and {new} differ\n"
    before, after = _lines_of(sides, change.path, exact)
    lines = [f"--- {old}\n+++ {new}\n"]
    for group in _grouped(hunks(before, after)):
        lines += _hunk_lines(group, before, after)
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )


def _lines_of(sides: tuple[bytes, bytes], path: str, exact: bool) -> list[list[str]]:
    if exact:
        with suppress(UnicodeDecodeError):
            return [_PATCH_LINE.findall(side.decode("utf-8")) for side in sides]
    return [split_lines(side.readable) for side in decode_versions(sides, path)]


def _grouped(changed: list[ChangedLines]) -> list[list[ChangedLines]]:
    """Group the changes whose lines of context would touch."""
    groups: list[list[ChangedLines]] = []
    for change in changed:
        if not groups or change.old.start - groups[-1][-1].old.stop > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(change)
    return groups


def _hunk_lines(group: list[ChangedLines], before: list[str], after: list[str]) -> Iterator[str]:
    first, last = group[0], group[-1]
    above, below = min(first.old.start, _CONTEXT), min(len(before) - last.old.stop, _CONTEXT)
    old = _span(first.old.start - above, last.old.stop + below)
    new = _span(first.new.start - above, last.new.stop + below)
    yield f"@@ -{old} +{new} @@\n"
    position = first.old.start - above
    for removed, added in group:
        yield from (" " + line for line in before[position : removed.start])
        yield from ("-" + before[number] for number in removed)
        yield from ("+" + after[number] for number in added)
        position = removed.stop
    yield from (" " + line for line in before[position : position + below])


def _span(start: int, stop: int) -> str:
    """Format a hunk's range. An empty one names the line before it."""
    return str(stop) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"
