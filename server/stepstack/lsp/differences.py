"""Where two versions of a text differ."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import compress, count
from operator import ne
from typing import NamedTuple


class Hunk(NamedTuple):
    """Lines that were replaced, counted from 0."""

    old: range
    new: range


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two begin with, and end with, in common. The counts do not overlap."""
    shorter = min(len(old), len(new))
    head = _first_difference(old, new, shorter)
    return head, min(_first_difference(reversed(old), reversed(new), shorter), shorter - head)


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    head, tail = shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        Hunk(range(head + start, head + stop), range(head + new_start, head + new_stop))
        for kind, start, stop, new_start, new_stop in matcher.get_opcodes()
        if kind != "equal"
    ]


def moved(line: int, changed: Iterable[Hunk]) -> int:
    """Where a line went. One that was replaced goes to what stands in its place."""
    shift = 0
    for old, new in changed:
        if line < old.start:
            break
        if line in old:
            return new.start + min(line - old.start, max(len(new) - 1, 0))
        shift = new.stop - old.stop
    return line + shift


def _first_difference(old: Iterable[str], new: Iterable[str], default: int) -> int:
    return next(compress(count(), map(ne, old, new)), default)
