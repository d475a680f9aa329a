"""Finds where a fenced block ends, although it may hold fences of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.edits.parse.labels import label_in

_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*)")
_PYTHON_TOKEN = re.compile(r"""#.*|\"\"\"|'''|"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?""")


@dataclass(frozen=True)
class Fence:
    indent: int
    mark: str
    info: str


def fence_in(line: str) -> Fence | None:
    found = _FENCE.fullmatch(line)
    return Fence(len(found[1]), found[2], found[3].strip()) if found else None


def closing_line(lines: Sequence[str], start: int, fence: Fence, content: str) -> int | None:
    """Return the closing fence's line, if any. `content` is prose, diff, python or code."""
    deepest = fence.indent + (0 if content in ("prose", "diff") else 3)
    nested = 0
    quote = ""
    for number in range(start, len(lines)):
        inner = None if quote else fence_in(lines[number])
        if inner is None:
            quote = _open_quote(lines[number], quote) if content == "python" else ""
        elif not inner.mark.startswith(fence.mark) or inner.indent > deepest:
            continue
        elif inner.info:
            nested += 1
        elif nested:
            nested -= 1
        elif content == "prose" and len(fence.mark) == 3 and _opens_sample(lines, number):
            nested += 1
        else:
            return number
    return None


def unindented(lines: Sequence[str], fence: Fence) -> list[str]:
    """Remove the indentation that a fence in a list item gives its lines."""
    if any(line[: fence.indent].strip() for line in lines):
        return list(lines)
    return [line[fence.indent :] for line in lines]


def _open_quote(line: str, quote: str) -> str:
    """Return the triple quote that is still open after this line, if any."""
    position = 0
    while True:
        if quote:
            position = line.find(quote, position) + 3
            if position < 3:
                return quote
        token = _PYTHON_TOKEN.search(line, position)
        if token is None:
            return ""
        position, quote = token.end(), token[0] if token[0] in ('"""', "'''") else ""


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
