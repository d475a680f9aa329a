"""One runner's results on the changed tree, compared with the baseline's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from stepstack.checks.check_protocol import CheckResult, Renaming
from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.dependencies import (
    NETWORK_FIX,
    is_third_party,
    missing_module_in,
    shadowed_packages,
)
from stepstack.checks.discovery.runners import Runner
from stepstack.checks.lint.old_findings import mark_old
from stepstack.checks.tests.goals import meets
from stepstack.checks.tests.obstacles import Obstacles, obstacle_note, variable_fix
from stepstack.checks.tests.suite_run import (
    CaseResult,
    SuiteRun,
    file_of,
    is_within,
    without_parameters,
)
from stepstack.core.errors import SetupError
from stepstack.core.findings import Finding
from stepstack.core.phrases import counted
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Comparison:
    runner: Runner
    tree: Snapshot
    old: SuiteRun
    new: SuiteRun
    goals: Sequence[str]
    final: bool
    obstacles: Obstacles
    may_be_affected: Callable[[str], bool]
    """Whether the change could alter the results of the tests in a file."""

    def result(self) -> CheckResult:
        result = count_tests(self.runner, self.new)
        result.add(check_imports(self.new, self.tree, self.tree.overlay))
        self._failures(result)
        if self.new.stopped:
            self._stopped(self.new.stopped, result)
        elif self.new.unexplained:
            self._unexplained(self.new.unexplained, result)
        elif self.runner.kind != "check_command":
            self._losses(result)
        return result

    def _failures(self, result: CheckResult) -> None:
        blocked, lacking = defaultdict[str, list[str]](list), {}
        for test, finding in self.new.failures.items():
            case, before = self.new.results[test], self._before(test)
            if before and case.missing_module and self._lacks_package(case, before, finding):
                if case.uncollected:
                    raise missing_package(case.missing_module, test)
                lacking[test] = case.missing_module
            elif before and before.status != "failed":
                result.findings.append(finding)
            elif obstacle := self.obstacles.shown_by(case):
                blocked[obstacle].append(test)
            elif before is None:
                result.findings.append(finding)
            elif self._is_goal(test, case):
                result.findings.append(replace(finding, old=True))
            elif worse := self._new_failure_within(test, case, before):
                result.findings.append(worse)
            else:
                result.tolerated.append(replace(finding, old=True))
        self._missing_results(blocked, lacking, result)

    def _missing_results(
        self, blocked: defaultdict[str, list[str]], lacking: dict[str, str], result: CheckResult
    ) -> None:
        """Report the tests that say nothing of the change: blocked, or behind an old failure."""
        for test in sorted(self.new.having("skipped")):
            if obstacle := self.obstacles.shown_by(self.new.results[test]):
                blocked[obstacle].append(test)
        for obstacle, tests in blocked.items():
            self._not_run(tests, obstacle_note(obstacle, tests), result)
        for test, module in lacking.items():
            if not result.passed and self.new.selection is None:
                raise missing_package(module, test)
            self._not_run([test], str(missing_package(module, test)), result)
        if self.final and result.tolerated:
            self._hidden_by_old_failures(result)
        if self.final:
            self._suspect_variables({test for tests in blocked.values() for test in tests}, result)

    def _not_run(self, tests: Sequence[str], note: str, result: CheckResult) -> None:
        result.not_run.append(note)
        if unproved := [test for test in tests if self._is_goal(test, self.new.results[test])]:
            result.inconclusive_reasons.append(
                f"{some_of(unproved)} must pass, but cannot run. {note}"
            )

    def _new_failure_within(
        self, test: str, case: CaseResult, before: CaseResult
    ) -> Finding | None:
        """Return the failure of a part of the test that passed, although the test failed."""
        if fresh := case.subtests.keys() - before.subtests.keys():
            return case.subtests[min(fresh)] if before.subtests else None
        new, old = case.finding, before.finding
        if new is None or old is None or test not in self.old.results:
            return None
        if case.uncollected:
            is_changed = bool(new.frames) and new.frames[0].path in self.tree.overlay
            was_same = bool(old.frames and new.frames) and old.frames[0].path == new.frames[0].path
            return (
                new
                if self.final and is_changed and not was_same and new.message != old.message
                else None
            )
        if new.path != old.path or new.path in self.tree.overlay or not is_test_file(new.path):
            return None
        is_earlier = (case.subtests_entered, new.line) < (before.subtests_entered, old.line)
        return new if is_earlier and new.line and not case.subtests else None

    def _hidden_by_old_failures(self, result: CheckResult) -> None:
        unloaded = [
            finding.test
            for finding in result.tolerated
            if self.new.results[finding.test].uncollected
            and self.may_be_affected(file_of(finding.test))
        ]
        if unloaded:
            result.not_run.append(
                f"{some_of(unloaded)} failed as a whole before the change too, "
                "so what it would have checked did not run."
            )
        result.not_run += [f"Because of an old failure, {what}." for what in self.new.unfinished]

    def _suspect_variables(self, explained: set[str], result: CheckResult) -> None:
        suspected = defaultdict[str, list[str]](list)
        tests = {finding.test for finding in result.tolerated} | self.new.having("skipped")
        for test in sorted(tests - explained):
            if name := self.obstacles.suspected_for(
                test, self.new.results[test], self.runner.folder
            ):
                suspected[name].append(test)
        for name, named in suspected.items():
            self._not_run(named, obstacle_note(name, named, certain=False), result)

    def _before(self, test: str) -> CaseResult | None:
        if test in self.old.results:
            return self.old.results[test]
        # Tests that could not be loaded may fail between steps, but not in the end.
        holders = (
            case
            for name, case in self.old.results.items()
            if case.uncollected and _contains(name, test)
        )
        return None if self.final else next(holders, None)

    def _lacks_package(self, case: CaseResult, before: CaseResult, finding: Finding) -> bool:
        return case.missing_module == before.missing_module and is_third_party(
            case.missing_module, finding, self.tree.base
        )

    def _is_goal(self, test: str, case: CaseResult) -> bool:
        return any(
            meets(test, goal) or (case.uncollected and _contains(test, goal)) for goal in self.goals
        )

    def _stopped(self, stopped: Finding, result: CheckResult) -> None:
        fix = " If it is only slow, raise `test_timeout`." if stopped.code == "timeout" else ""
        result.inconclusive_reasons.append(stopped.message.rstrip(".") + "." + fix)
        if self.old.stopped and not self.goals:
            result.tolerated.append(replace(stopped, old=True))
        else:
            result.findings.append(replace(stopped, old=bool(self.old.stopped)))

    def _unexplained(self, failure: Finding, result: CheckResult) -> None:
        before = self.old.unexplained
        if before is None:
            result.findings.append(failure)
            return
        module = missing_module_in(failure.detail)
        if module and module in before.detail and is_third_party(module, failure, self.tree.base):
            raise missing_package(module, self.runner.name)
        if name := self.obstacles.variable_in(failure.detail):
            reason = f"{self.runner.name} needs {name}, which is withheld. {variable_fix(name)}"
            result.inconclusive_reasons.append(reason)
        elif self.obstacles.needs_network(failure.detail):
            result.inconclusive_reasons.append(
                f"{self.runner.name} needs the network. {NETWORK_FIX}"
            )
        elif self.old.placed and self.new.placed:
            marked = mark_old(self.new.placed, self.old.placed, self.tree, Renaming({}))
            result.add(CheckResult.of(marked))
            # Unlike a gate that we know, it may stop at its first finding.
            result.not_run.append(f"{self.runner.name} failed before too, with the same findings.")
        elif self.final or self.goals:
            message = f"{failure.message}. It failed before too, so only a success proves anything."
            result.findings.append(
                replace(failure, code="not-comparable", message=message, old=True)
            )
        else:
            result.tolerated.append(replace(failure, old=True))

    def _losses(self, result: CheckResult) -> None:
        old, new = self.old, self.new
        had = old.counted if not old.itemised else len(old.tests - old.having("skipped"))
        if not new.itemised:
            if new.silent and not old.silent and not old.red:
                result.findings.append(self._no_tests("printed nothing, unlike before the change"))
            elif had and not new.counted:
                result.findings.append(self._no_tests(f"ran no tests, where it ran {had} before"))
            elif had and new.counted and new.counted < had:
                fewer = f"{self.runner.name} runs {counted(new.counted, 'test')}, down from {had}."
                result.approvals.append(fewer)
        elif had and not new.results and new.selection is None:
            result.findings.append(self._no_tests(f"ran no tests, where it ran {had} before"))
        else:
            self._lost_tests(result)

    def _lost_tests(self, result: CheckResult) -> None:
        old, new = self.old, self.new
        ran = old.tests - old.having("skipped")
        if new.selection:
            ran = set(filter(new.selection.covers, ran))
        unloaded = [name for name, case in new.results.items() if case.uncollected]
        if unloaded and not new.selectable:
            return  # This runner's ids do not say which tests were in what failed to load.
        absent = [t for t in ran - new.tests if not any(_contains(name, t) for name in unloaded)]
        # Parameters may be named by chance or by time, so a function is judged by its count.
        shortfall = Counter(map(without_parameters, old.tests))
        shortfall.subtract(map(without_parameters, new.tests))
        gone = [
            test
            for test in absent
            if shortfall[without_parameters(test)] > 0 and not self._loads_now(test)
        ]
        if gone:
            verb = "no longer runs" if len(gone) == 1 else "no longer run"
            result.approvals.append(f"{counted(len(gone), 'test')} {verb}: {some_of(gone)}.")
        if skipped := ran & new.having("skipped"):
            result.approvals.append(
                f"The change skips {counted(len(skipped), 'test')}: {some_of(skipped)}."
            )

    def _loads_now(self, name: str) -> bool:
        """Return whether this is a file that did not load before, and whose tests now run."""
        case = self.old.results.get(name)
        if case is None or not case.uncollected:
            return False
        found = self.new.tests - self.old.tests
        return any(_contains(name, test) or not self.new.selectable for test in found)

    def _no_tests(self, what: str) -> Finding:
        message = f"{self.runner.name} {what}."
        detail = f"{message} Do not remove or disable tests, and do not exit early."
        return Finding("", 0, "no-tests", message, source="tests", detail=detail)


def without_baseline(
    runner: Runner, run: SuiteRun, tree: Snapshot, obstacles: Obstacles
) -> CheckResult:
    """Return the result of a run on the project as it is, where every failure counts."""
    result = count_tests(runner, run)
    result.runs.append(run)
    result.add(check_imports(run, tree, tree.paths))
    blocked = defaultdict[str, list[str]](list)
    for test, finding in run.failures.items():
        case = run.results[test]
        if case.missing_module and is_third_party(case.missing_module, finding, tree):
            if case.uncollected or not result.passed:
                raise missing_package(case.missing_module, test)
            result.notes.append(str(missing_package(case.missing_module, test)))
        if obstacle := obstacles.shown_by(case):
            blocked[obstacle].append(test)
            finding = replace(finding, severity="warning")
        result.findings.append(finding)
    for test in sorted(run.having("skipped")):
        if obstacle := obstacles.shown_by(run.results[test]):
            blocked[obstacle].append(test)
    result.not_run += [obstacle_note(obstacle, tests) for obstacle, tests in blocked.items()]
    module = missing_module_in(run.unexplained.detail) if run.unexplained else ""
    if run.unexplained and module and is_third_party(module, run.unexplained, tree):
        raise missing_package(module, runner.name)
    result.findings += filter(None, (run.stopped, run.unexplained))
    return result


def count_tests(runner: Runner, run: SuiteRun) -> CheckResult:
    if runner.kind == "check_command":
        return CheckResult()
    if run.itemised:
        # A compiler has read the code even if there is no test.
        is_idle = not run.tests and not run.red and runner.kind in ("pytest", "django", "npm")
        return CheckResult(
            passed=len(run.having("passed")), found_tests=len(run.tests), read_nothing=is_idle
        )
    if run.red or run.counted is None:
        return CheckResult(found_tests=1, green_commands=int(not run.red))
    return CheckResult(passed=run.counted, found_tests=run.counted)


def check_imports(run: SuiteRun, tree: Snapshot, paths: Iterable[str]) -> CheckResult:
    """Check that the tests ran on the copy's code, and that the copy was whole."""
    reasons = []
    if real := {path for path in run.real_modules if path in tree.paths or path in tree.base.paths}:
        reasons.append(
            f"The tests imported {some_of(real)} from the project itself instead of the private "
            "copy. Remove the absolute path that leads there, or install bubblewrap."
        )
    if shadowed := shadowed_packages(run.installed_packages, paths):
        reasons.append(
            f"The tests imported an installed {some_of(shadowed)} instead of the project's source. "
            "Install the project as editable: `pip install -e .`."
        )
    lacking = f"The private copy lacks {some_of(run.left_out)}: too large without bubblewrap."
    return CheckResult(inconclusive_reasons=reasons, notes=[lacking] if run.left_out else [])


def missing_package(module: str, needer: str) -> SetupError:
    return SetupError.of_setting(
        "python",
        f"{needer} needs `{module}`, which is not installed.",
        "Install the project's dependencies, or name its interpreter in STEPSTACK_PYTHON. If it "
        "is a module of the project that is still to be written, create its file first.",
    )


def _contains(container: str, test: str) -> bool:
    """Return whether a failure to load `container` hides the test. A conftest.py hides all."""
    return container.endswith("conftest.py") or is_within(test, container)
