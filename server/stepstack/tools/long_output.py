"""Shortens a long result to its head and tail, and says how to read the rest."""

import re

from stepstack.core.tokens import estimate_tokens

_NAME = re.compile(r"output:(\d{1,9})")
_CHARACTERS_A_TOKEN = 3
LONGEST_LINE = 2000


def shortened(text: str, tokens: int, number: int) -> str:
    """Return the result of the step's call `number`, in about `tokens` at most."""
    if len(text) <= tokens * 5 and estimate_tokens(text) <= tokens:
        return text
    text = with_short_lines(text)
    keep = min(len(text), tokens * _CHARACTERS_A_TOKEN)
    while keep > 100 and estimate_tokens(text[: keep // 2] + text[-keep // 2 :]) > tokens - 60:
        keep = keep * 4 // 5
    head, tail = text[: keep // 2], text[-keep // 2 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    first, last = head.count("\n") + 2, text.count("\n") - tail.count("\n")
    gap = f"Lines {first} to {last} are left out" if first <= last else "The middle is left out"
    return f'{head}\n[{gap}. See them with read(path="output:{number}", start, end).]\n{tail}'


def with_short_lines(text: str) -> str:
    """Break long lines, so that every part of the text can be read by its line number."""
    return "\n".join(
        line[at : at + LONGEST_LINE]
        for line in text.split("\n")
        for at in range(0, len(line) or 1, LONGEST_LINE)
    )


def output_number(path: str) -> int | None:
    """Return the call that a path such as `output:3` names, or None for an ordinary path."""
    found = _NAME.fullmatch(path.strip())
    return int(found[1]) if found else None
