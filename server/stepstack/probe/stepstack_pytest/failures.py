"""An exception as plain data: its frames in the project, and the values that mattered."""

from __future__ import annotations

import ast
import itertools
import linecache
import os
import re
import reprlib
import sys
import textwrap
import traceback
import types
from typing import Any

_WRAPPERS = ("CollectError", "ConftestImportFailure")
_LONGEST_VALUE = 160
_MOST_FRAMES = 12

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80
_brief.maxlist = _brief.maxtuple = _brief.maxset = _brief.maxdict = 8
_brief.maxlevel = 3


class ProjectFiles:
    def __init__(self, root: str) -> None:
        self._root = os.path.join(root, "")
        self._paths: dict[str, str | None] = {}

    def path(self, filename: str) -> str | None:
        """Return the path in the project, or None for code that is not the project's."""
        if filename not in self._paths:
            real = os.path.realpath(filename)
            inside = real.startswith(self._root) and "site-packages" not in real
            relative = real[len(self._root) :].replace(os.sep, "/")
            self._paths[filename] = relative if inside and os.path.isfile(real) else None
        return self._paths[filename]


class Describer:
    def __init__(self, root: str, offline: bool) -> None:
        self._path = ProjectFiles(root).path
        self._bound: set[int] = set()
        self._called: tuple[str, int] | None = None
        if offline:
            sys.addaudithook(self._watch_sockets)
        self.comparison: tuple[str, object, object] | None = None
        """The operator and operands of the comparison that failed last."""

    def describe(self, error: BaseException) -> dict[str, Any]:
        try:
            return self._describe(_unwrapped(error))
        except Exception:  # The project's objects may fail in any way when looked at.
            return {"type": type(error).__name__, "message": "", "frames": []}

    def _watch_sockets(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Keep the ports that the tests use, since Python's errors do not name them."""
        if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
            address = arguments[1]
            if len(address) > 1 and isinstance(address[1], int):
                if event == "socket.bind":
                    self._bound.add(address[1])
                else:
                    self._called = address[0], address[1]

    def _describe(self, error: BaseException) -> dict[str, Any]:
        stack = list(traceback.walk_tb(error.__traceback__))
        failure: dict[str, Any] = {
            "type": type(error).__name__,
            "message": str(error)[:2000],
            "frames": self._frames(stack),
            "causes": [f"{type(cause).__name__}: {str(cause)[:200]}" for cause in _causes(error)],
        }
        if self._called and any(
            isinstance(e, ConnectionRefusedError) for e in (error, *_causes(error))
        ):
            failure["address"] = f"{self._called[0]}:{self._called[1]}"
            failure["own_server"] = self._called[1] in self._bound
        if isinstance(error, ModuleNotFoundError):
            failure["missing"] = error.name
        elif isinstance(error, SyntaxError) and self._path(error.filename or ""):
            failure["message"] = error.msg
            place = {"path": self._path(error.filename or ""), "line": error.lineno or 0}
            failure["frames"].append({**place, "source": (error.text or "").strip()})
        elif isinstance(error, AssertionError):
            compared = _unittest_comparison(stack) or self.comparison
            if compared:
                failure["compared"] = [compared[0], *_contrast(compared[1], compared[2])]
        elif hasattr(error, "example") and hasattr(error, "test"):
            failure.update(self._doctest(error))
        elif failure["type"] == "FixtureLookupError":
            failure["message"] = f"fixture {getattr(error, 'argname', '')!r} not found"
        return failure

    def _doctest(self, error: Any) -> dict[str, Any]:
        example, test = error.example, error.test
        line = (test.lineno or 0) + example.lineno + 1
        source = ">>> " + example.source.strip()
        frame = {"path": self._path(test.filename or "") or "", "line": line, "source": source}
        if hasattr(error, "exc_info"):
            raised = self.describe(error.exc_info[1])
            return {**raised, "frames": [frame, *raised["frames"]]}
        got, want = _around_difference(error.got.strip(), example.want.strip())
        compared = ["==", got or "nothing", want or "nothing"]
        return {"type": "AssertionError", "message": "", "frames": [frame], "compared": compared}

    def _frames(self, stack: list[tuple[types.FrameType, int]]) -> list[dict[str, Any]]:
        places: dict[tuple[str, int], types.FrameType] = {}
        for frame, line in stack:
            path = self._path(frame.f_code.co_filename)
            if path and line:
                places.pop((path, line), None)  # A recursion is told once, at its deepest.
                places[path, line] = frame
        kept = list(places.items())
        del kept[2 : 2 - _MOST_FRAMES]
        frames = []
        for (path, line), frame in kept:
            source = _statement(frame.f_code.co_filename, line)
            frames.append(
                {
                    "path": path,
                    "line": line,
                    "function": frame.f_code.co_name,
                    "source": source,
                    "values": _values(source, frame),
                }
            )
        return frames


def _unwrapped(error: BaseException) -> BaseException:
    if type(error).__name__ in _WRAPPERS:
        return error.__cause__ or error.__context__ or error
    if type(error).__name__ in ("MultipleDoctestFailures", "ExceptionGroup", "BaseExceptionGroup"):
        members = getattr(error, "failures", None) or getattr(error, "exceptions", [error])
        return members[0] if members[0] is error else _unwrapped(members[0])
    return error


def _causes(error: BaseException) -> list[BaseException]:
    causes: list[BaseException] = []
    cause = error.__cause__ or error.__context__
    while cause is not None and len(causes) < 5:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    return causes


def _statement(filename: str, line: int) -> str:
    """Return the whole statement, or a block's heading. A `with` keeps its body."""
    lines = [linecache.getline(filename, line + offset) for offset in range(8)]
    for count in range(1, len(lines) + 1):
        text = textwrap.dedent("".join(lines[:count])).strip()
        for ending in ("",) if text.startswith("with ") else ("", " pass"):
            try:
                ast.parse(text + ending)
            except (SyntaxError, ValueError):
                continue
            return re.sub(r"(?<=[(\[{])\n\s*|,?\n\s*(?=[)\]}])", "", text).replace("\n", " ")
    return lines[0].strip()


def _values(source: str, frame: types.FrameType) -> dict[str, str]:
    """Return the local variables, and their plain attributes, that the statement names."""
    if frame.f_locals is frame.f_globals:
        return {}
    values = {}
    code = re.sub(r"""(["'])(?:\\.|(?!\1).)*\1""", "", source)
    for name, attribute in re.findall(r"(?<![\w.])([A-Za-z_]\w*)(?:\.(\w+))?", code):
        if name not in frame.f_locals:
            continue
        value = frame.f_locals[name]
        if attribute in getattr(value, "__dict__", ()):
            name, value = f"{name}.{attribute}", vars(value)[attribute]
        text = "<callable>" if callable(value) else _brief.repr(value)
        if not text.startswith("<"):
            values[name] = text[:_LONGEST_VALUE]
    return values


def _unittest_comparison(
    stack: list[tuple[types.FrameType, int]],
) -> tuple[str, object, object] | None:
    for frame, _ in stack:
        if "__unittest" in frame.f_globals and frame.f_code.co_name == "assertEqual":
            return "==", frame.f_locals["first"], frame.f_locals["second"]
    return None


def _contrast(left: object, right: object) -> tuple[str, str]:
    """Return both values, cut down to where they differ."""
    texts = repr(left), repr(right)
    long = max(map(len, texts)) > _LONGEST_VALUE
    if long and isinstance(left, dict) and isinstance(right, dict):
        differing = (
            key
            for key in {**left, **right}
            if key not in left or key not in right or left[key] != right[key]
        )
        keys = list(itertools.islice(differing, 5))
        first, second = (
            repr({key: side[key] for key in keys if key in side})[:-1] + ", ...}"
            for side in (left, right)
        )
        texts = first, second
    return _around_difference(*texts)


def _around_difference(left: str, right: str) -> tuple[str, str]:
    start = 0
    if max(len(left), len(right)) > _LONGEST_VALUE:
        alike = sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, left, right)))
        start = max(alike - _LONGEST_VALUE // 3, 0)
    end = start + _LONGEST_VALUE
    first, second = (
        ("..." if start else "") + text[start:end] + ("..." if len(text) > end else "")
        for text in (left, right)
    )
    return first, second
