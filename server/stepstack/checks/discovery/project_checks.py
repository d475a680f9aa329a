"""Everything that checks one tree, and which part of it a change needs."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from stepstack.checks.discovery.automation import (
    ci_commands,
    pre_commit_hooks,
    script_gate_commands,
)
from stepstack.checks.discovery.gates import Gate, find_gates, gate_of
from stepstack.checks.discovery.languages import family_of
from stepstack.checks.discovery.package_graph import ImportCache, PackageGraph
from stepstack.checks.discovery.packages import Package, Packages, system_of
from stepstack.checks.discovery.runner_finder import RunnerFinder
from stepstack.checks.discovery.runners import Runner
from stepstack.checks.discovery.shell_commands import ShellCommand
from stepstack.core.settings import Settings
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_SYSTEMS_RUN = ("python", "npm", "go", "cargo", "Maven", "Make")
_DECLARES_A_TEST = re.compile(
    r"\b(def test|func Test|describe|it|test|TEST\w*|RSpec)[ (._A-Z]|@Test|\[(Fact|Test)|\bassert"
)


class ProjectChecks:
    """A tree's packages, test runners and gates. Finding them runs none of the project's code."""

    def __init__(
        self, tree: Snapshot, settings: Settings, imports: ImportCache | None = None
    ) -> None:
        self.tree, self._settings = tree, settings
        self.packages = Packages(tree)
        self._graph = PackageGraph(self.packages, imports or ImportCache())
        self._ci = ci_commands(tree)
        self._finder = RunnerFinder(self.packages, self._graph, self._ci)
        self.hooks = list(pre_commit_hooks(tree))

    @cached_property
    def runners(self) -> list[Runner]:
        """The runners, without those of their commands that are run as gates."""
        found = []
        for runner in self._whole_runners:
            steps = tuple(
                s for s in runner.steps if self._emits(s) or not gate_of(s, self.packages)
            )
            if any(not self._emits(step) for step in steps):
                found.append(replace(runner, steps=steps))
        return found

    @cached_property
    def gates(self) -> list[Gate]:
        named = [
            replace(gate, setting="" if runner.package or step.builds else runner.spelled)
            for runner in sorted(self._whole_runners, key=lambda runner: bool(runner.package))
            for step in runner.steps
            if (gate := gate_of(step, self.packages))
        ]
        named += filter(None, (gate_of(command, self.packages) for command in self.automation))
        return [self._with_builds(gate) for gate in find_gates(self.packages, named, self.hooks)]

    @cached_property
    def automation(self) -> list[ShellCommand]:
        """The commands of CI, hooks and scripts, which are read and never run."""
        hooks = [hook.command for hook in self.hooks if hook.command and not hook.command.tool]
        return [*script_gate_commands(self.packages, self._ci), *hooks]

    @cached_property
    def not_run(self) -> list[Package]:
        """The packages with a build system that we recognise and do not run."""
        if self._settings.test_command:
            return []
        run = {runner.package for runner in self.runners}
        return [
            package
            for package in self.packages.all
            if package.system not in _SYSTEMS_RUN
            and self.packages.sources(package)
            and not any(
                p in run and p.families & package.families
                for p in self.packages.around(package.folder)
            )
        ]

    def readers(self, path: str) -> set[Package]:
        """Return the packages that compile or import this file: its own and their dependents."""
        family, found = family_of(path), set[Package]()
        around = list(self.packages.around(path))
        for owner in {each.system: each for each in reversed(around)}.values():
            if family is None or family in owner.families or owner.folder == around[0].folder:
                found |= {p for p in self._graph.dependents(owner) if p == owner or not p.optional}
        return found

    def reads(self, runner: Runner, path: str) -> bool:
        """Return whether the runner compiles this file, or runs tests that can import it."""
        if family_of(path) not in runner.families:
            return False
        readers = self.readers(path)
        if runner.package is None or runner.package in readers:
            return True
        # A workspace's root runs the tests of those members that have no runner of their own.
        with_runner = {each.package for each in self.runners}
        return runner.kind == "npm" and any(
            each.folder.startswith(runner.folder)
            and each not in with_runner
            and self.packages.tests(each)
            for each in readers
        )

    def affected(self, paths: Collection[str]) -> set[Package]:
        """Return the packages whose checks a change to these files can affect."""
        if not paths:
            return {package for package in self.packages.all if not package.optional}
        found: set[Package] = set()
        for path in {(p[: p.rfind("/") + 1], family_of(p)): p for p in paths}.values():
            around = list(self.packages.around(path))
            folder, family = around[0].folder if around else "", family_of(path)
            found |= self.readers(path)
            # The tests of a package can start, and so test, the packages below it.
            found.update(each for each in around if each.system in ("python", "npm", "Make"))
            # A package may read what lies above it, such as shared settings and data.
            found.update(
                package
                for package in self.packages.all
                if package.folder.startswith(folder)
                and not package.optional
                and not (
                    family in package.families and any(p.system == package.system for p in around)
                )
            )
            found.update(
                each
                for each in around
                if family not in each.families
                and all(p.system != each.system for p in around[: around.index(each)])
            )
        return found

    def tests_without_runner(self, changed: Collection[str]) -> list[str]:
        """Return the test files that belong with the changed source, and that nothing runs."""
        if self._settings.test_command:
            return []
        wanted = {(family_of(path), self._folder_of_package(path)) for path in changed}
        return sorted(
            path
            for path in self.test_files
            if (family_of(path), self._folder_of_package(path)) in wanted
            and family_of(path) not in ("python", "shell")
            and not any(
                self.reads(r, path) and not all(s.builds for s in r.steps) for r in self.runners
            )
            and _DECLARES_A_TEST.search(self.tree.peek_text(path))
        )

    @cached_property
    def test_files(self) -> list[str]:
        return [path for path in self.tree.paths if family_of(path) and is_test_file(path)]

    def not_run_for(self, changed: Collection[str]) -> Iterator[Package]:
        """Yield those of `not_run` whose source or manifest is among the changed files."""
        for package in self.not_run:
            inner = (path for path in changed if path.startswith(package.folder))
            if any(
                family_of(p) in package.families or system_of(p) == package.system for p in inner
            ):
                yield package

    @cached_property
    def _whole_runners(self) -> list[Runner]:
        settings, finder = self._settings, self._finder
        command = settings.test_command
        tests = [finder.from_setting("test_command", command)] if command else finder.detected()
        return [*tests, *(finder.from_setting("check_command", c) for c in settings.check_commands)]

    def _with_builds(self, gate: Gate) -> Gate:
        package = self.packages.owner(gate.folder, "npm")
        if package is None or gate.name not in ("tsc", "vue-tsc"):
            return gate
        return replace(gate, builds=tuple(self._finder.npm.builds(package, own_tests=False)))

    def _emits(self, step: ShellCommand) -> bool:
        """Return whether a step is a `tsc` whose output the tests may need."""
        if step.tool != "tsc" or "--noEmit" in step.words:
            return False
        return not re.search(
            r'"noEmit"\s*:\s*true', self.tree.peek_text(step.folder + "tsconfig.json")
        )

    def _folder_of_package(self, path: str) -> str:
        owners = (each for each in self.packages.around(path) if family_of(path) in each.families)
        return next((each.folder for each in owners), "")


def is_plain_edit(path: str, tree: Snapshot) -> bool:
    """Return whether the file is source that was only edited, which leaves the checks the same."""
    if path not in tree.paths or path not in tree.base.paths or system_of(path):
        return False
    is_configuration = re.search(r"noxfile\.py$|\.(config|workspace)\.|(^|/)\.", path)
    return (
        family_of(path) not in (None, "shell") and not is_test_file(path) and not is_configuration
    )
