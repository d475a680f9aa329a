"""Runs the tests of a proof: in either copy, and for pytest in forks of one process."""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from stepstack.checks.evidence.measuring_executor import MeasuringExecutor
from stepstack.checks.tests.execution import Executor, Launch
from stepstack.core.cancel import CancelToken
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.process import KEPT_BYTES, Result
from stepstack.sandbox.sandbox import CopyName
from stepstack.workspace.snapshot import Snapshot

_OF_ONE_RUN = ("STEPSTACK_JOB", "STEPSTACK_COVERAGE")
_KILLED = 137


class ForkingExecutor(MeasuringExecutor):
    """The lock of its copy also keeps two threads from using the forking process at once."""

    def __init__(self, parent: Executor, copy: CopyName) -> None:
        super().__init__(parent.settings, parent.sandbox)
        self.without_pytest = parent.without_pytest
        self._copy: CopyName = copy
        self._can_fork = sys.platform == "linux"
        self._forks: _Forks | None = None

    def checkout(self, tree: Snapshot, cancel: CancelToken) -> AbstractContextManager[Copy]:
        return self.sandbox.checkout(tree, cancel, name=self._copy)

    def launch(self, copy: Copy, launch: Launch, timeout: float, cancel: CancelToken) -> Result:
        if self._can_fork and launch.command[1:3] == ("-m", "pytest"):
            if not (self._forks and self._forks.can_run(copy, launch)):
                self.close()
                self._forks = _Forks(copy, launch)
            if result := self._forks.run(copy, launch, timeout, cancel):
                return result
            self._can_fork = False
        return super().launch(copy, launch, timeout, cancel)

    def close(self) -> None:
        if self._forks:
            self._forks.finish()


class _Forks:
    """Talks to `probe/stepstack_forks.py`."""

    def __init__(self, copy: Copy, launch: Launch) -> None:
        self._launch, self._surroundings = _without_own_variables(launch), copy.surroundings
        command = (launch.command[0], "-m", "stepstack_forks", *launch.command[3:])
        env = {**self._launch.env, "STEPSTACK_JOB": launch.env["STEPSTACK_JOB"]}
        self._process = copy.start(command, env, launch.folder, launch.programs)
        self._is_running = True

    def can_run(self, copy: Copy, launch: Launch) -> bool:
        """Return whether the launch differs from the first only by more arguments."""
        start = launch.command[: len(self._launch.command)]
        is_same = replace(_without_own_variables(launch), command=start) == self._launch
        return self._is_running and is_same and copy.surroundings == self._surroundings

    def run(self, copy: Copy, launch: Launch, timeout: float, cancel: CancelToken) -> Result | None:
        """Run pytest. Return None if it could not be forked, in which case nothing ran."""
        started, answer = time.monotonic(), dict[str, int]()
        with tempfile.TemporaryDirectory(dir=copy.scratch) as folder:
            output = Path(folder, "output")
            arguments: Sequence[str] = launch.command[len(self._launch.command) :]
            env = {name: launch.env[name] for name in _OF_ONE_RUN if name in launch.env}
            request = {"arguments": arguments, "env": env, "output": str(output)}
            answered = threading.Event()
            threading.Thread(
                target=self._ask, args=(request, answer, answered), daemon=True
            ).start()
            try:
                timed_out = not cancel.wait(answered, timeout)
            finally:
                if not answer.get("clean"):
                    self._stop()
            if not output.exists():
                return None
            with output.open("rb") as stream:
                stream.seek(max(output.stat().st_size - KEPT_BYTES, 0))
                text = stream.read().decode(errors="replace")
        return Result(answer.get("status", _KILLED), text, timed_out, time.monotonic() - started)

    def finish(self) -> None:
        """Let the idle process end by itself. If it were killed, its forks' time would be lost."""
        if self._is_running:
            with suppress(OSError):
                self._process.stdin.write(b"\n")
                self._process.stdout.read()
        self._stop()

    def _stop(self) -> None:
        if self._is_running:
            self._is_running = False
            self._process.stop()

    def _ask(self, request: object, answer: dict[str, int], answered: threading.Event) -> None:
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            # A `.pth` file may print while Python starts.
            lines = (line for line in self._process.stdout if line.startswith(b'{"status"'))
            answer.update(json.loads(next(lines, b"{}")))
        answered.set()


def _without_own_variables(launch: Launch) -> Launch:
    return replace(launch, env={k: v for k, v in launch.env.items() if k not in _OF_ONE_RUN})
