"""Writes what unittest does as the JSON lines of the pytest reporter. Django's tests run on it."""

from __future__ import annotations

import json
import os
import re
import sys
import unittest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .stepstack_pytest.failures import Describer, ProjectFiles
else:  # In the user's Python, this folder is on the path and is no package.
    from stepstack_pytest.failures import Describer, ProjectFiles

_STATUS = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
}


class UnittestReporter:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job = job
        root = os.path.realpath(job["copy"])
        self._describer, self._path = Describer(root, job["offline"]), ProjectFiles(root).path
        self._result: object = None

    def observe(self, result: object, method: str, arguments: tuple[Any, ...]) -> None:
        if method == "startTestRun" and self._result is None:
            self._result = result
            # A run that one of the tests starts must not report as this one.
            os.environ.pop("STEPSTACK_UNITTEST", None)
            self._write("session")
        if result is not self._result:
            return
        if method == "stopTestRun":
            self._result = None
            self._write("finish", status=0, memory=0)
        elif method == "startTest":
            self._write("start", id=self._id(arguments[0]), after=0)
        elif method in _STATUS and not (method == "addSubTest" and arguments[-1] is None):
            self._report(_STATUS[method], method, *arguments)

    def _report(self, status: str, method: str, test: Any, *rest: Any) -> None:
        fields: dict[str, Any] = {"id": self._id(test), "status": status}
        if method == "addSkip":
            if hasattr(test, "test_case"):
                return  # One skipped subtest says nothing of its test.
            fields["reason"] = str(rest[0])
        elif status == "failed":
            error = rest[-1][1] if rest else AssertionError("It was expected to fail, and passed.")
            fields["failure"] = self._failure(error)
        if method == "addSubTest":
            fields["subtest"] = str(rest[0])[len(str(test)) :].strip()
        is_whole = type(test).__name__ in ("_FailedTest", "_ErrorHolder") and status == "failed"
        self._write("uncollected" if is_whole else "result", **fields)

    def _failure(self, error: BaseException) -> dict[str, Any]:
        text = str(error)
        if not text.startswith("Failed to import test module"):
            return self._describer.describe(error)
        # The loader keeps only the text of such an error.
        kind, _, message = text.strip().rpartition("\n")[2].partition(": ")
        places = re.findall(r'File "(.+)", line (\d+).*\n(.*)', text)
        frames = [
            {"path": self._path(file), "line": int(line), "source": source.strip()}
            for file, line, source in places
            if self._path(file)
        ]
        missing = re.match(r"No module named '([\w.]+)'", message)
        return {
            "type": kind,
            "message": message,
            "frames": frames,
            "missing": missing and missing[1],
        }

    def _id(self, test: Any) -> str:
        if type(test).__name__ == "_FailedTest":
            name = test._testMethodName.replace(".", os.sep)
            files = (self._path(name + ending) for ending in (".py", os.sep + "__init__.py"))
            return next(filter(None, files), test._testMethodName)
        dotted = re.sub(r"^\w+ \((.*)\)$", r"\1", test.id()).split(".")
        for length in range(len(dotted), 0, -1):
            file = getattr(sys.modules.get(".".join(dotted[:length])), "__file__", None)
            if file and self._path(file):
                return "::".join([self._path(file) or "", *dotted[length:]])
        return ".".join(dotted)

    def _write(self, event: str, **fields: object) -> None:
        with _open(self._job["report"], "a", encoding="utf-8") as log:
            log.write(_dumps({"event": event, **fields}) + "\n")


# Kept here, where a test that replaces them does not reach.
_open, _dumps = open, json.dumps


def install(job_file: str) -> None:
    with open(job_file, encoding="utf-8") as file:
        reporter = UnittestReporter(json.load(file))

    def observed(method: str) -> Any:
        usual = getattr(unittest.TextTestResult, method)

        def call(result: object, *arguments: Any, **named: Any) -> Any:
            reporter.observe(result, method, (*arguments, *named.values()))
            return usual(result, *arguments, **named)

        return call

    for method in ("startTestRun", "stopTestRun", "startTest", *_STATUS):
        setattr(unittest.TextTestResult, method, observed(method))
