"""How often, and how soon, a failed request is sent again."""

import random
from collections import Counter

from stepstack.model.providers.failures import Failure, Kind

_ATTEMPTS: dict[Kind, int] = {"busy": 6, "dropped": 5, "silent": 3, "unreachable": 3}
_MOST_ATTEMPTS = 8
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 90


class Retries:
    """For one completion."""

    def __init__(self) -> None:
        self._failures = Counter[Kind]()

    @property
    def count(self) -> int:
        return self._failures.total()

    def pause_after(self, failure: Failure) -> float | None:
        """In seconds. None means give up."""
        self._failures[failure.kind] += 1
        times = self._failures[failure.kind]
        if times >= _ATTEMPTS.get(failure.kind, 1) or self.count >= _MOST_ATTEMPTS:
            return None
        if failure.retry_after is not None:
            return failure.retry_after if failure.retry_after <= _LONGEST_PAUSE else None
        return _FIRST_PAUSE * 2.0 ** (times - 1) * random.uniform(0.8, 1)
