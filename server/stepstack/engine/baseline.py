"""Starts the baseline's checks so that they do not hold up the run's first request."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from stepstack.core.errors import StepstackError

_SENDING_SECONDS = 0.1


@contextmanager
def once_sent(start: Callable[[], None] | None) -> Iterator[None]:
    """Call `start` while the block waits for the model, or else when the block has ended."""
    if start is None:
        yield
        return
    started = threading.Event()

    def start_now() -> None:
        with suppress(StepstackError):  # It is raised below, on the run's own thread.
            start()
            started.set()

    timer = threading.Timer(_SENDING_SECONDS, start_now)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
    if not started.is_set():
        start()
