"""Recognises the line numbers that a model copies from a numbered view of a file."""

import re
from collections.abc import Sequence
from itertools import pairwise

_NUMBER = re.compile(r" *+L?(\d{1,7}+)(?:\t|→| ?[|│] ?|: ?| {1,2}|$)")


def without_line_numbers(lines: Sequence[str]) -> list[str] | None:
    """Return the lines without their numbers, or None unless they are numbered in order."""
    found = [_NUMBER.match(line) for line in lines]
    numbers = [int(match[1]) for match in found if match]
    solid = sum(bool(line.strip()) for line in lines)
    # A model that adds a line to a numbered text may leave it unnumbered, or repeat a number.
    in_order = sum(later == number + 1 for number, later in pairwise(numbers)) + 1
    if not numbers or 3 * in_order < 2 * solid:
        return None
    return [line[m.end() :] if m else line for line, m in zip(lines, found, strict=True)]
