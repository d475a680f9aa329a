"""Finds the lines of a file that a hunk quotes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stepstack.edits.definitions.indentation import indent_of
from stepstack.edits.parse.forms import Hunk

MOST_MATCHES = 500


@dataclass(frozen=True)
class LineRange:
    start: int
    stop: int


def find_lines(wanted: Sequence[str], lines: Sequence[str]) -> list[LineRange]:
    """Return where the whole lines occur, by the strictest comparison that finds any."""
    comparisons: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip)
    for key in comparisons:
        if starts := _starts(list(map(key, wanted)), list(map(key, lines))):
            return [LineRange(start, start + len(wanted)) for start in starts]
    solid = [line for line in wanted if line.strip()]
    numbers = [number for number, line in enumerate(lines) if line.strip()]
    keys = [" ".join(lines[number].split()) for number in numbers]
    return [
        LineRange(numbers[start], numbers[start + len(solid) - 1] + 1)
        for start in _starts([" ".join(line.split()) for line in solid], keys)
        if all(_alike(line, lines[numbers[start + n]]) for n, line in enumerate(solid))
    ]


def narrowed(
    places: list[LineRange], hunk: Hunk, lines: Sequence[str], shift: int
) -> list[LineRange]:
    """Keep the matches that agree with the hunk's title, line number or end-of-file mark."""
    if not 1 < len(places) < MOST_MATCHES:
        return places
    if hunk.at_end:
        places = [p for p in places if not any(map(str.strip, lines[p.stop :]))] or places
    if region := region_of(hunk.anchors, lines):
        places = [place for place in places if region.start <= place.start < region.stop] or places
    if hunk.line is not None:
        places = [place for place in places if place.start == hunk.line - 1 + shift] or places
    return places


def region_of(anchors: Sequence[str], lines: Sequence[str]) -> LineRange | None:
    """Return the block under the last anchor, if each anchor is one line inside the one before."""
    region = None
    for anchor in anchors:
        numbers = range(region.start, region.stop) if region else range(len(lines))
        found = [n for n in numbers if lines[n].strip() == anchor] or [
            n for n in numbers if lines[n].strip().startswith(anchor)
        ]
        if len(found) != 1:
            return None
        depth = len(indent_of(lines[found[0]]))
        outside = (
            n
            for n in range(found[0] + 1, len(lines))
            if len(indent_of(lines[n])) <= depth and lines[n].strip()[:1] not in "){"
        )
        region = LineRange(found[0], next(outside, len(lines)))
    return region


def _alike(ours: str, theirs: str) -> bool:
    """Compare two lines. Only tabs excuse other spacing, since spaces may be in a string."""
    return ours.strip() == theirs.strip() or "\t" in ours.strip() + theirs.strip()


def _starts(wanted: list[str], lines: list[str]) -> list[int]:
    if not wanted:
        return []
    text, needle = "\n".join(["", *lines, ""]), "\n".join(["", *wanted, ""])
    starts: list[int] = []
    number = counted = 0
    position = text.find(needle)
    while position >= 0 and len(starts) < MOST_MATCHES:
        number, counted = number + text.count("\n", counted, position), position
        starts.append(number)
        position = text.find(needle, position + 1)
    return starts
