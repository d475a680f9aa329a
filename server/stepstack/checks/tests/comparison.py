"""One runner's results on the changed tree, weighed against the baseline's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from stepstack.checks.discovery.environment import (
    NETWORK_CURE,
    is_third_party,
    missing_module_in,
    needs_outside,
    shadowed_packages,
)
from stepstack.checks.discovery.runners import Runner
from stepstack.checks.tally import Tally
from stepstack.checks.tests.goals import meets
from stepstack.checks.tests.results import CaseResult, SuiteRun, is_within, without_parameters
from stepstack.checks.wording import some_of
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
    cut_off: bool
    """The sandbox keeps tests from the network."""

    def tally(self) -> Tally:
        tally = count_tests(self.runner, self.new)
        tally.add(audit(self.new, self.tree, self.tree.overlay))
        self._failures(tally)
        if self.new.stopped:
            self._stopped(self.new.stopped, tally)
        elif self.new.unexplained:
            self._unexplained(self.new.unexplained, tally)
        elif self.runner.kind != "check_command":
            self._losses(tally)
        return tally

    def _failures(self, tally: Tally) -> None:
        blocked, lacking = [], {}
        for test, finding in self.new.failures.items():
            case, before = self.new.results[test], self._before(test)
            failed_before = before is not None and before.status == "failed"
            if before and case.missing_module and self._lacks_package(case, before, finding):
                if case.uncollected:
                    raise SetupError(missing_package(case.missing_module, test))
                lacking[test] = case.missing_module
            elif self.cut_off and case.needs_outside and (failed_before or before is None):
                blocked.append(test)
            elif not failed_before:
                tally.findings.append(finding)
            else:
                wanted = self._is_goal(test, case)
                (tally.findings if wanted else tally.tolerated).append(replace(finding, old=True))
        if blocked:
            tally.gaps.append(blocked_tests(blocked))
        for test, module in lacking.items():
            if not tally.passed and self.new.selection is None:
                raise SetupError(missing_package(module, test))
            tally.gaps.append(missing_package(module, test))
        named = [goal for goal in self.goals if goal != ALL_TESTS]
        if unproved := [t for t in (*blocked, *lacking) if any(meets(t, g) for g in named)]:
            tally.doubts.append(f"{some_of(unproved)} must pass, but cannot run. {tally.gaps[-1]}")
        if tally.tolerated and isinstance(self.runner.command, str) and "&&" in self.runner.command:
            tally.gaps.append(
                f"Old failures may have kept the rest of {self.runner.name} from running."
            )

    def _before(self, test: str) -> CaseResult | None:
        if test in self.old.results:
            return self.old.results[test]
        # Tests that could not be loaded may fail between steps, but not in the end.
        holders = (
            case
            for name, case in self.old.results.items()
            if case.uncollected and _holds(name, test)
        )
        return None if self.final else next(holders, None)

    def _lacks_package(self, case: CaseResult, before: CaseResult, finding: Finding) -> bool:
        return case.missing_module == before.missing_module and is_third_party(
            case.missing_module, finding, self.tree.base
        )

    def _is_goal(self, test: str, case: CaseResult) -> bool:
        return any(
            meets(test, goal) or (case.uncollected and _holds(test, goal)) for goal in self.goals
        )

    def _stopped(self, stopped: Finding, tally: Tally) -> None:
        cure = " If it is only slow, raise `test_timeout`." if stopped.code == "timeout" else ""
        tally.doubts.append(stopped.message.rstrip(".") + "." + cure)
        if self.old.stopped and not self.goals:
            tally.tolerated.append(replace(stopped, old=True))
        else:
            tally.findings.append(replace(stopped, old=bool(self.old.stopped)))

    def _unexplained(self, failure: Finding, tally: Tally) -> None:
        before = self.old.unexplained
        if before is None:
            tally.findings.append(failure)
            return
        module = missing_module_in(failure.detail)
        if module and module in before.detail and is_third_party(module, failure, self.tree.base):
            raise SetupError(missing_package(module, self.runner.name))
        if self.cut_off and needs_outside(failure.detail):
            tally.doubts.append(f"{self.runner.name} needs the network. {NETWORK_CURE}")
        elif self.final or self.goals:
            message = f"{failure.message}. It failed before too, so only a success proves anything."
            tally.findings.append(
                replace(failure, code="not-comparable", message=message, old=True)
            )
        else:
            tally.tolerated.append(replace(failure, old=True))

    def _losses(self, tally: Tally) -> None:
        old, new = self.old, self.new
        had = old.counted if not old.itemised else len(old.tests - old.having("skipped"))
        if not new.itemised:
            if new.silent and not old.silent and not old.red:
                tally.findings.append(self._no_tests("printed nothing, unlike before the change"))
            elif had and not new.counted:
                tally.findings.append(self._no_tests(f"ran no tests, where it ran {had} before"))
            elif had and new.counted and new.counted < had:
                fewer = f"{self.runner.name} runs {counted(new.counted, 'test')}, down from {had}."
                tally.approvals.append(fewer)
        elif had and not new.results and new.selection is None:
            tally.findings.append(self._no_tests(f"ran no tests, where it ran {had} before"))
        else:
            self._lost_tests(tally)

    def _lost_tests(self, tally: Tally) -> None:
        old, new = self.old, self.new
        ran = old.tests - old.having("skipped")
        if new.selection:
            ran = set(filter(new.selection.covers, ran))
        unloaded = [name for name, case in new.results.items() if case.uncollected]
        if unloaded and not new.selectable:
            return  # This runner's ids do not say which tests were in what failed to load.
        absent = [t for t in ran - new.tests if not any(_holds(name, t) for name in unloaded)]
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
            tally.approvals.append(f"{counted(len(gone), 'test')} {verb}: {some_of(gone)}.")
        if skipped := ran & new.having("skipped"):
            tally.approvals.append(
                f"The change skips {counted(len(skipped), 'test')}: {some_of(skipped)}."
            )

    def _loads_now(self, name: str) -> bool:
        """A file that failed as a whole has given way to its tests."""
        case = self.old.results.get(name)
        if case is None or not case.uncollected:
            return False
        found = self.new.tests - self.old.tests
        return any(_holds(name, test) or not self.new.selectable for test in found)

    def _no_tests(self, what: str) -> Finding:
        message = f"{self.runner.name} {what}."
        detail = f"{message} Do not remove or disable tests, and do not exit early."
        return Finding("", 0, "no-tests", message, source="tests", detail=detail)


def count_tests(runner: Runner, run: SuiteRun) -> Tally:
    if runner.kind == "check_command":
        return Tally()
    if run.itemised:
        return Tally(passed=len(run.having("passed")), found_tests=len(run.tests))
    if run.red or run.counted is None:
        return Tally(found_tests=1, green_commands=int(not run.red))
    return Tally(passed=run.counted, found_tests=run.counted)


def audit(run: SuiteRun, tree: Snapshot, paths: Iterable[str]) -> Tally:
    """Did the tests run on the copy's code, and was the copy whole?"""
    doubts = []
    if real := {path for path in run.real_modules if path in tree.paths or path in tree.base.paths}:
        doubts.append(
            f"The tests imported {some_of(real)} from the project itself instead of the private "
            "copy. Remove the absolute path that leads there, or install bubblewrap."
        )
    if shadowed := shadowed_packages(run.installed_packages, paths):
        doubts.append(
            f"The tests imported an installed {some_of(shadowed)} instead of the project's source. "
            "Install the project as editable: `pip install -e .`."
        )
    lacking = f"The private copy lacks {some_of(run.left_out)}: too large without bubblewrap."
    return Tally(doubts=doubts, notes=[lacking] if run.left_out else [])


def missing_package(module: str, needer: str) -> str:
    return (
        f"{needer} needs `{module}`, which is not installed. Install the project's dependencies, "
        "or name its interpreter in STEPSTACK_PYTHON. If it is a module of the project that is "
        "still to be written, create its file first."
    )


def blocked_tests(tests: Sequence[str]) -> str:
    return (
        f"{counted(len(tests), 'test')} could not run in the sandbox, which has no network and "
        f"no local services ({some_of(tests)}). {NETWORK_CURE}"
    )


def _holds(container: str, test: str) -> bool:
    """A conftest.py that cannot be loaded takes the whole run with it."""
    return container.endswith("conftest.py") or is_within(test, container)
