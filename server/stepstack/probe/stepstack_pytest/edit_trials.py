"""Tries many small edits in one pytest run, each in a fork whose functions get the new code.

What ran while the tests were collected does not see an edit, so a pass here is only a lead.
"""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
import tokenize
import types
import warnings
from collections.abc import Generator, Iterator
from typing import Any, Callable

import pytest

_PASSED = 100  # A fork that passes adds the number of calls to this exit status.
_WAIT_FACTOR = 5
_CLOSING_SECONDS = 2


class EditTrials:
    def __init__(
        self, job: dict[str, Any], identify: Callable[[str], str], write: Callable[..., None]
    ) -> None:
        self._job, self._identify, self._write = job, identify, write
        self._now = time.time
        self._functions: dict[str, list[types.FunctionType]] = {}
        self._calls = 0
        self._in_fork = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        items = {self._identify(item.nodeid): item for item in session.items}
        for each in gc.get_objects():
            if type(each) is types.FunctionType:
                self._functions.setdefault(each.__code__.co_filename, []).append(each)
        gc.freeze()  # The collector would otherwise touch, and so copy, every page in each fork.
        passing: list[dict[str, Any]] = []
        for number, edit in enumerate(self._job["edits"]):
            place = self._job["places"][edit["place"]]
            if len(passing) == self._job["most_passing"] or self._seconds_left() <= 0:
                break
            # Once one edit passes, the others only show whether it has rivals nearby.
            if passing and place["function"] != passing[0]["function"]:
                continue
            tests = [(items[test], limit) for test, limit in place["tests"] if test in items]
            if calls := self._in_a_fork(place, edit, tests):
                self._write("edit", number=number, calls=calls)
                passing.append(place)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        if self._in_fork and call.excinfo:
            os._exit(1)  # Describing the failure would take longer than the test.
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._in_fork and not report.passed:
            os._exit(1)

    def _seconds_left(self) -> float:
        return float(self._job["deadline"]) - _CLOSING_SECONDS - self._now()

    def _in_a_fork(self, place: dict[str, Any], edit: dict[str, Any], tests: list[Any]) -> int:
        """Return how often the tests called the edited function, or 0 unless they all pass."""
        if child := os.fork():
            return max(os.WEXITSTATUS(os.waitpid(child, 0)[1]) - _PASSED, 0)
        try:
            self._in_fork = True
            self._run(tests, self._edit(place, edit))
            os._exit(_PASSED + min(self._calls, _PASSED))
        finally:
            os._exit(1)

    def _edit(self, place: dict[str, Any], edit: dict[str, Any]) -> int:
        """Give the live functions their edited code. Return the first line of the innermost."""
        file = os.path.realpath(os.path.join(self._job["copy"], place["path"]))
        with tokenize.open(file) as stream:
            lines = stream.read().split("\n")
        lines[edit["first"] - 1 : edit["last"]] = edit["lines"]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = compile("\n".join(lines), file, "exec", dont_inherit=True)
        edited = {(code.co_name, code.co_firstlineno): code for code in _within(module)}
        starts = place["starts"]
        for name, functions in self._functions.items():
            if name.endswith(os.path.basename(file)) and os.path.realpath(name) == file:
                for function in functions:
                    key = function.__code__.co_name, function.__code__.co_firstlineno
                    if key in edited and key[1] in starts:
                        function.__code__ = edited[key]
        return next(id(code) for (_, line), code in edited.items() if line == max(starts))

    def _run(self, tests: list[Any], watched: int) -> None:
        def count(frame: types.FrameType, event: str, argument: object) -> None:
            self._calls += id(frame.f_code) == watched

        for ending in (signal.SIGVTALRM, signal.SIGALRM):
            signal.signal(ending, signal.SIG_DFL)
        sys.settrace(count)
        for (item, limit), following in zip(tests, [*(item for item, _ in tests[1:]), None]):
            signal.setitimer(signal.ITIMER_VIRTUAL, limit)
            signal.setitimer(signal.ITIMER_REAL, _WAIT_FACTOR * limit)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)


def _within(code: types.CodeType) -> Iterator[types.CodeType]:
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield each
            yield from _within(each)
