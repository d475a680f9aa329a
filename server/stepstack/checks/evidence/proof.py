"""Finds one runner's tests that fail on the old code and pass on the new."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from stepstack.checks.check_protocol import CheckRequest
from stepstack.checks.evidence.changed_code import ChangedCode, is_document
from stepstack.checks.evidence.line_counts import lines_run
from stepstack.checks.evidence.measuring_executor import MeasuringExecutor
from stepstack.checks.evidence.meters import meters_for
from stepstack.checks.evidence.old_code import is_edited, old_code_with_new_tests
from stepstack.checks.evidence.python_meter import PythonMeter
from stepstack.checks.tests.affected import is_named_after
from stepstack.checks.tests.execution import TestRunOptions
from stepstack.checks.tests.goals import meets
from stepstack.checks.tests.suite_check import SuiteCheck
from stepstack.checks.tests.suite_run import SuiteRun, TestSelection, file_of, is_within
from stepstack.checks.tests.weakening import edited_doctests
from stepstack.core.cancel import CancelToken
from stepstack.core.evidence import SourceLine
from stepstack.syntax.test_files import is_python_test, is_test_file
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
_TEST_MODULE = re.compile(r"[._](test|spec)\.([cm]?[jt]sx?|go)$")


@dataclass
class Proof:
    fixed: set[str] = field(default_factory=set)
    pass_before: set[str] = field(default_factory=set)
    not_loaded: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Prover:
    suite: SuiteCheck
    new: SuiteRun
    """The run on which the verdict rests."""
    tree: Snapshot
    code: ChangedCode
    request: CheckRequest
    executor: MeasuringExecutor
    cancel: CancelToken

    def prove(self) -> Proof:
        """Return the proof. It rests on two failures on the old code and two passes on the new."""
        old_tree = old_code_with_new_tests(self.tree, self.request.reference)
        passing, baseline = self._passing(), self._baseline()
        known = {self.request.renaming.test(test) for test in baseline.tests} | baseline.tests
        if old_tree.digest == self.tree.digest or not passing:
            return Proof(pass_before=passing - known)
        before, wanted = self._on_old_code(old_tree, baseline, passing)
        proof = Proof(pass_before=(passing & before.having("passed")) - known)
        failed = wanted & _failed(before)
        unloaded = {
            test
            for test in wanted - before.tests
            if _could_not_load(test, before)
            and (test not in known - baseline.failures.keys() or is_edited(test, self.tree))
        }
        # The tree that ran last goes first, which exposes a test that fails every other time.
        if before is baseline:
            passed, reaching = self._on_new_code_again(failed, unloaded)
            steady = self._failing_again(old_tree, failed & passed)
        else:
            steady = self._failing_again(old_tree, failed)
            passed, reaching = self._on_new_code_again(steady, unloaded)
        proof.fixed = passed & (steady | reaching)
        proof.flaky = (failed | reaching) - proof.fixed
        proof.not_loaded = unloaded - reaching
        return proof

    def _passing(self) -> set[str]:
        """Return the passing tests, without doctests whose expected output was edited."""
        passing = self.new.having("passed")
        sources = {file for file in map(file_of, passing) if not is_test_file(file)}
        code = {file for file in sources if not is_document(file)}
        edited = edited_doctests(self.request.reference, self.tree, code)
        return {test for test in passing if file_of(test) not in edited}

    def _baseline(self) -> SuiteRun:
        """Return the baseline's run. If it was cut short, finish the tests nearest the change."""
        runner, results = self.suite.old_runner, self.suite.cache.of(self.tree.base)
        if runner is None:
            return SuiteRun()
        known = results.all_tests(runner, self.cancel)
        if not known.pending:
            return known
        changed = self.tree.overlay
        importers = self.suite.imports.importers(self.tree, changed, self.cancel)
        files = {file_of(test) for test in known.pending}
        near = {file for file in files if any(is_named_after(file, path) for path in changed)}
        near |= next((found & files for found in importers if found & files), set())
        goals = self.request.goals
        wanted = {t for t in known.pending if file_of(t) in near or any(meets(t, g) for g in goals)}
        return results.including(runner, wanted & self.new.tests, self.new, self.cancel)

    def _on_old_code(
        self, old_tree: Snapshot, baseline: SuiteRun, passing: set[str]
    ) -> tuple[SuiteRun, set[str]]:
        """Return results on the old code, and the tests that may have changed their result."""
        repaired = {t for t in passing if t in _failed(baseline) or _could_not_load(t, baseline)}
        edited = [p for p in old_tree.overlay if p in old_tree.paths and not is_document(p)]
        is_documented = any(file_of(test) in old_tree.overlay for test in passing)
        if not edited and not is_documented:
            return baseline, repaired
        selection = None
        if all(is_python_test(path) or _TEST_MODULE.search(path) for path in edited):
            files = {*old_tree.overlay, *map(file_of, repaired)}
            # A test that failed at baseline may be in a file that only pytest can select.
            selection = (
                TestSelection(frozenset(files)) if self.new.selectable or not repaired else None
            )
        options = TestRunOptions(selection, self.new)
        return self.suite.cache.of(old_tree).run(self.suite.runner, options, self.cancel), passing

    def _failing_again(self, old_tree: Snapshot, tests: set[str]) -> set[str]:
        return tests & _failed(self._run(old_tree, tests)) if tests else set()

    def _on_new_code_again(self, steady: set[str], unloaded: set[str]) -> tuple[set[str], set[str]]:
        """Return the tests that pass again, and those of `unloaded` that run a changed line."""
        python = [path for path in self.code.statements if path.endswith(".py")]
        if unloaded and python and self.suite.runner.kind == "pytest":
            shared = any(each.under_pytest_cov for each in self.new.coverage)
            meter = PythonMeter(python, by_test=True, without_pytest_cov=shared)
            options = TestRunOptions(TestSelection.of(steady | unloaded), self.new)
            run = self.executor.measure(self.tree, self.suite.runner, options, [meter], self.cancel)
            by_test = {t: files for each in run.coverage for t, files in each.by_test.items()}
            ids = {test for test, files in by_test.items() if lines_run(self.code, files)}
            return run.having("passed"), {t for t in unloaded if not ids.isdisjoint(_endings(t))}
        passed = self._run(self.tree, steady).having("passed") & steady if steady else set()
        reaching = set()
        tools = {step.tool for step in self.suite.runner.steps}
        if unloaded and tools & {*_NAME_OPTIONS, "go test"}:
            chosen = sorted(unloaded)[:MOST_MEASURED_ALONE]
            _, on_loading = self._alone(chosen, _NO_TEST)
            for test in chosen if on_loading is not None else ():
                run, lines = self._alone([test], self._name(test))
                if (lines or set()) - (on_loading or set()):
                    reaching.add(test)
                    passed |= {test} & run.having("passed")
        return passed, reaching

    def _alone(self, near: list[str], name: str) -> tuple[SuiteRun, set[SourceLine] | None]:
        """Run the test of this name, and return the changed lines that ran, if that is known."""
        runner, pattern = self.suite.runner, re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name)
        arguments = {tool: [f"{option}=^{pattern}$"] for tool, option in _NAME_OPTIONS.items()}
        selection = TestSelection(frozenset(map(file_of, near)), frozenset({f"::{name}"}))
        options = TestRunOptions(selection, self.new, arguments=arguments)
        meters = meters_for(runner, self.tree, list(self.code.statements))
        run = self.executor.measure(self.tree, runner, options, meters, self.cancel)
        reports = [each.files for each in run.coverage if each.files]
        return run, {
            n for files in reports for n in lines_run(self.code, files)
        } if reports else None

    def _name(self, test: str) -> str:
        return test.partition("::")[2] or test.removeprefix(self.suite.runner.folder)

    def _run(self, tree: Snapshot, tests: set[str]) -> SuiteRun:
        options = TestRunOptions(TestSelection.of(tests), self.new)
        return self.executor.run(tree, self.suite.runner, options, self.cancel)


def _failed(run: SuiteRun) -> set[str]:
    """Return the tests that ran and failed, or hung."""
    hung = {run.stopped.test} if run.stopped else set()
    return {test for test in run.failures if not run.results[test].uncollected} | hung


def _could_not_load(test: str, run: SuiteRun) -> bool:
    if test in run.results:
        return False
    # The ids of Node's runner name no file, so any file that failed to load may have held it.
    return any(
        is_within(test, name) or name.endswith("conftest.py") or "::" not in test
        for name in run.failures
        if run.results[name].uncollected
    )


def _endings(test: str) -> Iterable[str]:
    """Yield the ids that pytest may give the test, which count from its own root folder."""
    path, separator, names = test.partition("::")
    parts = path.split("/")
    return ("/".join(parts[start:]) + separator + names for start in range(len(parts)))
