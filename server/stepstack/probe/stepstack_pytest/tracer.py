"""Records which of the project's lines each test runs, with no help from coverage.py."""

from __future__ import annotations

import itertools
import os
import sys
import time
import types
from collections.abc import Generator
from typing import Any, Callable

import pytest

from .failures import ProjectFiles

_MOST_EVENTS = 300_000  # A test that runs longer is left to finish untraced, unless one hangs.
_CLOSING_SHARE = 0.25


class EndlessLoop(BaseException):
    """Not an Exception, so that the code under test does not swallow it."""


class Tracer:
    def __init__(
        self, job: dict[str, Any], identify: Callable[[str], str], write: Callable[..., None]
    ) -> None:
        self._failing, self._expects_a_hang = set(job["trace"]), job["expects_a_hang"]
        self._identify, self._write = identify, write
        self._files = ProjectFiles(os.path.realpath(job["copy"]))
        self._now = time.time
        self._stop_at = job["deadline"] - (job["deadline"] - self._now()) * _CLOSING_SHARE
        self._lines: dict[tuple[str, int], int] = {}
        self._events = 0

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        """Time may run out, so failures go first, then one case of each other test in turn."""
        yield
        failing = [item for item in items if self._identify(item.nodeid) in self._failing]
        near = {item.nodeid.partition("::")[0] for item in failing}
        families: dict[str, list[Any]] = {}
        for item in sorted(items, key=lambda item: item.nodeid.partition("::")[0] not in near):
            if self._identify(item.nodeid) not in self._failing:
                families.setdefault(item.nodeid.partition("[")[0], []).append(item)
        turns = itertools.zip_longest(*families.values())
        items[:] = failing + [item for turn in turns for item in turn if item is not None]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._lines, self._events, began = {}, 0, self._now()
        yield
        lines: dict[str, list[tuple[int, int]]] = {}
        for (filename, line), moment in self._lines.items():
            lines.setdefault(self._files.path(filename) or "", []).append((line, moment))
        test, seconds = self._identify(item.nodeid), self._now() - began
        self._write("trace", id=test, lines=lines, events=self._events, seconds=seconds)
        if self._now() > self._stop_at:
            item.session.shouldstop = "enough is traced"

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        previous = sys.gettrace()
        sys.settrace(self._on_call)
        yield
        sys.settrace(previous)

    pytest_runtest_setup = pytest_runtest_call

    def _on_call(self, frame: types.FrameType, event: str, argument: object) -> Any:
        return self._on_line if self._files.path(frame.f_code.co_filename) else None

    def _on_line(self, frame: types.FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self._events += 1
            self._lines[frame.f_code.co_filename, frame.f_lineno] = self._events
            if self._events > _MOST_EVENTS:
                sys.settrace(None)
                if self._expects_a_hang:
                    raise EndlessLoop
        return self._on_line
