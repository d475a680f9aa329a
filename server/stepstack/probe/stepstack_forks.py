"""Imports pytest once, and then runs it in a new fork for each request. For Linux only.

A request is a JSON line on stdin, with more arguments and variables. The answer is a JSON line
with the exit status. An empty line ends this process.

It has loaded nothing of the project, so each fork begins as a new
pytest would. It ends as soon as a run leaves something behind that the next one could find.
"""

from __future__ import annotations

import atexit
import ctypes
import gc
import importlib
import json
import os
import runpy
import sys
import threading
from contextlib import suppress
from typing import Any

_SET_CHILD_SUBREAPER = 36


def serve() -> dict[str, Any] | None:
    """Answer requests. Return one of them in each fork, and None when there are to be no more."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    _import_pytest()
    if not _can_fork():
        return None
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    gc.freeze()  # The collector would otherwise touch, and so copy, every page in each fork.
    temporary = _temporary_files()
    while line := sys.stdin.readline().strip():
        child = os.fork()
        if child == 0:
            answers.close()
            request: dict[str, Any] = json.loads(line)
            return request
        while (ended := os.wait())[0] != child:
            pass
        status = os.waitstatus_to_exitcode(ended[1])
        is_clean = not _has_children() and _temporary_files() <= temporary
        answer = {"status": status if status >= 0 else 128 - status, "clean": is_clean}
        print(json.dumps(answer), file=answers, flush=True)
        if not is_clean:
            break
    return None


def _import_pytest() -> None:
    importlib.import_module("pytest")
    plugins = getattr(sys.modules["_pytest.config"], "default_plugins", ())
    for name in (*(f"_pytest.{plugin}" for plugin in plugins), "unittest"):
        with suppress(ImportError):
            importlib.import_module(name)


def _can_fork() -> bool:
    """Return False if there are threads, or modules of the project, whose code is to change."""
    with open(os.environ["STEPSTACK_JOB"], encoding="utf-8") as file:
        copy = os.path.join(os.path.realpath(json.load(file)["copy"]), "")
    files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
    folders = {os.path.dirname(file) for file in files if "site-packages" not in file} - {""}
    return len(os.listdir("/proc/self/task")) == 1 and not any(
        os.path.join(os.path.realpath(folder), "").startswith(copy) for folder in folders
    )


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _temporary_files() -> set[str]:
    """Return what is in the temporary folders, but for pytest's own, which each run numbers."""
    found = set()
    for folder in {"/tmp", "/var/tmp", "/dev/shm", os.environ.get("TMPDIR", "/tmp")}:
        with suppress(OSError):
            names = (name for name in os.listdir(folder) if not name.startswith("pytest-of-"))
            found |= {os.path.join(folder, name) for name in names}
    return found


def run_pytest(request: dict[str, Any]) -> None:
    nothing = os.open(os.devnull, os.O_RDONLY)
    output = os.open(request["output"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for source, target in ((nothing, 0), (output, 1), (output, 2)):
        os.dup2(source, target)
    os.environ.update(request["env"])
    os.chdir(os.environ["PWD"])  # The folder may have been made anew.
    importlib.invalidate_caches()
    if "STEPSTACK_COVERAGE" in os.environ:
        importlib.import_module("stepstack_lines").install(os.environ["STEPSTACK_COVERAGE"])
    sys.argv += request["arguments"]
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if not isinstance(ending.code, int) or threading.active_count() > 1:
            raise
        # Taking every module apart would cost as much as a short run.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code)


if __name__ == "__main__":
    run_pytest(serve() or os._exit(0))
