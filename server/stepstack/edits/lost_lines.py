"""Finds the old lines of which a new text keeps no trace: neither moved nor reworded."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stepstack.core.diff import hunks

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_CLOSER = re.compile(r"(?:\W++|end\w{0,8}\b|fi\b|done\b|esac\b)*+|(?:</[\w:.-]++>)++")


@dataclass(frozen=True)
class Replacement:
    """One run of changed lines."""

    old: range
    new: range
    lost: list[int]
    """The old lines that are gone."""

    @property
    def shortfall(self) -> int:
        """How many of the lost lines have no new line in their place."""
        return max(min(len(self.lost), len(self.old) - len(self.new)), 0)


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def has_content(line: str) -> bool:
    """Check that a line is more than punctuation or the end of a block, which any text has."""
    return not _CLOSER.fullmatch(line.strip())


def replacements(
    old: Sequence[str], new: Sequence[str], key: Callable[[str], str] = str.strip
) -> list[Replacement]:
    """Compare the lines by `key`. A line survives if it moved, or if half of its words stayed."""
    old_keys, new_keys = list(map(key, old)), list(map(key, new))
    changed = hunks(old_keys, new_keys)
    arrived = Counter(new_keys[n] for _, added in changed for n in added)
    left = {old_keys[n] for removed, _ in changed for n in removed}
    found = []
    for removed, added in changed:
        pool = Counter(word for n in added if new_keys[n] not in left for word in words_in(new[n]))
        lost = []
        for number in removed:
            if arrived[old_keys[number]] > 0:
                arrived[old_keys[number]] -= 1
            elif not _take_words(old[number], pool):
                lost.append(number)
        found.append(Replacement(removed, added, lost))
    return found


def _take_words(line: str, pool: Counter[str]) -> bool:
    """Remove the line's words from the pool, if it has at least half of them."""
    words = Counter(words_in(line))
    shared = words & pool
    if 2 * shared.total() < words.total():
        return False
    pool.subtract(shared)
    return True
