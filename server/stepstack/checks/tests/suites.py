"""The tests' part in a judgement: what to run, in which order, and what to run again."""

from collections.abc import Iterator
from dataclasses import replace

from stepstack.checks.check_context import Judgement
from stepstack.checks.discovery.layout import is_python_test
from stepstack.checks.discovery.runners import Runner, runners_of
from stepstack.checks.tally import Tally
from stepstack.checks.tests.affected import is_named_after
from stepstack.checks.tests.comparison import Comparison
from stepstack.checks.tests.execution import Order
from stepstack.checks.tests.goals import meets, not_found
from stepstack.checks.tests.old_tests import restorations
from stepstack.checks.tests.results import Selection, SuiteRun, file_of, is_within
from stepstack.checks.tests.weakening import edited_doctests, weakenings
from stepstack.checks.wording import some_of
from stepstack.core.errors import SetupError
from stepstack.core.findings import ALL_TESTS, Finding

FAST_SUITE = 3.0
"""Seconds under which running part of a suite saves too little."""
_SHARE_WHEN_QUICK = 0.5
_SHARE_BEFORE_WHOLE = 0.1
_SLOW_COMMAND = 20.0
_MOST_FLAKES = 3
_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd")


def judge_tests(judgement: Judgement, *, already_red: bool) -> Tally:
    settings, tree = judgement.executor.settings, judgement.tree
    old_runners = runners_of(tree.base, settings)
    # A runner that the change removed still runs, and shows what was lost.
    runners = list(dict.fromkeys([*old_runners, *runners_of(tree, settings)]))
    tally, runs, unready = Tally(), [], []
    for runner in runners:
        suite = _Suite(judgement, runner, existed=runner in old_runners)
        tally.add(suite.judge(whole=judgement.full and not (already_red or tally.errors)))
        runs += [suite.last] if suite.last else []
        unready += [suite.not_set_up] if suite.not_set_up else []
    require_a_runner(runners, unready)
    tally.gaps += unready
    if not tally.errors and not tally.doubts:
        tally.findings += _unmet_goals(judgement, runs)
    itemised = bool(runs) and all(run.itemised for run in runs)
    if judgement.full:
        tally.approvals += weakenings(judgement.reference, tree, itemised=itemised)
    compiled = [path for path in tree.overlay if path.endswith(_COMPILED)]
    if compiled and runners and all(runner.kind == "pytest" for runner in runners):
        cure = "Set a `test_command` that builds first."
        tally.gaps.append(f"pytest does not rebuild {some_of(compiled)}. {cure}")
    if runners and not runs and not judgement.full:
        tally.found_tests += 1  # They exist, and are left to the full checks.
    return tally


def require_a_runner(runners: list[Runner], unready: list[str]) -> None:
    """A runner that is not set up may be passed over only if another one is."""
    if unready and len(unready) >= sum(runner.kind != "check_command" for runner in runners):
        raise SetupError(unready[0])


class _Suite:
    def __init__(self, judgement: Judgement, runner: Runner, *, existed: bool) -> None:
        self._judgement, self._runner, self._existed = judgement, runner, existed
        self._tree, self._cancel = judgement.tree, judgement.cancel
        self._baseline = judgement.trial_of(self._tree.base)
        self._trial = judgement.trial_of(self._tree)
        self._old = self._baseline.inventory(runner, self._cancel) if existed else SuiteRun()
        # With no tests before, nothing suggests that the new ones are slow.
        self._like = self._baseline.finished(runner) if existed else self._old
        self.last: SuiteRun | None = None
        self.not_set_up = ""

    def judge(self, *, whole: bool) -> Tally:
        tally = Tally()
        for selection in self._stages(whole):
            self._judgement.announce(f"Running {self._runner.name}")
            order = Order(selection, self._like)
            run = self._trial.run(self._runner, order, self._cancel)
            if run.not_set_up and (self._old.not_set_up or not self._existed):
                self.not_set_up = run.not_set_up
                return Tally()
            tally = self._compare(run)
            if flakes := self._flakes(run, tally, order):
                tally = self._compare(self._trial.run(self._runner, order, self._cancel))
                tally.notes.append(f"{some_of(flakes)} failed once, then passed twice: a flake.")
            if tally.errors or tally.doubts:
                return tally
        if self.last and whole and self._runner.kind != "check_command":
            tally.approvals += self._old_tests_objections(self.last)
            if self.last.selection:
                tally.gaps.append('Only the affected tests ran, because `tests = "affected"`.')
        if self.last is None or self.last.selection:
            tally.found_tests += bool(self._old.tests) and not whole
        return tally

    def _stages(self, whole: bool) -> Iterator[Selection | None]:
        old, overlay = self._old, self._tree.overlay
        if not old.selectable or old.not_set_up:
            if whole or old.seconds < _SLOW_COMMAND or self._judgement.goals:
                yield None
            return
        only_affected = self._judgement.executor.settings.tests == "affected"
        if whole and only_affected and all(path.endswith(".py") for path in overlay):
            files = self._affected(nearest=False)
            yield Selection(files) if files else None
            return
        is_slow = self._like is None or self._like.seconds >= FAST_SUITE
        if not is_slow or ALL_TESTS in self._judgement.goals:
            yield None
            return
        files = self._affected(nearest=True)
        share = sum(file_of(test) in files for test in old.tests) / max(len(old.tests), 1)
        # Whatever runs first runs again with the whole, so it has to be a small part.
        if files and share <= (_SHARE_BEFORE_WHOLE if whole else _SHARE_WHEN_QUICK):
            yield Selection(files)
        if whole or share > _SHARE_WHEN_QUICK:
            yield None

    def _affected(self, *, nearest: bool) -> frozenset[str]:
        judgement, overlay = self._judgement, self._tree.overlay
        known = {file_of(test) for test in self._old.tests} | set(filter(is_python_test, overlay))
        files = {file for file in known if any(is_named_after(file, path) for path in overlay)}
        for distance, ring in enumerate(judgement.imports.rings(self._tree, overlay, self._cancel)):
            files |= ring & known
            if nearest and distance and files:
                break
        for goal in judgement.goals:
            files |= {file_of(test) for test in self._old.tests if meets(test, goal)}
            files |= {file_of(goal)} & known
        return frozenset(files)

    def _compare(self, run: SuiteRun) -> Tally:
        self.last, judgement = run, self._judgement
        sandbox, settings = judgement.executor.sandbox, judgement.executor.settings
        cut_off = sandbox.confined and not settings.sandbox_network
        old = self._old_results(run, run.having("failed") | run.having("skipped"))
        goals, final = judgement.goals, judgement.full
        return Comparison(self._runner, self._tree, old, run, goals, final, cut_off).tally()

    def _old_results(self, run: SuiteRun, needed: set[str]) -> SuiteRun:
        """The baseline, under the names that its tests have now."""
        if not self._existed:
            return self._old
        now, rename = run.tests, self._judgement.renaming.test
        names = {test: test if test in now else rename(test) for test in self._old.tests}
        wanted = {test for test, name in names.items() if name in needed}
        old = self._old
        if wanted:
            old = self._baseline.including(self._runner, wanted, run, self._cancel)
        results = {names.get(test, test): case for test, case in old.results.items()}
        return replace(old, results=results, pending=frozenset(names[t] for t in old.pending))

    def _flakes(self, run: SuiteRun, tally: Tally, order: Order) -> list[str]:
        """Passing alone is not enough, since the change may make one test spoil another."""
        fresh = [error for error in tally.errors if not error.old]
        if not fresh or len(fresh) > _MOST_FLAKES or not all(map(self._may_be_flake, fresh)):
            return []
        tests = {finding.test for finding in fresh}
        alone = replace(order, selection=Selection.of(tests) if run.selectable else None)
        for attempt in (alone, order):
            again = self._judgement.executor.run(self._tree, self._runner, attempt, self._cancel)
            if again.stopped or again.unexplained or tests - {""} - again.having("passed"):
                return []
        self._trial.keep(self._runner, replace(again, selection=run.selection))
        return [test or self._runner.name for test in tests]

    def _may_be_flake(self, finding: Finding) -> bool:
        """It passed before, and no changed file is in its traceback."""
        before = self._old.results.get(finding.test)
        passed = before.status == "passed" if before else finding.test in self._old.pending
        passed |= not finding.test and not self._old.red
        touched = any(frame.path in self._tree.overlay for frame in finding.frames)
        return passed and finding.code == "test-failed" and not touched

    def _old_tests_objections(self, run: SuiteRun) -> list[str]:
        judgement, reference = self._judgement, self._judgement.reference
        doctested = {file_of(test) for test in run.results if not is_python_test(file_of(test))}
        objections = [
            f"The change edits the doctests in {path}."
            for path in sorted(edited_doctests(reference, self._tree, doctested))
        ]
        contents = restorations(reference, self._tree)
        if not contents or (not self._old.tests and self._old.itemised):
            return objections
        judgement.announce("Running the old tests on the new code")
        modules_only = all(is_python_test(path) and data for path, data in contents.items())
        selection = Selection(frozenset(contents)) if modules_only else run.selection
        trial = judgement.trial_of(self._tree.with_changes(contents))
        restored = trial.run(self._runner, Order(selection, self._like), self._cancel)
        old = self._old_results(run, restored.having("failed"))
        broken = [
            test
            for test in restored.failures.keys() - run.failures.keys()
            if any(is_within(known, test) or is_within(test, known) for known in old.tests)
            or test.endswith("conftest.py")
            or not old.itemised
        ]
        if broken or restored.stopped or restored.unexplained:
            which = some_of(broken or contents)
            objections.append(
                f"The old tests fail on the new code; only edited ones pass: {which}."
            )
        return objections


def _unmet_goals(judgement: Judgement, runs: list[SuiteRun]) -> Iterator[Finding]:
    """Goals that name no test that ran. Those that fail are findings already."""
    if any(not run.itemised and run.counted != 0 for run in runs):
        return  # That runner succeeded as a whole, and names no tests.
    passed = {test for run in runs for test in run.having("passed")}
    others = {test for run in runs for test in run.results} - passed
    for goal in judgement.goals:
        if any(meets(test, goal) for test in passed) or (goal == ALL_TESTS and others):
            continue
        if "/" in goal and "::" not in goal and not all(run.selectable for run in runs):
            continue  # Ids from other runners need not start with their file.
        ran = any(meets(test, goal) for test in others)
        message = f"The test {goal} did not pass." if ran else not_found(goal)
        path = file_of(goal) if file_of(goal) in judgement.tree.paths else ""
        detail = f"{message} It must exist, run and pass."
        yield Finding(path, 0, "goal-unmet", message, source="tests", detail=detail)
