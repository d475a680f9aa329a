"""Finds one runner's tests that fail on the old code and pass on the new."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from stepstack.checks.check_protocol import CheckRequest
from stepstack.checks.evidence.changed_code import ChangedCode, is_document
from stepstack.checks.evidence.old_code import is_edited, old_code_with_new_tests
from stepstack.checks.evidence.proof_runs import ProofRuns
from stepstack.checks.evidence.reach import ReachSearch
from stepstack.checks.tests.affected import is_named_after
from stepstack.checks.tests.execution import TestRunOptions
from stepstack.checks.tests.goals import meets
from stepstack.checks.tests.old_tests import restorations
from stepstack.checks.tests.suite_check import SuiteCheck
from stepstack.checks.tests.suite_run import SuiteRun, TestSelection, file_of, is_within
from stepstack.checks.tests.weakening import edited_doctests
from stepstack.core.cancel import CancelToken
from stepstack.syntax.test_files import is_python_test, is_test_file
from stepstack.workspace.snapshot import Snapshot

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
    tree: Snapshot
    request: CheckRequest
    runs: ProofRuns
    cancel: CancelToken

    def run_ahead(self) -> None:
        """Start the runs that `prove` will ask for if the new tests and the goals pass."""
        runner = self.suite.old_runner
        baseline = runner and self.suite.cache.of(self.tree.base).finished(runner)
        if not (baseline and self.runs.can_run_ahead(self.tree)) or baseline.stopped:
            return
        old_tree, goals = self._old_tree, self.request.goals
        failing = {test for test in baseline.failures if not any(meets(test, g) for g in goals)}
        passing = baseline.tests - failing

        def work(cancel: CancelToken) -> None:
            prover = replace(self, cancel=cancel)
            before = prover._on_old_code(baseline, passing, baseline)
            steady = prover._failing_again(_failed(before) - failing, baseline)
            if self.runs.place == "beside":
                prover._passing_again(steady, baseline)

        if old_tree.digest != self.tree.digest and (self._edited or passing & _failed(baseline)):
            self.runs.run_ahead(work, self.cancel)

    def prove(self, new: SuiteRun, code: ChangedCode) -> Proof:
        """Return the proof, given the run on which the verdict rests.

        It rests on two failures on the old code and two passes on the new.
        """
        passing, baseline = self._passing(new), self._baseline(new)
        known = {self.request.renaming.test(test) for test in baseline.tests} | baseline.tests
        if self._old_tree.digest == self.tree.digest or not passing:
            return Proof(pass_before=passing - known)
        before = self._on_old_code(baseline, passing, new)
        proof = Proof(pass_before=(passing & before.having("passed")) - known)
        failed = passing & _failed(before)
        unloaded = {
            test
            for test in passing - before.tests
            if _could_not_load(test, before, self._edited)
            and (test not in known - baseline.failures.keys() or is_edited(test, self.tree))
        }
        # What a copy ran last goes first, which exposes a test that fails every other time.
        if before is baseline or self.runs.place == "split":
            passed = self._passing_again(failed, new)
            steady = self._failing_again(failed if self.runs.place == "split" else passed, new)
        else:
            steady = self._failing_again(failed, new)
            passed = self._passing_again(steady, new)
        search = ReachSearch(
            self.suite.runner, self.tree, code, new, self.runs.on_new_code, self.cancel
        )
        reaching = search.among(unloaded)
        proof.fixed = (passed & steady) | {test for test, passes in reaching.items() if passes}
        proof.flaky = (failed | reaching.keys()) - proof.fixed
        proof.not_loaded = unloaded - reaching.keys()
        return proof

    @cached_property
    def _old_tree(self) -> Snapshot:
        return old_code_with_new_tests(self.tree, self.request.reference)

    @cached_property
    def _edited(self) -> list[str]:
        """Return the files in which the old code with the new tests differs from the baseline."""
        old_tree = self._old_tree
        return [p for p in old_tree.overlay if p in old_tree.paths and not is_document(p)]

    def _passing(self, new: SuiteRun) -> set[str]:
        """Return the passing tests, without doctests whose expected output was edited."""
        passing = new.having("passed")
        sources = {file for file in map(file_of, passing) if not is_test_file(file)}
        code = {file for file in sources if not is_document(file)}
        edited = edited_doctests(self.request.reference, self.tree, code)
        return {test for test in passing if file_of(test) not in edited}

    def _baseline(self, new: SuiteRun) -> SuiteRun:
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
        return results.including(runner, wanted & new.tests, new, self.cancel)

    def _on_old_code(self, baseline: SuiteRun, passing: set[str], like: SuiteRun) -> SuiteRun:
        """Return results on the old code, for the tests that may have changed their result."""
        old_tree, failed = self._old_tree, _failed(baseline)
        repaired = {t for t in passing if t in failed or _could_not_load(t, baseline, [])}
        is_documented = any(file_of(test) in old_tree.overlay for test in passing)
        selection = None
        if not self._edited and not is_documented:
            # One copy must run the old code twice in a row, or the new.
            if self.runs.place != "beside" or not repaired:
                return baseline
            selection = TestSelection.of(repaired)
        elif all(is_python_test(path) or _TEST_MODULE.search(path) for path in self._edited):
            files = {*old_tree.overlay, *map(file_of, repaired)}
            # A test that failed at baseline may be in a file that only pytest can select.
            if like.selectable or not repaired:
                selection = TestSelection(frozenset(files), without=self._unchanged(baseline))
        return self.runs.first_on_old(old_tree, TestRunOptions(selection, like), self.cancel)

    def _unchanged(self, baseline: SuiteRun) -> frozenset[str]:
        """Return the tests that passed on the old code, if the change only adds others to them."""
        reference = self.request.reference
        if not baseline.selectable or reference.overlay or restorations(reference, self.tree):
            return frozenset()
        return frozenset(t for t in baseline.having("passed") if is_python_test(file_of(t)))

    def _failing_again(self, tests: set[str], like: SuiteRun) -> set[str]:
        if not tests:
            return set()
        options = TestRunOptions(TestSelection.of(tests), like)
        return tests & _failed(self.runs.again_on_old(self._old_tree, options, self.cancel))

    def _passing_again(self, tests: set[str], like: SuiteRun) -> set[str]:
        if not tests:
            return set()
        options = TestRunOptions(TestSelection.of(tests), like)
        return tests & self.runs.again_on_new(self.tree, options, self.cancel).having("passed")


def _failed(run: SuiteRun) -> set[str]:
    """Return the tests that ran and failed, or hung."""
    hung = {run.stopped.test} & run.pending if run.stopped else set()
    return {test for test in run.failures if not run.results[test].uncollected} | hung


def _could_not_load(test: str, run: SuiteRun, edited: list[str]) -> bool:
    if test in run.results:
        return False
    # Mocha loads every file first. If one throws it reports no test, and may not name the file.
    if run.unexplained and not run.results and "Error" in run.unexplained.detail:
        named = {frame.path for frame in run.unexplained.frames}
        return file_of(test) in named or edited == [file_of(test)]
    # The ids of Node's runner name no file, so any file that failed to load may have held it.
    return any(
        is_within(test, name) or name.endswith("conftest.py") or "::" not in test
        for name in run.failures
        if run.results[name].uncollected
    )
