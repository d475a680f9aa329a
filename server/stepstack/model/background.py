"""Runs blocking work on a thread of its own, so that waiting for it can be cancelled."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from stepstack.core.cancel import POLL_SECONDS, CancelToken

T = TypeVar("T")


def start(work: Callable[[], T]) -> Future[T]:
    """Run `work` on a daemon thread, since an executor's threads would hold up the exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True, name="stepstack-model").start()
    return future


def wait(future: Future[T], cancel: CancelToken, tick: Callable[[], None] | None = None) -> T:
    """Return the future's result, calling `tick` while it waits. Raises Cancelled."""
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    while not done.wait(POLL_SECONDS):
        cancel.check()
        if tick:
            tick()
    cancel.check()
    return future.result()
