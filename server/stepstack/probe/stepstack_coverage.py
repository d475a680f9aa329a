"""Runs coverage.py on the changed files, in a process in which one of them runs without marks.

No coverage setting or data file of the project is used. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import _thread
import atexit
import importlib.util
import os
import re
import signal
import sys
from contextlib import suppress
from typing import Any

_WARNINGS = ["no-data-collected", "no-ctracer", "no-sysmon", "trace-changed", "already-imported"]
_getpid = os.getpid  # Kept here, where a test that replaces it does not reach.


class Tracer:
    def __init__(self, recorder: Any) -> None:
        self._recorder, self._job, self._record = recorder, recorder.job, recorder.record
        self._coverage: Any = None
        self._data: Any = None
        self._tracer: object = None
        self._missed_threads = _thread._count() > 0
        self._running = True
        self._finishing = self._terminated = False

    def start(self) -> None:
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

    def save(self) -> None:
        """Record the lines that have run since the last call."""
        if self._coverage:
            self._coverage.get_data()

    def _begin_in_child(self) -> None:
        self._running = True
        self._record("tracing")

    def _measure(self, coverage: Any) -> None:
        names = {re.sub(r"[^\w.-]", "?", os.path.basename(path)) for path in self._job["lines"]}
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
                    if items and (path := self._recorder.path_of(file)):
                        own = store is self._data
                        test = self._recorder.test if own else ""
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
            os.register_at_fork(after_in_child=self._begin_in_child)
            if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
                signal.signal(signal.SIGTERM, terminated)

    def _finish(self) -> None:
        if not self._running:
            return
        self._running, self._finishing = False, True
        # A debugger may remove the trace function, greenlets confuse it, and older threads lack it.
        lost = sys.gettrace() is None or "greenlet" in sys.modules or self._missed_threads
        with suppress(Exception):  # Without the last record, the process counts as unmeasured.
            self.save()
            self._record("traced", lost=lost and self._tracer is not None)
        self._finishing = False
        if self._terminated:  # The signal came while the lines were being saved.
            os.kill(_getpid(), signal.SIGTERM)

    def _record_sharing(self) -> None:
        self._record("shared", by_pytest="pytest_cov.plugin" in sys.modules)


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
