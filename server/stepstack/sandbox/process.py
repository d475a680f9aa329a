"""Runs a child process with no stdin, a deadline and capped output, and ends its descendants."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError

KEPT_BYTES = 1_000_000
"""Of each end of the output."""

_SUPERVISE = (sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")))
_GRACE_SECONDS = 1.5
_OUTPUT_SECONDS = 0.05
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


@dataclass(frozen=True)
class Result:
    status: int
    """As in a shell: 127 for a missing program, 128 + N after signal N."""
    output: str
    timed_out: bool
    seconds: float


class _Output:
    def __init__(self) -> None:
        self._head, self._tail, self._total = bytearray(), bytearray(), 0
        self._taken = 0
        self._lock = threading.Lock()

    def read_from(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(65536):
                with self._lock:
                    self._total += len(chunk)
                    room = KEPT_BYTES - len(self._head)
                    self._head += chunk[:room]
                    self._tail += chunk[room:]
                    del self._tail[:-KEPT_BYTES]

    def take_new(self) -> bytes:
        """Return what has come since the last call, as far as it is still kept."""
        with self._lock:
            start, self._taken = self._taken, self._total
            in_tail = min(self._total - start, len(self._tail))
            return bytes(self._head[start:] + self._tail[len(self._tail) - in_tail :])

    def text(self) -> str:
        dropped = self._total - len(self._head) - len(self._tail)
        gap = f"\n[{dropped:,} bytes of output left out]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace").replace("\r\n", "\n")


def run_process(
    command: Sequence[str] | str,
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    cancel: CancelToken,
    on_output: Callable[[bytes], None] | None = None,
) -> Result:
    """Run a command to its end. A string goes to the shell.

    While it runs, `on_output` is called on this thread with each new part of its output.
    """
    cancel.check()
    started = time.monotonic()
    supervisor = _start(["--shell", command] if isinstance(command, str) else command, cwd, env)
    assert supervisor.stdin
    assert supervisor.stdout
    output, wake = _Output(), threading.Event()

    def await_exit() -> None:
        supervisor.wait()
        wake.set()

    reader = threading.Thread(target=output.read_from, args=(supervisor.stdout,), daemon=True)
    waiter = threading.Thread(target=await_exit, daemon=True)
    try:
        reader.start()
        waiter.start()
        deadline = time.monotonic() + timeout
        while on_output and time.monotonic() < deadline and not cancel.wait(wake, _OUTPUT_SECONDS):
            if new := output.take_new():
                on_output(new)
        timed_out = not cancel.wait(wake, deadline - time.monotonic())
    finally:
        with suppress(OSError):
            supervisor.stdin.close()  # This tells the supervisor to end everything.
        waiter.join(_GRACE_SECONDS)
        supervisor.kill()
    cancel.check()
    reader.join(_GRACE_SECONDS)
    return Result(supervisor.wait(), output.text(), timed_out, time.monotonic() - started)


def run_own_tool(command: Sequence[str], *, cwd: Path, timeout: float) -> None:
    """Run a quick program of ours that starts no other, so needs no supervisor.

    Raises OSError, also if it takes too long.
    """
    try:
        subprocess.run(
            command,
            cwd=cwd,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            creationflags=_NO_WINDOW,
        )
    except subprocess.TimeoutExpired as error:
        raise TimeoutError(str(error)) from None


class ServerProcess:
    """A command that runs until it is stopped, and is talked to over its stdin and stdout."""

    def __init__(self, command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        self._supervisor = _start(["--relay", *command], cwd, env, stderr=subprocess.PIPE)
        assert self._supervisor.stdin
        assert self._supervisor.stdout
        self.stdin, self.stdout = self._supervisor.stdin, self._supervisor.stdout
        self._errors = _Output()
        self._reader = threading.Thread(
            target=self._errors.read_from, args=(self._supervisor.stderr,), daemon=True
        )
        self._reader.start()

    def stop(self) -> str:
        """End the command and its descendants, and return what they wrote to stderr."""
        with suppress(OSError):
            self.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._supervisor.wait(_GRACE_SECONDS)
        self._supervisor.kill()
        self._supervisor.wait()
        self._reader.join(_GRACE_SECONDS)
        return self._errors.text()


def supervised_server(command: Sequence[str]) -> list[str]:
    """Return a command that runs this one until its stdin closes, and then ends its descendants."""
    return [*_SUPERVISE, "--relay-with-grace", *command]


def _start(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], stderr: int = subprocess.STDOUT
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            [*_SUPERVISE, *command],
            cwd=cwd,
            env=env,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=os.name != "nt",
            creationflags=_NO_WINDOW,
        )
    except (OSError, ValueError) as error:
        raise SetupError(
            f"Could not start `{' '.join(command)[:200]}`: {error}. Check the command."
        ) from error
