"""Records which changed statements run, in every Python process that the tests start.

A changed file is compiled with a mark before each changed statement, so all other code runs at
full speed. If the file runs without its marks, as a script or through another tool's import hook,
coverage.py takes over.

STEPSTACK_COVERAGE names a JSON file with the lines to watch. Each process appends JSON lines to a
file of its own beside it. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import builtins
import json
import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_TEST = "STEPSTACK_COVERAGE_TEST"
_TABLE = "_stepstack_lines"
# Kept here, where a test that replaces them does not reach.
_open, _write, _close, _getpid, _dumps = os.open, os.write, os.close, os.getpid, json.dumps
_recorder: Recorder | None = None


class Recorder(dict):  # type: ignore[type-arg]
    """A mark looks up its file and line in this table, which records the first time."""

    def __init__(self, job_file: str) -> None:
        with open(job_file, encoding="utf-8") as file:
            self.job = json.load(file)
        self.test = os.environ.get(_TEST, "")
        self._log = os.path.join(os.path.dirname(job_file), os.urandom(6).hex())
        root = os.path.realpath(self.job["copy"])
        self._paths = {_canonical(os.path.join(root, path)): path for path in self.job["lines"]}
        self._names = tuple({os.path.basename(file) for file in self._paths})
        self._marked: list[CodeType] = []
        self._tracer: Any = None

    def __missing__(self, mark: str) -> None:
        path, _, line = mark.rpartition(":")
        self.record("lines", path=path, lines=[int(line)], own=True, test=self.test)
        self[mark] = None  # Only now, since recording can fail at the recursion limit.

    def start(self) -> None:
        setattr(builtins, _TABLE, self)
        self._mark_imports()
        sys.addaudithook(self._notice_unmarked)
        self.record("start")
        loaded = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
        for path in {*self.job["traced"], *map(self.path_of, filter(None, loaded))} - {""}:
            self._trace(path)

    def switch_to(self, test: str) -> None:
        """Count the lines from now on, also those of child processes, as this test's."""
        if self.job["by_test"]:
            if self._tracer:
                self._tracer.save()
            self.clear()
            self.test = os.environ[_TEST] = test

    def path_of(self, file: str) -> str:
        """Return the project path of a watched file, or else the empty string."""
        is_near = os.path.normcase(file).endswith(self._names)
        return self._paths.get(_canonical(file), "") if is_near else ""

    def record(self, event: str, **fields: object) -> None:
        with suppress(OSError):
            log = _open(f"{self._log}-{_getpid()}.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            _write(log, (_dumps({"event": event, **fields}) + "\n").encode())
            _close(log)

    def _mark_imports(self) -> None:
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if type(loader) is SourceFileLoader and (path := self.path_of(loader.path)):
                with suppress(Exception):  # The usual way reports the file's own errors.
                    from stepstack_marks import compile_with_marks

                    # This is never cached as bytecode, where a later run would find the marks.
                    marks = {line: f"{path}:{line}" for line in self.job["lines"][path]}
                    source = loader.get_data(loader.path)
                    code: CodeType = compile_with_marks(source, loader.path, _TABLE, marks)
                    self._marked.append(code)
                    return code
            return usual(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]

    def _notice_unmarked(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            path = self.path_of(getattr(arguments[0], "co_filename", ""))
            if path and not any(code is arguments[0] for code in self._marked):
                self._trace(path)

    def _trace(self, path: str) -> None:
        self.record("unmarked", path=path)
        if self._tracer is None:
            with suppress(Exception):  # Without its last record, the process counts as unmeasured.
                self.record("tracing")
                from stepstack_coverage import Tracer

                self._tracer = Tracer(self)
                self._tracer.start()


def _canonical(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def install(job_file: str) -> None:
    global _recorder
    with suppress(Exception):  # The tests must run, whatever keeps them from being measured.
        _recorder = Recorder(job_file)
        _recorder.start()


def pytest_runtest_logstart(nodeid: str) -> None:
    if _recorder is not None:
        _recorder.switch_to(nodeid)


def pytest_runtest_logfinish() -> None:
    if _recorder is not None:
        _recorder.switch_to("")
