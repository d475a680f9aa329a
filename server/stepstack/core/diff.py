"""Compares two versions of a text. Edits, merges, patches and the editor all use this diff."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

# The shortest diff needs one bit for each pair of lines, so this many pairs take 64 MB.
_MOST_PAIRS = 512_000_000


class ChangedLines(NamedTuple):
    """Lines that were replaced, counted from 0."""

    old: range
    new: range


class LineOrigin(NamedTuple):
    line: int
    """The old line that a new one repeats, rewrites or follows."""
    kept: bool


def shared_prefix(one: Sequence[object], other: Sequence[object]) -> int:
    """Return how many items the two start with in common."""
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """Return the lengths of the common prefix and the common suffix, which never overlap."""
    head = shared_prefix(old, new)
    return head, min(shared_prefix(old[::-1], new[::-1]), min(len(old), len(new)) - head)


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[ChangedLines]:
    """Return the runs of lines that differ, in order."""
    head, tail = shared_ends(old, new)
    old_stop, new_stop = len(old) - tail, len(new) - tail
    found = []
    i = j = head
    pairs = _shared_lines(old, new, range(head, old_stop), range(head, new_stop))
    for old_line, new_line in [*pairs, (old_stop, new_stop)]:
        if old_line > i or new_line > j:
            found.append(ChangedLines(range(i, old_line), range(j, new_line)))
        i, j = old_line + 1, new_line + 1
    return found


def origins(old: Sequence[str], new: Sequence[str]) -> list[LineOrigin]:
    """Return, for each new line, the old line that it comes from."""
    found: list[LineOrigin] = []
    position = 0
    for removed, added in hunks(old, new):
        found += (LineOrigin(line, True) for line in range(position, removed.start))
        last = removed.stop - 1
        found += (LineOrigin(min(removed.start + n, last), False) for n in range(len(added)))
        position = removed.stop
    return found + [LineOrigin(line, True) for line in range(position, len(old))]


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


def _shared_lines(
    old: Sequence[Hashable], new: Sequence[Hashable], old_part: range, new_part: range
) -> Iterator[tuple[int, int]]:
    """Yield the old and the new number of each line that the two parts share."""
    # A line that only one side has can match nothing, and without those most edits need no search.
    common = {old[n] for n in old_part}.intersection(new[n] for n in new_part)
    ids = {line: number for number, line in enumerate(common)}
    left, right = [n for n in old_part if old[n] in ids], [n for n in new_part if new[n] in ids]
    ours, theirs = [ids[old[n]] for n in left], [ids[new[n]] for n in right]
    if ours == theirs:
        yield from zip(left, right, strict=True)
        return
    from rapidfuzz.distance import Indel, Levenshtein

    if len(ours) * len(theirs) <= _MOST_PAIRS:
        edits = Indel.editops(ours, theirs)
    else:
        # This one takes linear memory, but may call a few more lines changed.
        edits = Levenshtein.editops(ours, theirs, score_hint=1)
    for block in edits.as_matching_blocks():
        yield from ((left[block.a + n], right[block.b + n]) for n in range(block.size))
