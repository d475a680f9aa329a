"""Stops a test that spins, hoards memory or blocks, and keeps where it was."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
import time
from typing import Any

_TICK = 0.2
_REARM_AFTER = 0.5  # Arming starts a thread, which costs as much as a small test.
_BLOCKED_FACTOR = 3  # Waiting gets longer than computing, since a busy machine stretches it.


class Runaway(BaseException):
    """Not an Exception, so that the code under test does not swallow it."""


def peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


class Guard:
    def __init__(self, job: dict[str, Any]) -> None:
        self._stall: float | None = job["stall"]
        self._memory: int | None = job["memory"]
        self._now = time.time  # Kept here, where clock-freezing libraries do not look.
        self._started = self._now()
        self._deadline: float = job["deadline"]
        self._stacks = open(job["stacks"], "a", encoding="utf-8")  # noqa: SIM115
        self._spent = self._armed = 0.0
        self._retired = False
        if sys.platform != "win32":
            # A forked child would wait at exit for a timer thread that it does not have.
            os.register_at_fork(before=faulthandler.cancel_dump_traceback_later)
            most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
            self._memory = min(self._memory or most, most)
            # This clock counts computing only, and leaves SIGALRM to the project.
            signal.signal(signal.SIGVTALRM, self._tick)
            signal.setitimer(signal.ITIMER_VIRTUAL, _TICK, _TICK)

    def elapsed(self) -> float:
        return self._now() - self._started

    def arm(self) -> None:
        """Starts the allowance afresh."""
        self._spent, now = 0.0, self._now()
        if self._retired or now - self._armed < _REARM_AFTER:
            return
        self._armed = now
        left = max(self._deadline - now, 0.01)
        wait = min(left, self._stall * _BLOCKED_FACTOR) if self._stall else left
        faulthandler.dump_traceback_later(wait, file=self._stacks, exit=True)

    def retire(self) -> None:
        self._retired = True
        faulthandler.cancel_dump_traceback_later()
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def close(self) -> None:
        self.retire()
        self._stacks.close()

    def _tick(self, *_: object) -> None:
        self._spent += _TICK
        if self._memory and peak_memory() > self._memory:
            self._memory = peak_memory() * 5 // 4
            raise Runaway("memory")
        if self._stall and self._spent > self._stall:
            self._spent = 0.0
            raise Runaway("time")
