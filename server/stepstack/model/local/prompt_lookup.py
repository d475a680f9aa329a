"""Guesses the next tokens from earlier text, since an edit mostly copies what the prompt shows.

Checking several tokens costs a processor little more than writing one. The model still chooses
every token, so a wrong guess costs time and never changes the reply.
"""

from collections.abc import Sequence

_CONTEXTS = (6, 3)
_SHORTEST = 3
_LONGEST = 15


class PromptLookup:
    def __init__(self, prompt: Sequence[int]) -> None:
        self._tokens: list[int] = []
        self._after: dict[tuple[int, ...], int] = {}
        self._length = _SHORTEST
        for token in prompt:
            self.add(token)

    def add(self, token: int) -> None:
        for size in _CONTEXTS:
            self._after[tuple(self._tokens[-size:])] = len(self._tokens)
        self._tokens.append(token)

    def guess(self) -> list[int]:
        """Return what followed the latest tokens the last time that they appeared."""
        for size in _CONTEXTS:
            if at := self._after.get(tuple(self._tokens[-size:])):
                return self._tokens[at : at + self._length]
        return []

    def adjust_length(self, *, all_right: bool) -> None:
        """Guess further after a guess that was right, and less far after a wrong one."""
        self._length = min(self._length + 4, _LONGEST) if all_right else _SHORTEST
