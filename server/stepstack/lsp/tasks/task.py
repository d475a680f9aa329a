"""Keeps track of background tasks: runs, checks and scripts."""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.core.events import Activity
from stepstack.core.runs import Question, RunReport
from stepstack.lsp.editor.folders import WorkspaceFolder

_KEPT = 50
_LONGEST_DELIVERY_SECONDS = 60
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class OpenQuestion:
    question: Question
    answer: Future[str | None] = field(default_factory=Future)


@dataclass(eq=False)
class Task:
    folder: WorkspaceFolder
    kind: Literal["run", "check", "script"]
    request: str
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    on_cancel: Callable[[], object] = lambda: None
    quiet: bool = False
    """The user did not ask for it, so only its diagnostics show."""
    in_chat: bool = False
    """The user follows it in a conversation, which shows its notices."""
    started: float = field(default_factory=time.time)
    token: CancelToken = field(default_factory=CancelToken)
    activity: Activity = field(default_factory=lambda: Activity(""))
    asking: OpenQuestion | None = None
    delivering: bool = False
    """Its edit may be in the editor already, and it has not gone on to other work."""
    report: RunReport | None = None
    """How it ended."""
    stored: RunReport | None = None
    """What the journal said of the run at that moment."""
    script: dict[str, Any] | None = None
    changed: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)

    @property
    def live(self) -> bool:
        return not self.finished.is_set()

    def cancel(self) -> None:
        self.token.cancel()
        self.on_cancel()


class TaskRegistry:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks: dict[str, Task] = {}

    def add(self, task: Task) -> None:
        with self._lock:
            self.require_idle(task.id)
            self._tasks.pop(task.id, None)
            self._tasks[task.id] = task
            for old in [each for each in self._tasks.values() if not each.live][:-_KEPT]:
                del self._tasks[old.id]

    def get(self, run: str) -> Task | None:
        return self._tasks.get(run)

    def newest_first(self) -> list[Task]:
        with self._lock:
            return list(reversed(self._tasks.values()))

    def live(self) -> list[Task]:
        return [task for task in self.newest_first() if task.live]

    def wait_for_deliveries(self) -> None:
        """Wait for tasks that the user takes to be over, because their edit is on the screen."""
        deadline = time.monotonic() + _LONGEST_DELIVERY_SECONDS
        for task in self.live():
            while task.delivering and task.live and time.monotonic() < deadline:
                task.finished.wait(_POLL_SECONDS)

    def require_idle(self, run: str) -> None:
        if (task := self.get(run)) and task.live:
            raise UsageError(f"Run {run} is still going. Wait for it, or cancel it first.")
