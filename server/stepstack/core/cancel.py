"""One signal that stops a model call, a child process or a wait, from any thread."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stepstack.core.errors import Cancelled

POLL_SECONDS = 0.2
"""Windows delivers Ctrl-C only between waits, so no single wait is longer than this."""


class CancelToken:
    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.RLock()
        self._callbacks: list[Callable[[], object]] = []

    @property
    def cancelled(self) -> bool:
        return self._event.is_set()

    def cancel(self) -> None:
        with self._lock:
            self._event.set()
            callbacks, self._callbacks = self._callbacks, []
        for callback in callbacks:
            callback()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self.wait(threading.Event(), seconds)

    def wait(self, event: threading.Event, seconds: float | None = None) -> bool:
        """Wait for `event`, and return False if the time runs out first.

        A cancel sets the event, to end the wait at once, and raises Cancelled.
        """
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        with self.on_cancel(event.set):
            while not event.is_set() and (left := deadline - time.monotonic()) > 0:
                event.wait(min(left, POLL_SECONDS))
        self.check()
        return event.is_set()

    @contextmanager
    def on_cancel(self, callback: Callable[[], object]) -> Iterator[None]:
        """Calls `callback`, which must be quick, if a cancel comes while the block runs."""
        with self._lock:
            self.check()
            self._callbacks.append(callback)
        try:
            yield
        finally:
            with self._lock:
                if callback in self._callbacks:
                    self._callbacks.remove(callback)
