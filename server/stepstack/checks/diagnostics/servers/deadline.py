"""How long to wait for a language server."""

import threading
import time
from dataclasses import dataclass

from stepstack.core.cancel import CancelToken


@dataclass(frozen=True)
class Deadline:
    seconds: float
    cancel: CancelToken
    started: float

    @staticmethod
    def after(seconds: float, cancel: CancelToken) -> "Deadline":
        return Deadline(seconds, cancel, time.monotonic())

    @property
    def left(self) -> float:
        return min(self.started + self.seconds - time.monotonic(), threading.TIMEOUT_MAX)
