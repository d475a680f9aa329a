"""Measures Python, with the marks or the coverage.py that the probe uses in each process."""

import importlib.util
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from stepstack.checks.evidence.changed_code import Statements
from stepstack.checks.evidence.line_coverage import (
    FileCoverage,
    LineCoverage,
    MeterOptions,
    MeterPaths,
)
from stepstack.checks.tests.pytest_report import read_events
from stepstack.syntax.test_files import is_test_file


@dataclass(frozen=True)
class PythonMeter:
    files: Statements
    by_test: bool = False
    without_pytest_cov: bool = False
    is_passive = True

    def prepare(self, paths: MeterPaths) -> MeterOptions:
        ours = importlib.util.find_spec("coverage")
        job = {
            "copy": str(paths.inside),
            "lines": {
                path: [line for telling in statements.values() for line in telling]
                for path, statements in self.files.items()
            },
            # pytest compiles these itself, so they cannot have marks.
            "traced": [path for path in self.files if is_test_file(path)],
            "coverage": ours and ours.origin,
            "by_test": self.by_test,
        }
        (paths.output / "job.json").write_text(json.dumps(job), "utf-8")
        arguments = ["-p", "stepstack_lines"] if self.by_test else []
        arguments += ["--no-cov"] if self.without_pytest_cov else []
        env = {"STEPSTACK_COVERAGE": str(paths.output / "job.json")}
        return MeterOptions({"pytest": arguments}, env)

    def read(self, paths: MeterPaths) -> LineCoverage:
        events = defaultdict[str, list[dict[str, Any]]](list)
        for log in paths.output.glob("*.jsonl"):
            for event in read_events(log):
                events[event["event"]].append(event)
        tests = defaultdict[str, list[dict[str, Any]]](list)
        for event in events["lines"]:
            tests[event["test"]].append(event)
        seen_by_theirs = {event["path"] for event in events["lines"] if not event["own"]}
        unmarked = {event["path"] for event in events["unmarked"]}
        displaced = bool(events["shared"] and unmarked - seen_by_theirs)
        gap = ""
        if not events["start"]:
            gap = "The test command starts no Python that Stepstack can measure."
        elif events["unavailable"]:
            gap = "Stepstack's coverage.py cannot run in this Python. Install `coverage` there."
        elif len(events["traced"]) < len(events["tracing"]):
            gap = "A process of the tests ended before it could report its lines."
        elif displaced:
            gap = "The project's own coverage run leaves a changed file out."
        elif any(event["lost"] for event in events["traced"]):
            gap = "Greenlets, threads or a trace function of the tests hide lines from coverage.py."
        return LineCoverage(
            self._files(events["lines"]),
            gap,
            {test: self._files(found) for test, found in tests.items() if test},
            under_pytest_cov=any(event["by_pytest"] for event in events["shared"]),
        )

    def _files(self, events: Iterable[dict[str, Any]]) -> dict[str, FileCoverage]:
        ran = {path: set[int]() for path in self.files}
        for event in events:
            ran[event["path"]].update(event["lines"])
        return {path: FileCoverage(frozenset(lines)) for path, lines in ran.items()}
