"""Finds a project's test runners: those of its build systems, or those that the settings name."""

import re
from collections.abc import Iterator
from dataclasses import replace

from stepstack.checks.discovery.config_files import manifest, table
from stepstack.checks.discovery.languages import COMPILED, EVERY_FAMILY, family_of
from stepstack.checks.discovery.makefiles import made_by, read_makefile
from stepstack.checks.discovery.npm_runners import NpmRunners
from stepstack.checks.discovery.npm_scripts import (
    expand,
)
from stepstack.checks.discovery.package_graph import PackageGraph
from stepstack.checks.discovery.packages import (
    Package,
    Packages,
)
from stepstack.checks.discovery.python_runners import PythonRunners
from stepstack.checks.discovery.runners import (
    CMAKE_BUILD,
    Runner,
    RunnerKind,
    placed,
    simple_runner,
)
from stepstack.checks.discovery.shell_commands import (
    ShellCommand,
    commands_in,
    folder_at,
    quoted,
)

_TOOL_FAMILIES = {
    **dict.fromkeys(("pytest", "unittest", "django test"), "python"),
    **dict.fromkeys(("jest", "vitest", "mocha", "node --test"), "javascript"),
    "go test": "go",
    "cargo test": "rust",
    "mvn": "java",
    "cmake": "c",
    "ctest": "c",
}


class RunnerFinder:
    def __init__(self, packages: Packages, graph: PackageGraph, ci: list[ShellCommand]) -> None:
        self._packages, self._tree = packages, packages.tree
        self._python = PythonRunners(packages, graph)
        self.npm = NpmRunners(packages, graph, ci)

    def from_setting(self, kind: RunnerKind, text: str) -> Runner:
        steps: list[ShellCommand] = []
        for step in expand(ShellCommand(text), self._tree):
            steps += self._after_its_build(step, steps)
        families = frozenset().union(*(self._families(step) for step in steps))
        if (
            kind == "test_command"
            and "javascript" in families
            and not any("build" in s.text for s in steps)
        ):
            root = self._packages.owner("", "npm")
            steps = [*self.npm.builds(root, own_tests=True), *steps] if root else steps
        return Runner(kind, text, tuple(steps), families=families)

    def detected(self) -> list[Runner]:
        found = [
            *self._python.find(),
            *self.npm.find(),
            *(simple_runner("go", p, "go test -json ./...") for p in self._packages.of("go")),
            *self._cargo(),
            *(self._cmake(p) for p in self._packages.of("CMake") if self._is_cmake_project(p)),
            *(self._maven(package) for package in self._packages.of("Maven")),
        ]
        return [*found, *self._make(found)]

    def _cargo(self) -> Iterator[Runner]:
        for package in self._packages.of("cargo"):
            data = manifest(self._tree, package.folder + "Cargo.toml")
            if "package" in data or "workspace" not in data:
                # Without a name, the root of such a workspace would test its default members.
                named = "default-members" in table(data, "workspace")
                choice = f" -p {quoted(self._packages.name(package))}" if named else ""
                yield simple_runner("cargo", package, f"cargo test --no-fail-fast{choice}")

    def _is_cmake_project(self, package: Package) -> bool:
        text = self._tree.peek_text(package.folder + "CMakeLists.txt")
        # Such a file builds a Python extension, and only works when pip calls it.
        for_python = re.search(r"SKBUILD|(pybind11|nanobind|python\d?)_add_", text, re.IGNORECASE)
        return bool(re.search(r"\bproject\s*\(", text, re.IGNORECASE)) and not for_python

    def _cmake(self, package: Package) -> Runner:
        builds = self._cmake_builds(package.folder)
        runner = simple_runner("cmake", package, f"ctest --test-dir {CMAKE_BUILD}", *builds)
        return replace(runner, spelled=placed("cmake, cmake --build and ctest", package))

    def _cmake_builds(self, folder: str) -> list[ShellCommand]:
        text = self._tree.peek_text(folder + "CMakeLists.txt")
        switches = re.findall(
            r"(?i)\boption\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?)\b",
            text,
        )
        defines = "".join(f" -D{name}=ON" for name in dict.fromkeys(switches))
        texts = (f"cmake -S . -B {CMAKE_BUILD}{defines}", f"cmake --build {CMAKE_BUILD}")
        return [ShellCommand(text, folder, builds=True) for text in texts]

    def _maven(self, package: Package) -> Runner:
        return simple_runner("mvn", package, "mvn --batch-mode --offline test")

    def _make(self, others: list[Runner]) -> Iterator[Runner]:
        """Yield the Makefiles that test or compile what no other runner does."""
        for package in self._packages.of("Make"):
            makefile = read_makefile(self._tree, package.folder)
            beside = [
                r
                for r in others
                if r.folder.startswith(package.folder) or package.folder.startswith(r.folder)
            ]
            has_c = any(family_of(path) == "c" for path in self._packages.sources(package))
            compiles = has_c and bool(
                re.search(
                    r"\$[({]C(C|XX)\b|\.[oc]\b|\.cpp\b",
                    self._tree.peek_text(makefile.path) if makefile else "",
                )
            )
            if makefile is None or (
                beside and (not compiles or any("c" in r.families for r in beside))
            ):
                continue
            target = next((t for t in ("test", "tests", "check") if t in makefile.recipes), None)
            if target:
                *before, step = self._after_its_build(
                    ShellCommand(f"make {target}", package.folder), []
                )
                runner = simple_runner("make", package, step.text, *before)
                yield replace(runner, families=self._families(step))
            elif compiles and "install" not in " ".join(makefile.lines_of()):
                step = ShellCommand("make", package.folder, builds=True)
                yield Runner("make", placed("make", package), (step,), package, frozenset({"c"}))

    def _after_its_build(
        self, step: ShellCommand, earlier: list[ShellCommand]
    ) -> list[ShellCommand]:
        """Return the step, after the build that it lacks and without which it tests old code."""
        if any(each.tool in ("cmake", "make") for each in earlier):
            return [step]
        if step.tool == "ctest" and (project := self._packages.owner(step.folder, "CMake")):
            options = re.sub(r"--(test-dir|preset)[= ]\S+", "", " ".join(step.arguments))
            text = f"ctest --test-dir {CMAKE_BUILD} {options}".strip()
            return [
                *self._cmake_builds(project.folder),
                ShellCommand(text, project.folder, step.env),
            ]
        made = made_by(step, self._tree)
        if made and "all" in made[0].recipes and "-C" not in step.words and "-f" not in step.words:
            package = self._packages.owner(step.folder, "Make")
            if package and any(family_of(path) == "c" for path in self._packages.sources(package)):
                return [ShellCommand("make all", step.folder, step.env, builds=True), step]
        return [step]

    def _families(self, step: ShellCommand) -> frozenset[str]:
        """Return the languages that a command reads. One that we do not know may read any."""
        if family := _TOOL_FAMILIES.get(step.tool):
            return frozenset({family})
        if made := made_by(step, self._tree):
            commands = [each for line in made[1] for each in commands_in(line)]
            tools = [each.tool for each in commands if each.program not in ("echo", "rm", "mkdir")]
            if tools and all(tool in _TOOL_FAMILIES for tool in tools):
                return frozenset(_TOOL_FAMILIES[tool] for tool in tools)
        program = (folder_at(step.folder, step.words[0]) or "")[:-1] if step.words else ""
        is_built = "/" in "".join(step.words[:1]) and program and program not in self._tree.paths
        return EVERY_FAMILY - COMPILED if is_built else EVERY_FAMILY
