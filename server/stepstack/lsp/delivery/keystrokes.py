"""Keeps what the user typed when one of our edits is made, or taken back, around it."""

from merge3 import Merge3

from stepstack.core.text import split_lines
from stepstack.lsp.differences import hunks

_LONGEST_CLASH = 5000


def merged(base: str, ours: str, typed: str) -> str | None:
    """None if both changed the same characters. Typing on a line that we changed is no clash."""
    parts = []
    for kind, *sides in Merge3(*map(split_lines, (base, ours, typed))).merge_groups():
        texts = ["".join(side) for side in sides]
        part = _by_character(*texts) if kind == "conflict" else texts[0]
        if part is None:
            return None
        parts.append(part)
    return "".join(parts)


def _by_character(base: str, *sides: str) -> str | None:
    if max(map(len, (base, *sides))) > _LONGEST_CLASH:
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
