"""Finds the tags that models put around their reasoning."""

import re
from collections.abc import Sequence

from stepstack.core.messages import REASONING_TAGS
from stepstack.syntax.statements import bare_lines

_NAMES = "|".join(REASONING_TAGS)
OPENING = re.compile(
    rf"(?<!`)(?:<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis)",
    re.IGNORECASE,
)
CLOSING = re.compile(
    rf"(?<!`)(?:</(?:{_NAMES})>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|channel\|>final<\|message\|>)(?!`(?!``))",
    re.IGNORECASE,
)


def end_of(opening: str, lines: Sequence[str], start: int) -> tuple[int, int] | None:
    """Return the line and column after the matching closing tag, if there is one."""
    for number in range(start, len(lines)):
        for closing in CLOSING.finditer(lines[number]):
            if opening[1] == "|" or closing[0].replace("/", "").lower() == opening:
                return number, closing.end()
    return None


def ends_among(lines: Sequence[str], start: int, stop: int) -> int | None:
    """Return the line of a closing tag inside a fence that reasoning left open."""
    for number in range(start, stop):
        if OPENING.search(lines[number]):
            return None
        if CLOSING.fullmatch(lines[number].rstrip()):
            with_any_string_closed = "\n".join([*lines[start:number], '"""', "'''"])
            in_string = number > start and bare_lines(with_any_string_closed)[-3].endswith("\\")
            return None if in_string else number
    return None
