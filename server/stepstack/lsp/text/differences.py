"""Finds where two versions of a text differ."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import compress, count
from operator import ne
from typing import NamedTuple


class ChangedLines(NamedTuple):
    """Lines that were replaced, counted from 0."""

    old: range
    new: range


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """Return the lengths of the common prefix and the common suffix, which never overlap."""
    shorter = min(len(old), len(new))
    head = _first_difference(old, new, shorter)
    return head, min(_first_difference(reversed(old), reversed(new), shorter), shorter - head)


def hunks(old: Sequence[str], new: Sequence[str]) -> list[ChangedLines]:
    head, tail = shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        ChangedLines(range(head + start, head + stop), range(head + new_start, head + new_stop))
        for kind, start, stop, new_start, new_stop in matcher.get_opcodes()
        if kind != "equal"
    ]


def line_after_changes(line: int, changed: Iterable[ChangedLines]) -> int:
    """Return a line's number after the changes. A replaced line maps to its replacement."""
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
