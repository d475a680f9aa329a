"""Finds which of the tests that the old code cannot load run a changed line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from stepstack.checks.discovery.runners import Runner
from stepstack.checks.evidence.changed_code import ChangedCode
from stepstack.checks.evidence.line_counts import lines_run
from stepstack.checks.evidence.measuring_executor import MeasuringExecutor
from stepstack.checks.evidence.meters import meters_for
from stepstack.checks.evidence.python_meter import PythonMeter
from stepstack.checks.tests.execution import TestRunOptions
from stepstack.checks.tests.suite_run import SuiteRun, TestSelection, file_of
from stepstack.core.cancel import CancelToken
from stepstack.core.evidence import SourceLine
from stepstack.workspace.snapshot import Snapshot

MOST_MEASURED_ALONE = 5
"""Runners other than pytest need a run of its own to tell which lines one test runs."""
_NAME_OPTIONS = {
    "jest": "--testNamePattern",
    "vitest": "--testNamePattern",
    "node --test": "--test-name-pattern",
    "mocha": "--grep",
}
_NO_TEST = "StepstackRunsNoTest"


@dataclass(frozen=True)
class ReachSearch:
    runner: Runner
    tree: Snapshot
    code: ChangedCode
    new: SuiteRun
    """The run on which the verdict rests."""
    executor: MeasuringExecutor
    cancel: CancelToken

    def among(self, tests: set[str]) -> dict[str, bool]:
        """Return the tests that run a changed line, each with whether it passed as it did so."""
        if tests and self.runner.kind == "pytest":
            return self._together(tests)
        if tests and {step.tool for step in self.runner.steps} & {*_NAME_OPTIONS, "go test"}:
            return self._one_by_one(sorted(tests)[:MOST_MEASURED_ALONE])
        return {}

    def _together(self, tests: set[str]) -> dict[str, bool]:
        python = {p: lines for p, lines in self.code.statements.items() if p.endswith(".py")}
        if not python:
            return {}
        shared = any(each.under_pytest_cov for each in self.new.coverage)
        meter = PythonMeter(python, by_test=True, without_pytest_cov=shared)
        options = TestRunOptions(TestSelection.of(tests), self.new)
        run = self.executor.measure(self.tree, self.runner, options, [meter], self.cancel)
        by_test = {test: files for each in run.coverage for test, files in each.by_test.items()}
        ids = {test for test, files in by_test.items() if lines_run(self.code, files)}
        passed = run.having("passed")
        return {test: test in passed for test in tests if not ids.isdisjoint(_endings(test))}

    def _one_by_one(self, tests: list[str]) -> dict[str, bool]:
        reaching = {}
        _, on_loading = self._alone(tests, _NO_TEST)
        for test in tests if on_loading is not None else ():
            name = test.partition("::")[2] or test.removeprefix(self.runner.folder)
            run, lines = self._alone([test], name)
            if (lines or set()) - (on_loading or set()):
                reaching[test] = test in run.having("passed")
        return reaching

    def _alone(self, near: list[str], name: str) -> tuple[SuiteRun, set[SourceLine] | None]:
        """Run the test of this name, and return the changed lines that ran, if that is known."""
        pattern = re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name)
        arguments = {tool: [f"{option}=^{pattern}$"] for tool, option in _NAME_OPTIONS.items()}
        selection = TestSelection(frozenset(map(file_of, near)), frozenset({f"::{name}"}))
        options = TestRunOptions(selection, self.new, arguments=arguments)
        meters = meters_for(self.runner, self.tree, self.code.statements)
        run = self.executor.measure(self.tree, self.runner, options, meters, self.cancel)
        reports = [each.files for each in run.coverage if each.files]
        if not reports:
            return run, None
        return run, {line for files in reports for line in lines_run(self.code, files)}


def _endings(test: str) -> Iterable[str]:
    """Yield the ids that pytest may give the test, which count from its own root folder."""
    path, separator, names = test.partition("::")
    parts = path.split("/")
    return ("/".join(parts[start:]) + separator + names for start in range(len(parts)))
