"""Chooses the checks that a change needs, and says what none of them could read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepstack.checks.check_protocol import Check, CheckRequest, CheckResult
from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.describe import SET_A_TEST_COMMAND, proposal
from stepstack.checks.discovery.gates import WHOLE_PROGRAM, Gate
from stepstack.checks.discovery.go_constraints import is_left_out
from stepstack.checks.discovery.languages import family_of
from stepstack.checks.discovery.packages import Package
from stepstack.checks.discovery.project_checks import ProjectChecks
from stepstack.checks.lint.gate_check import GateCheck, reported_by
from stepstack.checks.lint.lock_check import lock_checks
from stepstack.checks.result_cache import ResultCache
from stepstack.checks.tests.affected import ImportGraph
from stepstack.checks.tests.suite_check import SuiteCheck
from stepstack.checks.tests.suite_run import file_of
from stepstack.core.cancel import CancelToken
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class UnsupportedBuild:
    """Stands for a build system that we recognise and do not run."""

    package: Package
    basic = False

    @property
    def name(self) -> str:
        return self.package.system

    @property
    def folder(self) -> str:
        return self.package.folder

    def covers(self, path: str) -> bool:
        return False

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        where = f" in {self.folder}" if self.folder else ""
        fix = proposal(self.name, self.folder)
        return CheckResult(not_set_up=[f"The {self.name} project{where} was not built. {fix}"])


class CheckPlan:
    """The checks for one changed tree."""

    def __init__(
        self, tree: Snapshot, request: CheckRequest, cache: ResultCache, imports: ImportGraph
    ) -> None:
        self._tree, self._request, self._cache, self._imports = tree, request, cache, imports
        self.old, self.new = cache.project(tree.base), cache.project(tree)
        goal_files = [file_of(goal) for goal in request.goals]
        changed = [] if request.tests else list(tree.overlay)
        # A goal that names no file may be in any package.
        paths = [*changed, *goal_files] if all(path in tree.paths for path in goal_files) else []
        self._affected = self.old.affected(paths) | self.new.affected(paths)
        if not paths and changed:
            self._affected |= self.new.affected(changed)
        self.suites = list(self._suites())

    @property
    def gates(self) -> list[Gate]:
        """The baseline's gates, so that a change cannot choose its own, and those that it adds."""
        known = {(gate.name, gate.folder) for gate in self.old.gates}
        return [*self.old.gates, *(g for g in self.new.gates if (g.name, g.folder) not in known)]

    def before_the_tests(self) -> list[Check]:
        if self._request.tests:
            return []
        checks: list[Check] = [GateCheck(g, self._cache) for g in self.gates if self._applies(g)]
        if self._request.full:
            checks += lock_checks(self._tree, self.old)
        runs_tests = any(suite.runner.kind != "check_command" for suite in self.suites)
        touched = set(self.new.not_run_for(self._tree.overlay))
        whole = not runs_tests or not self._request.has_baseline
        unsupported = [
            p for p in self.new.not_run if p in touched or (whole and p in self._affected)
        ]
        return [*checks, *map(UnsupportedBuild, unsupported)]

    def unchecked(self, ran: Sequence[Check], found_tests: bool) -> list[str]:
        """Return the changed source files that none of these checks reads.

        A basic check is enough only in a project without tests, whose verdict says so.
        """
        sources = [p for p in sorted(self._tree.overlay) if family_of(p) and p in self._tree.paths]
        unread = [p for p in sources if not any(not c.basic and c.covers(p) for c in ran)]
        if not self._cache.executor.settings.test_command:
            go = (
                p for p in sources if p.endswith(".go") and is_left_out(p, self._tree.peek_text(p))
            )
            if left_out := set(go):
                return sorted({*unread, *left_out})
        if unread and not found_tests and not self.has_other_tests:
            return [path for path in unread if not any(check.covers(path) for check in ran)]
        return unread

    @property
    def has_other_tests(self) -> bool:
        """Whether the project has tests in packages that this change does not affect."""
        return any(
            r.package and r.package not in self._affected and not r.package.optional
            for r in self.new.runners
        )

    def tests_not_run(self, found_tests: bool) -> list[str]:
        """Return a note if the project has tests for the change that no known command runs."""
        changed = [path for path in self._tree.overlay if family_of(path)]
        whole = not self._request.has_baseline or not (
            changed or found_tests or self.has_other_tests
        )
        orphans = self.new.tests_without_runner(self.new.test_files if whole else changed)
        return (
            [f"No known command runs {some_of(orphans)}. {SET_A_TEST_COMMAND}"] if orphans else []
        )

    def _suites(self) -> Iterator[SuiteCheck]:
        old = {runner.key: runner for runner in self.old.runners}
        # A runner that the change removed still runs, and shows what was lost.
        for key, runner in (old | {runner.key: runner for runner in self.new.runners}).items():
            package = runner.package
            if package is None or package in self._affected:
                is_gone = (
                    package
                    and package.folder
                    and not any(p.startswith(package.folder) for p in self._tree.paths)
                )
                if not is_gone:
                    yield SuiteCheck(
                        runner, old.get(key), self.old, self.new, self._cache, self._imports
                    )

    def _applies(self, gate: Gate) -> bool:
        tree, request = self._tree, self._request
        if (
            gate.folder
            and gate not in self.new.gates
            and not any(p.startswith(gate.folder) for p in tree.paths)
        ):
            return False
        owner = next(self.new.packages.around(gate.folder), None)
        if not request.has_baseline:
            return not (owner and owner.optional)
        if (
            gate.setting
            or reported_by(gate, request.reported)
            or any(map(gate.covers, tree.overlay))
        ):
            return True
        return gate.name in WHOLE_PROGRAM and any(
            package.folder == gate.folder and gate.family in package.families
            for path in tree.overlay
            if family_of(path) == gate.family and not path.startswith(gate.folder)
            for package in self.new.readers(path)
        )


def unchecked_note(paths: Sequence[str], project: ProjectChecks) -> str:
    has_pytest = any(runner.kind == "pytest" for runner in project.runners)
    if has_pytest and all(family_of(path) == "c" for path in paths):
        return f"pytest does not rebuild {some_of(paths)}. Set a `test_command` that builds first."
    return f"No test, compiler or linter read {some_of(paths)}."
