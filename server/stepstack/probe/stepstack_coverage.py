"""Runs coverage.py on the changed files, in every Python process that the tests start.

STEPSTACK_COVERAGE names a JSON file with the files to watch. Each process appends JSON lines to a
file of its own beside it. No coverage setting or data file of the project is used.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import atexit
import importlib.util
import json
import os
import re
import signal
import sys
from contextlib import suppress
from typing import Any

_TEST = "STEPSTACK_COVERAGE_TEST"
_WARNINGS = ["no-data-collected", "no-ctracer", "no-sysmon", "trace-changed", "already-imported"]
# Kept here, where a test that replaces them does not reach.
_open, _write, _close, _getpid, _dumps = os.open, os.write, os.close, os.getpid, json.dumps
_recorder: Recorder | None = None


class Recorder:
    def __init__(self, job_file: str) -> None:
        with open(job_file, encoding="utf-8") as file:
            self._job = json.load(file)
        self._folder = os.path.dirname(job_file)
        root = os.path.realpath(self._job["copy"])
        self._paths = {_canonical(os.path.join(root, path)): path for path in self._job["paths"]}
        self._test = os.environ.get(_TEST, "")
        self._coverage: Any = None
        self._data: Any = None
        self._tracer: object = None
        self._running = self._finishing = self._terminated = False

    def start(self) -> None:
        self._begin()
        coverage = _import_coverage(self._job["coverage"])
        if coverage is None:
            self._record("unavailable")
            return
        self._observe(coverage)
        if coverage.Coverage.current():
            self._record_sharing()  # Starting ours would pause the project's.
        else:
            self._measure(coverage)
        atexit.register(self._finish)
        self._finish_on_other_exits()

    def switch_to(self, test: str) -> None:
        """Count the lines from now on, also those of child processes, as this test's."""
        if self._coverage and self._job["by_test"]:
            self._coverage.get_data()
            self._test = os.environ[_TEST] = test

    def _begin(self) -> None:
        self._running = True
        self._log = os.path.join(self._folder, f"{_getpid()}-{os.urandom(4).hex()}.jsonl")
        self._record("start")

    def _measure(self, coverage: Any) -> None:
        names = {re.sub(r"[^\w.-]", "?", os.path.basename(path)) for path in self._paths}
        ours = coverage.Coverage(
            data_file=None, config_file=False, include=[f"*/{name}" for name in names]
        )
        ours.set_option("run:disable_warnings", _WARNINGS)
        # sys.monitoring is nearly free, but reports a line only the first time that it runs.
        if hasattr(sys, "monitoring"):
            with suppress(coverage.CoverageException):
                ours.set_option("run:core", "pytrace" if self._job["by_test"] else "sysmon")
        self._coverage = ours
        ours.start()
        self._data, self._tracer = ours.get_data(), sys.gettrace()

    def _observe(self, coverage: Any) -> None:
        """Copy the lines that any `Coverage` stores, since the project's own pauses ours."""
        data, start = coverage.CoverageData, coverage.Coverage.start

        def observed(add: Any, lines_of: Any) -> Any:
            def call(store: Any, by_file: Any) -> Any:
                for file, items in by_file.items():
                    if items and (path := self._paths.get(_canonical(file))):
                        own = store is self._data
                        test = self._test if own else ""
                        self._record("lines", path=path, lines=lines_of(items), own=own, test=test)
                return add(store, by_file)

            return call

        def started(instance: Any) -> Any:
            if instance is not self._coverage:
                self._record_sharing()
            return start(instance)

        data.add_lines = observed(data.add_lines, list)
        data.add_arcs = observed(data.add_arcs, lambda arcs: [n for a in arcs for n in a if n > 0])
        coverage.Coverage.start = started

    def _finish_on_other_exits(self) -> None:
        """Cover the ways in which multiprocessing ends its workers, which skip `atexit`."""
        usual_exit = os._exit

        def exit_now(status: int) -> None:
            try:
                self._finish()
            finally:
                usual_exit(status)

        def terminated(number: int, frame: object) -> None:
            if self._finishing:
                self._terminated = True
                return
            try:
                self._finish()
            finally:
                signal.signal(number, signal.SIG_DFL)
                os.kill(_getpid(), number)

        os._exit = exit_now  # type: ignore[assignment]
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._begin)
            if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
                signal.signal(signal.SIGTERM, terminated)

    def _finish(self) -> None:
        if not self._running:
            return
        self._running, self._finishing = False, True
        # A debugger may remove the trace function, and greenlets confuse it.
        lost = self._tracer is not None and (sys.gettrace() is None or "greenlet" in sys.modules)
        with suppress(Exception):  # Without the last record, the process counts as unmeasured.
            if self._coverage:
                self._coverage.get_data()
            self._record("end", lost=lost)
        self._finishing = False
        if self._terminated:  # The signal came while the lines were being saved.
            os.kill(_getpid(), signal.SIGTERM)

    def _record_sharing(self) -> None:
        self._record("shared", by_pytest="pytest_cov.plugin" in sys.modules)

    def _record(self, event: str, **fields: object) -> None:
        with suppress(OSError):
            log = _open(self._log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            _write(log, (_dumps({"event": event, **fields}) + "\n").encode())
            _close(log)


def _canonical(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _import_coverage(ours: str) -> Any:
    """Import the project's coverage.py, or else Stepstack's if this Python can run it."""
    theirs = importlib.util.find_spec("coverage")
    if theirs and theirs.origin:
        return importlib.import_module("coverage") if theirs.submodule_search_locations else None
    spec = importlib.util.spec_from_file_location("coverage", ours)
    if spec is None or spec.loader is None:
        return None
    module = sys.modules["coverage"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception:
        for name in [name for name in sys.modules if name.partition(".")[0] == "coverage"]:
            del sys.modules[name]
        return None
    return module


def install(job_file: str) -> None:
    global _recorder
    with suppress(Exception):  # The tests must run, whatever keeps them from being measured.
        _recorder = Recorder(job_file)
        _recorder.start()


def pytest_runtest_logstart(nodeid: str) -> None:
    if _recorder:
        _recorder.switch_to(nodeid)


def pytest_runtest_logfinish() -> None:
    if _recorder:
        _recorder.switch_to("")
