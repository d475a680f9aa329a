"""Tracks how many tokens a model really takes, and detects a prompt that was cut."""

import re
from dataclasses import dataclass

from stepstack.core.diff import shared_prefix
from stepstack.core.settings import DEFAULT_CONTEXT_TOKENS
from stepstack.core.tokens import estimate_tokens

SMALLEST = 2048


@dataclass
class Window:
    configured: int | None
    told: int | None = None
    learnt: int | None = None
    """From an overflow or a cut prompt."""
    listed: int | None = None
    """From the catalogue of hosted models, which may be out of date."""

    @property
    def known(self) -> int | None:
        sure = (self.configured, self.told, self.learnt)
        return min(filter(None, sure), default=self.listed)

    @property
    def tokens(self) -> int:
        return self.known or DEFAULT_CONTEXT_TOKENS

    def shrink(self, stated: int | None, needed: int) -> bool:
        """Shrink the window after `needed` tokens did not fit. Return False if it cannot."""
        before = self.tokens
        if stated and stated < before:
            self.learnt = stated
        else:
            self.learnt = min(before, max(SMALLEST, min(before, needed) * 2 // 3))
        return self.tokens < before


def was_cut(prompt: str, counted: int, previous: str) -> bool:
    """Check whether a server that counted so few tokens must have dropped part of the prompt.

    A false alarm shrinks the window for the rest of the run, so each doubt favours the server.
    """
    if counted < 500:
        return False  # Smaller than any window: a cache hit, or a made-up figure.
    # Servers cut to their window or to half of it, and windows are round numbers.
    if counted % 512 <= 8 or counted % 512 >= 504:
        return counted < _tokens_at_least(prompt) * 1.2
    fresh = prompt[shared_prefix(prompt, previous) :]
    counts_words = abs(counted - len(prompt.split())) < counted // 10
    return counted > 1000 and counted < _tokens_at_least(fresh) and not counts_words


def _tokens_at_least(text: str) -> int:
    # Tokenizers differ most on other scripts and on runs of one character, so neither counts.
    core = re.sub(r"(.)\1{2,}", r"\1", text.encode("ascii", "ignore").decode(), flags=re.DOTALL)
    return min(estimate_tokens(core) // 2, len(core) // 5)
