"""Makes a change to another version of its file, as staging single lines would."""

from collections.abc import Sequence
from typing import NamedTuple

from stepstack.core.diff import hunks
from stepstack.core.text import split_lines


class _Edit(NamedTuple):
    start: int
    stop: int
    lines: Sequence[str]


def apply_change(before: bytes, after: bytes, onto: bytes) -> bytes | None:
    """Return `onto` with the change from `before` to `after`, or None if both change a line.

    Unlike in a merge, neighbouring lines do not conflict: here the two changes are being taken
    apart, not put together. Parts of the change that `onto` already has are not made twice.
    """
    if onto in (before, after):
        return after
    if before == after:
        return onto
    if any(b"\0" in version for version in (before, after, onto)):
        return None
    base = _lines(before)
    ours, theirs = _edits(base, _lines(after)), _edits(base, _lines(onto))
    wanted, first = [], 0
    for edit in ours:
        while first < len(theirs) and theirs[first].stop < edit.start:
            first += 1
        last = first
        while last < len(theirs) and theirs[last].start <= edit.stop:
            last += 1
        near = theirs[first:last]
        if any(_includes(other, edit) for other in near):
            continue
        if any(_overlap(other, edit) for other in near):
            return None
        wanted.append(edit)
    lines: list[str] = []
    done = 0
    for edit in sorted([*wanted, *theirs], key=lambda edit: edit[:2]):
        lines += [*base[done : edit.start], *edit.lines]
        done = edit.stop
    lines += base[done:]
    if not all(line.endswith(("\n", "\r")) for line in lines[:-1]):
        return None
    return "".join(lines).encode("latin-1")


def _lines(data: bytes) -> list[str]:
    return split_lines(data.decode("latin-1"))  # One character for each byte, in any encoding.


def _edits(old: list[str], new: list[str]) -> list[_Edit]:
    return [_Edit(gone.start, gone.stop, new[n.start : n.stop]) for gone, n in hunks(old, new)]


def _includes(outer: _Edit, inner: _Edit) -> bool:
    if not outer.start <= inner.start <= inner.stop <= outer.stop:
        return False
    if not inner.lines:
        return not outer.lines
    return "".join(["\n", *inner.lines]) in "".join(["\n", *outer.lines])


def _overlap(one: _Edit, other: _Edit) -> bool:
    return one[:2] == other[:2] or (one.start < other.stop and other.start < one.stop)
