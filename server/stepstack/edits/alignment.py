"""Which lines two versions of a text share, in about linear time."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_WINDOW = 200  # difflib is quadratic or worse, so it sees this much at a time.


class Origin(NamedTuple):
    line: int
    """The old line that a new one repeats, rewrites or follows."""
    kept: bool


def origins(old: Sequence[str], new: Sequence[str]) -> list[Origin]:
    shared = _shared_lines(old, new)
    taken = set(shared.values())
    found = []
    position = 0
    for number in range(len(new)):
        if number in shared:
            position = shared[number] + 1
        elif position < len(old) and position not in taken:
            position += 1
        found.append(Origin(position - 1, number in shared))
    return found


def _shared_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """The index in `old` for each line of `new` that was there already."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    pairs = {n: n for n in range(head)}
    middle = _pairs(old[head : len(old) - tail], new[head : len(new) - tail])
    pairs.update((head + j, head + i) for i, j in middle)
    pairs.update((len(new) - n, len(old) - n) for n in range(tail, 0, -1))
    return pairs


def _pairs(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    i = j = 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
            continue
        matcher = SequenceMatcher(None, old[i : i + _WINDOW], new[j : j + _WINDOW])
        blocks = matcher.get_matching_blocks()[:-1]
        for a, b, size in blocks:
            yield from ((i + a + n, j + b + n) for n in range(size))
        if blocks:
            i, j = i + blocks[-1].a + blocks[-1].size, j + blocks[-1].b + blocks[-1].size
        elif len(old) - i > len(new) - j:
            i += _WINDOW
        else:
            j += _WINDOW
