"""Merges an edit of ours, or its rollback, with what the user typed meanwhile."""

from merge3 import Merge3

from stepstack.core.diff import hunks
from stepstack.core.text import split_lines

_LONGEST_CONFLICT = 5000


def merge_typing(base: str, ours: str, typed: str) -> str | None:
    """Merge two versions of `base`. Return None if both changed the same characters."""
    parts = []
    for kind, *sides in Merge3(*map(split_lines, (base, ours, typed))).merge_groups():
        texts = ["".join(side) for side in sides]
        part = _by_character(*texts) if kind == "conflict" else texts[0]
        if part is None:
            return None
        parts.append(part)
    return "".join(parts)


def _by_character(base: str, *sides: str) -> str | None:
    if max(map(len, (base, *sides))) > _LONGEST_CONFLICT:
        return None
    changes = {
        (old.start, old.stop, side[new.start : new.stop])
        for side in sides
        for old, new in hunks(base, side)
    }
    text, last_start, done = "", -1, 0
    for start, stop, added in sorted(changes):
        if start < done or last_start == stop:  # The second: two insertions in one place.
            return None
        text += base[done:start] + added
        last_start, done = start, stop
    return text + base[done:]
