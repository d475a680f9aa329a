"""One runner's results on the changed tree, compared with the baseline's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from stepstack.checks.check_protocol import CheckResult
from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.dependencies import (
    NETWORK_FIX,
    blocked_by_sandbox,
    is_third_party,
    missing_module_in,
    shadowed_packages,
)
from stepstack.checks.discovery.runners import Runner
from stepstack.checks.tests.goals import meets
from stepstack.checks.tests.suite_run import CaseResult, SuiteRun, is_within, without_parameters
from stepstack.core.errors import SetupError
from stepstack.core.findings import ALL_TESTS, Finding
from stepstack.core.phrases import counted
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Comparison:
    runner: Runner
    tree: Snapshot
    old: SuiteRun
    new: SuiteRun
    goals: Sequence[str]
    final: bool
    offline: bool
    """The sandbox keeps tests from the network."""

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
        blocked, lacking = [], {}
        for test, finding in self.new.failures.items():
            case, before = self.new.results[test], self._before(test)
            failed_before = before is not None and before.status == "failed"
            if before and case.missing_module and self._lacks_package(case, before, finding):
                if case.uncollected:
                    raise SetupError(missing_package(case.missing_module, test))
                lacking[test] = case.missing_module
            elif self.offline and case.blocked_by_sandbox and (failed_before or before is None):
                blocked.append(test)
            elif not failed_before:
                result.findings.append(finding)
            else:
                wanted = self._is_goal(test, case)
                (result.findings if wanted else result.tolerated).append(replace(finding, old=True))
        if blocked:
            result.not_run.append(blocked_tests(blocked))
        for test, module in lacking.items():
            if not result.passed and self.new.selection is None:
                raise SetupError(missing_package(module, test))
            result.not_run.append(missing_package(module, test))
        named = [goal for goal in self.goals if goal != ALL_TESTS]
        if unproved := [t for t in (*blocked, *lacking) if any(meets(t, g) for g in named)]:
            result.inconclusive_reasons.append(
                f"{some_of(unproved)} must pass, but cannot run. {result.not_run[-1]}"
            )
        if (
            result.tolerated
            and isinstance(self.runner.command, str)
            and "&&" in self.runner.command
        ):
            result.not_run.append(
                f"Old failures may have kept the rest of {self.runner.name} from running."
            )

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
            raise SetupError(missing_package(module, self.runner.name))
        if self.offline and blocked_by_sandbox(failure.detail):
            result.inconclusive_reasons.append(
                f"{self.runner.name} needs the network. {NETWORK_FIX}"
            )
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


def without_baseline(runner: Runner, run: SuiteRun, tree: Snapshot, offline: bool) -> CheckResult:
    """Return the result of a run on the project as it is, where every failure counts."""
    result = count_tests(runner, run)
    result.runs.append(run)
    result.add(check_imports(run, tree, tree.paths))
    blocked = []
    for test, finding in run.failures.items():
        case = run.results[test]
        if case.missing_module and is_third_party(case.missing_module, finding, tree):
            if case.uncollected or not result.passed:
                raise SetupError(missing_package(case.missing_module, test))
            result.notes.append(missing_package(case.missing_module, test))
        if offline and case.blocked_by_sandbox:
            blocked.append(test)
            finding = replace(finding, severity="warning")
        result.findings.append(finding)
    if blocked:
        result.not_run.append(blocked_tests(blocked))
    module = missing_module_in(run.unexplained.detail) if run.unexplained else ""
    if run.unexplained and module and is_third_party(module, run.unexplained, tree):
        raise SetupError(missing_package(module, runner.name))
    result.findings += filter(None, (run.stopped, run.unexplained))
    return result


def count_tests(runner: Runner, run: SuiteRun) -> CheckResult:
    if runner.kind == "check_command":
        return CheckResult()
    if run.itemised:
        return CheckResult(passed=len(run.having("passed")), found_tests=len(run.tests))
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


def missing_package(module: str, needer: str) -> str:
    return (
        f"{needer} needs `{module}`, which is not installed. Install the project's dependencies, "
        "or name its interpreter in STEPSTACK_PYTHON. If it is a module of the project that is "
        "still to be written, create its file first."
    )


def blocked_tests(tests: Sequence[str]) -> str:
    return (
        f"{counted(len(tests), 'test')} could not run in the sandbox, which has no network and "
        f"no local services ({some_of(tests)}). {NETWORK_FIX}"
    )


def _contains(container: str, test: str) -> bool:
    """Return whether a failure to load `container` hides the test. A conftest.py hides all."""
    return container.endswith("conftest.py") or is_within(test, container)
