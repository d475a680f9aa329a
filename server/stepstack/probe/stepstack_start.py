"""Imports new modules and starts new services, each in a process of its own.

The argument is JSON with `modules`, which are paths, and `services`, which are command lines with
PORT in them. For each that fails, one JSON line is printed with what it wrote to stderr.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from typing import Callable

_IMPORT_SECONDS = 3  # A script without a main guard may never end, which is no fault.
_START_SECONDS = 20
_IMPORT = (
    "import importlib, sys; name = sys.argv.pop(); sys.path += sys.argv[1:]; del sys.argv[1:]; "
    "importlib.import_module(name)"
)


def import_module(path: str) -> None:
    name = path[len("src/") if path.startswith("src/") else 0 : -len(".py")].replace("/", ".")
    arguments = ["-c", _IMPORT, "src", os.path.dirname(path), name.replace(".__init__", "")]
    status, errors = _run(arguments, _IMPORT_SECONDS, lambda: False)
    if status:
        print(json.dumps({"path": path, "is_service": False, "errors": errors}))


def start_service(command: list[str]) -> None:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    has_listened = False

    def listens() -> bool:
        nonlocal has_listened
        try:
            socket.create_connection(("localhost", port), timeout=1).close()
        except OSError:
            return False
        has_listened = True
        return True

    _, errors = _run([word.replace("PORT", str(port)) for word in command], _START_SECONDS, listens)
    if not has_listened:
        print(json.dumps({"path": command[0], "is_service": True, "errors": errors}))


def _run(arguments: list[str], seconds: float, is_up: Callable[[], bool]) -> tuple[int | None, str]:
    """Run Python until it ends, is up or is out of time. Return any exit status, and its stderr."""
    deadline, nothing = time.monotonic() + seconds, subprocess.DEVNULL
    with tempfile.TemporaryFile() as errors:
        command = [sys.executable, *arguments]
        with subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=errors) as process:
            while process.poll() is None and time.monotonic() < deadline and not is_up():
                time.sleep(0.02)
            status = process.poll()
            process.kill()
        errors.seek(max(errors.seek(0, os.SEEK_END) - 3000, 0))
        return status, errors.read().decode(errors="replace")


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    for module in job["modules"]:
        import_module(module)
    for service in job["services"]:
        start_service(service)
