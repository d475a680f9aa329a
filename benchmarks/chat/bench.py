"""What the measurements of all fronts share."""

import queue
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.support.endpoint import ScriptedEndpoint

TOKENS = 200
KEYS = 100
PAGES = 50
TOKEN_INTERVAL_SECONDS = 0.02

Rows = Iterator[tuple[str, Sequence[float]]]
"""What was measured, and its times in milliseconds."""


@dataclass(frozen=True)
class Bench:
    folder: Path
    endpoint: ScriptedEndpoint
    pieces: queue.Queue[str | None]
    """The endpoint sends each at once. None ends the answer."""
    last_words: str
    """A word of the stored conversation's last answer."""

    def tokens(self, wait_for: Callable[[str], float]) -> list[float]:
        """Time each token. `wait_for` returns the `time.time()` at which it was on screen."""
        times = []
        for number in range(TOKENS + 1):
            word = f"word{number}x"
            sent = time.time()
            self.pieces.put(word + (" " if number % 12 else "\n\n"))
            times.append((wait_for(word) - sent) * 1000)
        return times[1:]  # The first waits for the request to be made.

    def keys(self, press: Callable[[int], float]) -> list[float]:
        """Time keys while tokens keep coming."""
        times = []
        for number in range(KEYS):
            self.pieces.put(f"more{number}" + (" " if number % 12 else "\n\n"))
            time.sleep(TOKEN_INTERVAL_SECONDS)
            times.append(press(number))
        self.pieces.put(None)
        return times


def timed(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - began) * 1000
