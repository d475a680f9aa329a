"""The check that runs one test runner: which tests, in which order, and what to run again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.languages import is_prose
from stepstack.checks.discovery.project_checks import ProjectChecks
from stepstack.checks.discovery.runners import Runner
from stepstack.checks.result_cache import ResultCache
from stepstack.checks.tests.affected import ImportGraph, is_named_after
from stepstack.checks.tests.check_definitions import defining_files
from stepstack.checks.tests.comparison import Comparison, without_baseline
from stepstack.checks.tests.execution import TestRunOptions
from stepstack.checks.tests.goals import meets
from stepstack.checks.tests.obstacles import Obstacles
from stepstack.checks.tests.old_tests import restorations
from stepstack.checks.tests.suite_run import SuiteRun, TestSelection, file_of, is_within
from stepstack.checks.tests.weakening import edited_doctests
from stepstack.core.cancel import CancelToken
from stepstack.core.changes import Contents
from stepstack.core.errors import SetupError
from stepstack.core.findings import ALL_TESTS, Finding
from stepstack.syntax.test_files import is_python_test, is_test_file
from stepstack.workspace.snapshot import Snapshot

FAST_SUITE = 3.0
"""Seconds under which running part of a suite saves too little."""
_SHARE_WHEN_QUICK = 0.5
_SHARE_BEFORE_WHOLE = 0.1
_SLOW_COMMAND = 20.0
_MOST_FLAKES = 3


@dataclass(frozen=True)
class SuiteCheck:
    runner: Runner
    old_runner: Runner | None
    """Its counterpart in the baseline."""
    old_project: ProjectChecks
    project: ProjectChecks
    cache: ResultCache
    imports: ImportGraph
    basic = False

    @property
    def name(self) -> str:
        return self.runner.tool_name

    @property
    def folder(self) -> str:
        return self.runner.folder

    def covers(self, path: str) -> bool:
        return self.project.reads(self.runner, path)

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        try:
            if request.has_baseline:
                return _ChangedSuite(self, tree, request, cancel).check()
            return self._as_it_is(tree, request, cancel)
        except SetupError as error:
            if len(self.project.runners) < 2:
                raise
            return CheckResult(not_set_up=[str(error)])  # Other packages may well be set up.

    def obstacles(self, tree: Snapshot) -> Obstacles:
        return Obstacles(tree, self.cache.executor.offline, self.cache.executor.withheld())

    def _as_it_is(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        request.announce(f"Running {self.runner.name}")
        run = self.cache.of(tree).run(self.runner, TestRunOptions(), cancel)
        if run.not_set_up:
            return CheckResult(not_set_up=[run.not_set_up])
        return without_baseline(self.runner, run, tree, self.obstacles(tree))


class _ChangedSuite:
    """One suite's runs on one changed tree."""

    def __init__(
        self, check: SuiteCheck, tree: Snapshot, request: CheckRequest, cancel: CancelToken
    ) -> None:
        self._runner, self._existed = check.runner, check.old_runner is not None
        self._old_runner, self._old_project = check.old_runner or check.runner, check.old_project
        self._obstacles = check.obstacles(tree)
        self._cache, self._imports = check.cache, check.imports
        self._tree, self._request, self._cancel = tree, request, cancel
        self._baseline, self._results = check.cache.of(tree.base), check.cache.of(tree)
        self._old = (
            self._baseline.all_tests(self._old_runner, cancel) if self._existed else SuiteRun()
        )
        # With no tests before, nothing suggests that the new ones are slow.
        self._like = self._baseline.finished(self._old_runner) if self._existed else self._old

    def check(self) -> CheckResult:
        request, runner = self._request, self._runner
        whole = request.full and not request.already_failed
        result = CheckResult()
        for selection in self._stages(whole):
            request.announce(f"Running {runner.name}")
            options = TestRunOptions(selection, self._like)
            run = self._results.run(runner, options, self._cancel)
            if run.not_set_up and (self._old.not_set_up or not self._existed):
                return CheckResult(not_set_up=[run.not_set_up])
            result = self._compare(run)
            if flakes := self._flakes(run, result, options):
                result = self._compare(self._results.run(runner, options, self._cancel))
                result.notes.append(f"{some_of(flakes)} failed once, then passed twice: a flake.")
            if result.errors or result.inconclusive_reasons:
                return result
        last = result.runs[-1] if result.runs else None
        if last and whole:
            result.approvals += self._old_tests_objections(last)
            if last.selection:
                result.not_run.append('Only the affected tests ran, because `tests = "affected"`.')
        if last is None or last.selection:
            result.found_tests += bool(self._old.tests) and not whole
        return result

    def _stages(self, whole: bool) -> Iterator[TestSelection | None]:
        """Yield the parts of the suite to run, in order. None is the whole suite."""
        old, overlay, goals = self._old, self._tree.overlay, self._request.goals
        if self._request.tests:
            yield from self._requested()
            return
        if not old.selectable or old.not_set_up:
            if whole or old.seconds < _SLOW_COMMAND or goals:
                yield None
            return
        only_affected = self._cache.executor.settings.tests == "affected"
        if whole and only_affected and all(path.endswith(".py") for path in overlay):
            files = self._affected(nearest=False)
            yield TestSelection(files) if files else None
            return
        is_slow = self._like is None or self._like.seconds >= FAST_SUITE
        if not is_slow or ALL_TESTS in goals:
            yield None
            return
        files = self._affected(nearest=True)
        share = sum(file_of(test) in files for test in old.tests) / max(len(old.tests), 1)
        # Whatever runs first runs again with the whole, so it has to be a small part.
        if files and share <= (_SHARE_BEFORE_WHOLE if whole else _SHARE_WHEN_QUICK):
            yield TestSelection(files)
        if whole or share > _SHARE_WHEN_QUICK:
            yield None

    def _requested(self) -> Iterator[TestSelection | None]:
        """Yield the part of the suite that holds the tests that were asked for by name."""
        if self._runner.kind == "check_command":
            return
        named = {test for test in self._old.tests if self._is_requested(test)}
        if not self._old.selectable:
            is_known = all(any(meets(test, name) for test in named) for name in self._request.tests)
            is_edited = any(is_test_file(p) or p.endswith(".rs") for p in self._tree.overlay)
            yield TestSelection.of(named) if is_known and not is_edited else None
            return
        # The baseline does not know which tests an edited file holds now.
        edited = {p for p in self._tree.overlay if is_python_test(p) and p in self._tree.paths}
        if edited or any(self._old.results[t].uncollected for t in self._old.failures):
            yield TestSelection(frozenset({*edited, *map(file_of, {*named, *self._old.failures})}))
        elif named:
            yield TestSelection.of(named)

    def _is_requested(self, test: str) -> bool:
        return any(meets(test, name) for name in self._request.tests)

    def _affected(self, *, nearest: bool) -> frozenset[str]:
        overlay = self._tree.overlay
        known = {file_of(test) for test in self._old.tests} | set(filter(is_python_test, overlay))
        files = {file for file in known if any(is_named_after(file, path) for path in overlay)}
        for distance, found in enumerate(
            self._imports.importers(self._tree, overlay, self._cancel)
        ):
            files |= found & known
            if nearest and distance and files:
                break
        for goal in self._request.goals:
            files |= {file_of(test) for test in self._old.tests if meets(test, goal)}
            files |= {file_of(goal)} & known
        return frozenset(files)

    def _compare(self, run: SuiteRun) -> CheckResult:
        request = self._request
        old = self._old_results(run, run.having("failed") | run.having("skipped"))
        if request.tests:
            old, run = old.only(self._is_requested), run.only(self._is_requested)
        comparison = Comparison(
            self._runner,
            self._tree,
            old,
            run,
            request.goals,
            request.full,
            self._obstacles,
            self._may_be_affected,
        )
        result = comparison.result()
        result.runs.append(run)
        return result

    def _may_be_affected(self, file: str) -> bool:
        """Return whether a test file could notice the change. Only Python's imports are traced."""
        changed = [path for path in self._tree.overlay if not is_prose(path)]
        if not is_python_test(file) or not all(path.endswith(".py") for path in changed):
            return bool(changed)
        importers = self._imports.importers(self._tree, changed, self._cancel)
        return any(is_named_after(file, p) for p in changed) or any(file in f for f in importers)

    def _old_results(self, run: SuiteRun, needed: set[str]) -> SuiteRun:
        """Return the baseline's results, under the names that its tests have now."""
        if not self._existed:
            return self._old
        now, rename = run.tests, self._request.renaming.test
        names = {test: test if test in now else rename(test) for test in self._old.tests}
        wanted = {test for test, name in names.items() if name in needed}
        old = self._old
        if wanted:
            old = self._baseline.including(self._old_runner, wanted, run, self._cancel)
        results = {names.get(test, test): case for test, case in old.results.items()}
        return replace(old, results=results, pending=frozenset(names[t] for t in old.pending))

    def _flakes(self, run: SuiteRun, result: CheckResult, options: TestRunOptions) -> list[str]:
        """Return the new failures if they pass alone and then among the others.

        Passing alone is not enough, since the change may make one test spoil another.
        """
        fresh = [error for error in result.errors if not error.old]
        if not fresh or len(fresh) > _MOST_FLAKES or not all(map(self._may_be_flake, fresh)):
            return []
        tests = {finding.test for finding in fresh}
        alone = replace(options, selection=TestSelection.of(tests) if run.selectable else None)
        for retry in (alone, options):
            again = self._cache.executor.run(self._tree, self._runner, retry, self._cancel)
            if again.stopped or again.unexplained or tests - {""} - again.having("passed"):
                return []
        self._results.keep(self._runner, replace(again, selection=run.selection))
        return [test or self._runner.name for test in tests]

    def _may_be_flake(self, finding: Finding) -> bool:
        """Return whether the test passed before, and has no changed file in its traceback."""
        before = self._old.results.get(finding.test)
        passed = before.status == "passed" if before else finding.test in self._old.pending
        passed |= not finding.test and not self._old.red
        touched = any(frame.path in self._tree.overlay for frame in finding.frames)
        return passed and finding.code == "test-failed" and not touched

    def _old_tests_objections(self, run: SuiteRun) -> list[str]:
        """Run the old tests on the new code, and return what needs the user's approval."""
        reference = self._request.reference
        doctested = {file_of(test) for test in run.results if not is_python_test(file_of(test))}
        objections = [
            f"The change edits the doctests in {path}."
            for path in sorted(edited_doctests(reference, self._tree, doctested))
        ]
        contents = self._restorations()
        is_edited = [s.env for s in self._old_runner.steps] != [s.env for s in self._runner.steps]
        runner = self._old_runner if is_edited or self._runner.kind != "pytest" else self._runner
        if (not contents and runner == self._runner) or (
            not self._old.tests and self._old.itemised
        ):
            return objections
        self._request.announce("Running the old tests on the new code")
        modules_only = all(is_python_test(path) and data for path, data in contents.items())
        selection = (
            TestSelection(frozenset(contents))
            if modules_only and contents and run.selectable
            else run.selection
        )
        results = self._cache.of(self._tree.with_changes(contents))
        restored = results.run(runner, TestRunOptions(selection, self._like), self._cancel)
        old = self._old_results(run, restored.having("failed"))
        broken = [
            test
            for test in restored.failures.keys() - run.failures.keys()
            if any(is_within(known, test) or is_within(test, known) for known in old.tests)
            or test.endswith("conftest.py")
            or not old.itemised
            or (restored.results[test].uncollected and not restored.selectable)
        ]
        if broken or restored.stopped or restored.unexplained:
            which = some_of(broken or contents or [runner.name])
            objections.append(
                f"The old tests fail on the new code; only edited ones pass: {which}."
            )
        return objections

    def _restorations(self) -> Contents:
        """Return the old contents of the files that define this runner's tests."""
        reference, project, package = (
            self._request.reference,
            self._old_project,
            self._runner.package,
        )
        contents = dict(restorations(reference, self._tree))
        contents |= {p: reference.read(p) for p in defining_files(project, reference, self._tree)}
        return {
            p: data
            for p, data in contents.items()
            if not package or package in project.affected([p])
        }
