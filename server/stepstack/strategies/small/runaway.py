"""Notices a reply that has begun to repeat itself, which a small model never stops doing."""

import re
from collections import Counter

_LINE_REPEATS = 12
_PASSAGE_REPEATS = 3
_NUMBERED_REPEATS = 25
"""Tests and tables may well differ only in their numbers, so these get more room."""
_LEAST_CHARACTERS = 400
_WATCHED_CHARACTERS = 6000
_END_CHARACTERS = 30


def is_runaway(text: str) -> bool:
    """Whether the reply ends in one line or passage over and over, perhaps with other numbers."""
    end = text[-_WATCHED_CHARACTERS:]
    lines = [line for line in end.splitlines()[-4 * _LINE_REPEATS :] if len(line.strip()) > 20]
    return (
        max(Counter(lines).values(), default=0) >= _LINE_REPEATS
        or _ends_in_repeats(end, _PASSAGE_REPEATS)
        or _ends_in_repeats(re.sub(r"\d+", "0", end), _NUMBERED_REPEATS)
    )


def _ends_in_repeats(text: str, repeats: int) -> bool:
    last = text[-_END_CHARACTERS:]
    earlier = len(text) - len(last)
    while (earlier := text.rfind(last, 0, earlier + len(last) - 1)) >= 0 and last:
        period = len(text) - len(last) - earlier
        length = max(period * repeats, _LEAST_CHARACTERS)
        if length > len(text):
            break
        if text[-length:-period] == text[period - length :]:
            return True
    return False
