"""Finds where a fenced block ends, although it may hold fences of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.edits.parse.labels import is_prose, label_in
from stepstack.edits.parse.strings import StringTracker
from stepstack.syntax.grammars import suffix_of

_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*)")
_TEMPLATES = ("j2", "jinja", "jinja2", "tmpl", "tpl", "hbs", "mustache", "liquid", "prompt", "mdc")


@dataclass(frozen=True)
class Fence:
    indent: int
    mark: str
    info: str


def fence_in(line: str) -> Fence | None:
    found = _FENCE.fullmatch(line)
    return Fence(len(found[1]), found[2], found[3].strip()) if found else None


def closing_line(lines: Sequence[str], start: int, fence: Fence, path: str) -> int | None:
    """Return the closing fence's line, if any. `path` tells what kind of text the block holds."""
    deepest = fence.indent + (0 if is_prose(path) or suffix_of(path) == "diff" else 3)
    nested = text_until = 0
    strings = StringTracker(path, lines)
    for number in range(start, len(lines)):
        inner = fence_in(lines[number])
        if inner is None or strings.holds_fence(number):
            strings.read(number)
            continue
        if fence.indent < inner.indent <= deepest and text_until <= number:
            text_until = _end_of_indented_text(lines, start, number, fence)
        if not inner.mark.startswith(fence.mark) or inner.indent > deepest or number < text_until:
            continue
        if inner.info:
            nested += 1
        elif nested:
            nested -= 1
        elif (
            (is_prose(path) or suffix_of(path) in _TEMPLATES)
            and len(fence.mark) == 3
            and _opens_sample(lines, number)
        ):
            nested += 1
        else:
            return number
    return None


def unindented(lines: Sequence[str], fence: Fence) -> list[str]:
    """Remove the indentation that a fence in a list item gives its lines."""
    if any(line[: fence.indent].strip() for line in lines):
        return list(lines)
    return [line[fence.indent :] for line in lines]


def _end_of_indented_text(lines: Sequence[str], start: int, number: int, fence: Fence) -> int:
    """Return where the block ends if an indented fence is text, as in YAML, or 0 if it closes."""
    margin = lines[number][: fence.indent + 1]
    if all(lines[n].startswith(margin) for n in range(start, number) if lines[n].strip()):
        return 0
    more_follow = False
    for later in range(number + 1, len(lines)):
        found = fence_in(lines[later])
        if found and found.indent <= fence.indent:
            # The next fence at the margin must close this block, and not open another.
            return 0 if found.info or label_in(lines[later - 1]).path else later
        more_follow |= bool(found)
    return len(lines) if more_follow else 0


def _opens_sample(lines: Sequence[str], number: int) -> bool:
    """Judge by the lines around it whether a bare fence in Markdown opens a sample."""
    later = (n for n in range(number + 1, len(lines)) if fence_in(lines[n]))
    closer, further = next(later, None), next(later, None)
    if closer is None or further is None or lines[closer].strip(" \t`~"):
        return False
    sample = [line.strip() for line in lines[number + 1 : closer]]
    if not any(sample):
        return False
    before = lines[number - 1].strip()
    after_closer = lines[closer + 1].strip()
    last = next(filter(None, reversed(sample)))
    if label_in(last).path and after_closer and closer + 1 != further:
        return before.endswith(":")
    opens = (not before or before.endswith(":")) + bool(sample[0])
    closes = bool(sample[-1] and not last.endswith(":")) + (not after_closer)
    return opens + closes >= 2 + (not sample[0])
