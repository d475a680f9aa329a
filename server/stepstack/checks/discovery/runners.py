"""Finds each package's test runner, and what has to be built before it runs."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from stepstack.checks.discovery.config_files import configuration, manifest, npm_scripts, table
from stepstack.checks.discovery.languages import COMPILED, EVERY_FAMILY, family_of
from stepstack.checks.discovery.makefiles import made_by, read_makefile
from stepstack.checks.discovery.npm_scripts import (
    expand,
    is_test_script,
    runs_other_packages,
    script_commands,
    scripts_called,
    test_script_names,
)
from stepstack.checks.discovery.package_graph import PackageGraph
from stepstack.checks.discovery.packages import (
    Package,
    Packages,
    folders_above,
    named_paths,
    npm_dependencies,
)
from stepstack.checks.discovery.shell_commands import (
    TEST_TOOLS,
    ShellCommand,
    commands_in,
    folder_at,
    quoted,
    unquoted,
)
from stepstack.checks.discovery.tox_and_nox import session_commands
from stepstack.syntax.test_files import is_python_test, is_test_file
from stepstack.workspace.snapshot import Snapshot

RunnerKind = Literal[
    "pytest",
    "django",
    "npm",
    "go",
    "cargo",
    "cmake",
    "make",
    "mvn",
    "test_command",
    "check_command",
]

CMAKE_BUILD = ".stepstack-build"
_FOUND_BY_PYTEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_PYTEST_OPTIONS = re.compile(
    r"-[mkWco]|--(ds|ignore|ignore-glob|deselect|import-mode|doctest-glob)"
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
_NAMES = {"pytest": "pytest", "django": "manage.py test", "cmake": "ctest"}
_BUILT_FOLDER = re.compile(r"""[/ ](dist|build|lib|out|esm|cjs)[/"']""")


@dataclass(frozen=True)
class Runner:
    kind: RunnerKind
    spelled: str
    """The command in full, so that the user is asked for trust again when it changes."""
    steps: tuple[ShellCommand, ...]
    """What runs, in order. For the kind `pytest` this is one step, which holds its arguments."""
    package: Package | None = None
    """None for a command from the settings, which stands for the whole project."""
    families: frozenset[str] = EVERY_FAMILY
    """The languages whose changes it would notice."""
    excluded: tuple[str, ...] = ()
    """Folders whose tests belong to another runner."""

    @property
    def folder(self) -> str:
        return self.package.folder if self.package else ""

    @property
    def key(self) -> tuple[str, str]:
        """What a runner of the baseline and its counterpart in a changed tree have in common."""
        return self.kind, self.folder if self.package else self.spelled

    @property
    def tool_name(self) -> str:
        return _NAMES.get(self.kind, f"{self.kind} test") if self.package else self.spelled

    @property
    def name(self) -> str:
        if self.package is None:
            return f"`{self.spelled}`"
        return f"{self.tool_name} in {self.folder}" if self.folder else self.tool_name

    @property
    def uses_pytest(self) -> bool:
        if self.kind == "test_command":
            return len(self.steps) == 1 and "pytest" in self.steps[0].text
        return self.kind == "pytest"


class RunnerFinder:
    def __init__(self, packages: Packages, graph: PackageGraph, ci: list[ShellCommand]) -> None:
        self._packages, self._graph, self._ci = packages, graph, ci
        self._tree = packages.tree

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
            steps = [*self.npm_builds(root, own_tests=True), *steps] if root else steps
        return Runner(kind, text, tuple(steps), families=families)

    def detected(self) -> list[Runner]:
        found = [
            *self._python(),
            *self._npm(),
            *(self._simple("go", p, "go test -json ./...") for p in self._packages.of("go")),
            *self._cargo(),
            *(self._cmake(p) for p in self._packages.of("CMake") if self._is_cmake_project(p)),
            *(self._maven(package) for package in self._packages.of("Maven")),
        ]
        return [*found, *self._make(found)]

    def npm_builds(self, package: Package, *, own_tests: bool) -> list[ShellCommand]:
        """Return the builds of the packages whose output this one loads."""
        needed = self._graph.dependencies(package)
        for member in self._packages.inside(package) if own_tests else ():
            needed += [] if member.optional else self._graph.dependencies(member)
        built = [
            each for each in dict.fromkeys(needed) if each != package and self._ships_a_build(each)
        ]
        if own_tests and self._tests_its_build(package):
            built.append(package)
        return [
            replace(step, builds=True)
            for each in built
            for step in script_commands(self._tree, each.folder, "build")
        ]

    def tests_of(self, package: Package) -> list[str]:
        return [path for path in self._packages.sources(package) if is_test_file(path)]

    def _simple(
        self, kind: RunnerKind, package: Package, text: str, *before: ShellCommand
    ) -> Runner:
        steps = (*before, ShellCommand(text, package.folder))
        families = package.families | ({"c"} if kind in ("go", "cargo") else set())
        return Runner(kind, _placed(text, package), steps, package, families)

    def _python(self) -> Iterator[Runner]:
        found: list[Runner] = []
        for package in reversed(self._packages.of("python")):
            inner = tuple(r.folder for r in found if r.folder.startswith(package.folder))
            if runner := self._django(package) or self._pytest(package, inner):
                found.append(runner)
        return reversed(found)

    def _django(self, package: Package) -> Runner | None:
        tree, folder = self._tree, package.folder
        if "django" not in tree.peek_text(folder + "manage.py").lower():
            return None
        around = [p for p in self._packages.around(folder) if p.system == "python"]
        if any(
            configuration(tree, "pytest", p.folder) for p in around
        ) or "pytest" in self._graph.imported_names(self.tests_of(package)):
            return None
        commands = session_commands(tree, folder)
        env = next((each.env for each in commands if each.tool == "django test"), ())
        step = ShellCommand("python manage.py test --noinput", folder, env)
        return Runner("django", _placed(step.text, package), (step,), package, package.families)

    def _pytest(self, package: Package, inner: tuple[str, ...]) -> Runner | None:
        tree, folder = self._tree, package.folder
        files = [path for path in self._packages.sources(package) if path.endswith(".py")]
        config = configuration(tree, "pytest", folder)
        session = next((c for c in session_commands(tree, folder) if c.tool == "pytest"), None)
        start, arguments = folder, list[str]()
        if not any(map(_FOUND_BY_PYTEST.search, files)) and (
            not config or (inner and "doctest" not in str(config))
        ):
            # pytest passes over tests.py, and what else unittest would find, unless it is named.
            arguments = sorted(
                path[len(folder) :]
                for path in files
                if (is_python_test(path) or is_test_file(path))
                and re.search(r"^\s*(async )?def test", tree.peek_text(path), re.MULTILINE)
            )
            if not arguments:
                return None
        elif session:
            start, arguments = session.folder, self._pytest_arguments(session)
        elif folder and not config and self._is_tested_from_the_root(package):
            start, arguments = "", [folder]
        step = ShellCommand(
            shlex.join(["python", "-m", "pytest", *arguments]),
            start,
            session.env if session else (),
        )
        spelled = f"{step.text} in {start}" if start else step.text
        return Runner("pytest", spelled, (step,), package, package.families, inner)

    def _pytest_arguments(self, command: ShellCommand) -> list[str]:
        """Return the arguments that choose and configure tests. Others may need tox's plugins."""
        kept, words = [], iter(map(unquoted, command.arguments))
        for word in words:
            name, equals, _ = word.partition("=")
            if _PYTEST_OPTIONS.fullmatch(name):
                option = [word] if equals else [word, next(words, "")]
                kept += [] if "{" in option[-1] or not option[-1] else option
            elif word in ("--cov", "--cov-config", "--rootdir", "--basetemp"):
                next(words, "")
            elif word == "--doctest-modules" or named_paths([word], command.folder, self._tree):
                kept.append(word)
        return kept

    def _is_tested_from_the_root(self, package: Package) -> bool:
        top = package.folder.partition("/")[0]
        testpaths = re.search(
            r"'testpaths': (\[.*?\]|'.*?')", str(configuration(self._tree, "pytest"))
        )
        own = any(
            p.startswith(
                (
                    f"{package.folder}{top}/",
                    f"{package.folder}src/{top}/",
                    f"{package.folder}{top}.py",
                )
            )
            for p in self._packages.sources(package)
        )
        imports_it = top in self._graph.imported_names(self.tests_of(package)) and not own
        return imports_it or bool(testpaths and re.search(rf"\b{re.escape(top)}\b", testpaths[1]))

    def _npm(self) -> Iterator[Runner]:
        members = self._packages.of("npm")
        found = {package: runner for package in members if (runner := self._npm_scripts(package))}
        for package in members:
            inner, tests = self._packages.inside(package), self.tests_of(package)
            if package in found:
                others_do_it = any(each in found and not each.optional for each in inner)
                if (
                    tests
                    or not others_do_it
                    or any(self.tests_of(p) for p in inner if p not in found)
                ):
                    yield found[package]
            elif tests and not any(each in found for each in self._packages.around(package.folder)):
                yield from self._npm_without_script(package, tests)

    def _npm_scripts(self, package: Package) -> Runner | None:
        tree, folder = self._tree, package.folder
        scripts, names = npm_scripts(tree, folder), test_script_names(tree, folder)
        steps = [step for name in names for step in script_commands(tree, folder, name)]
        for command in (each for each in self._ci if each.folder == folder):
            for name in filter(is_test_script, scripts_called(command, scripts)[0]):
                more = script_commands(tree, folder, name)
                is_new = not re.search(r"cov|\bci\b|\ball\b", name) and any(
                    s.tool in TEST_TOOLS for s in more
                )
                if is_new and name not in names:
                    names, steps = [*names, name], [*steps, *more]
        elsewhere = {
            each.folder
            for each in self._packages.inside(package)
            if test_script_names(tree, each.folder)
        }
        own = [
            s
            for s in steps
            if s.folder not in elsewhere and not (elsewhere and runs_other_packages(s))
        ]
        own = list({(step.text, step.folder): step for step in own}.values())
        if not own or (len(own) < len(steps) and elsewhere and not self.tests_of(package)):
            return None
        builds = [
            step
            for step in self.npm_builds(package, own_tests=True)
            if not any(step.text == s.text and step.folder == s.folder for s in own)
        ]
        texts = [
            scripts[each]
            for name in names
            for each in (f"pre{name}", name, f"post{name}")
            if each in scripts
        ]
        label = "npm test" if names == ["test"] else f"npm run {' '.join(names)}"
        spelled = f"{label} ({' && '.join([*(step.text for step in builds), *texts])})"
        is_built = any(
            step.tool in ("make", "cmake") or re.search(r"gyp|napi|wasm-pack", step.text)
            for step in (*builds, *own)
        )
        families = package.families | ({"c", "rust"} if is_built else set())
        return Runner("npm", _placed(spelled, package), (*builds, *own), package, families)

    def _npm_without_script(self, package: Package, tests: list[str]) -> Iterator[Runner]:
        imported = self._graph.imported_names(tests)
        known = {"node:test": "node --test", "vitest": "vitest run", "@jest/globals": "jest"}
        declared = self._packages.declared_names(package)
        texts = [text for name, text in known.items() if name in imported]
        for text in (*texts, *(name for name in ("jest", "mocha") if name in declared))[:1]:
            yield self._simple("npm", package, text, *self.npm_builds(package, own_tests=True))

    def _ships_a_build(self, package: Package) -> bool:
        """Return whether the package's entry points are files that its `build` script makes."""
        if "build" not in npm_scripts(self._tree, package.folder):
            return False
        data = manifest(self._tree, package.folder + "package.json")
        entries = str([data.get(key) for key in ("main", "module", "exports", "types", "bin")])
        files = re.findall(r"'([^'*]+\.(?:[cm]?[jt]s|node|wasm))'", entries)
        absent = len(named_paths(files, package.folder, self._tree)) < len(files)
        return absent or bool(re.search(r"\b(dist|build|out)\b", entries))

    def _tests_its_build(self, package: Package) -> bool:
        tree, folder = self._tree, package.folder
        scripts = npm_scripts(tree, folder)
        if "build" not in scripts or any(
            map(runs_other_packages, script_commands(tree, folder, "build"))
        ):
            return False
        tests = self.tests_of(package)
        itself = {self._packages.name(package), "..", "../", "../..", "../../", ".", "./"}
        if self._ships_a_build(package) and itself & self._graph.imported_names(tests):
            return True
        texts = [
            *(scripts[name] for name in test_script_names(tree, folder)),
            *map(tree.peek_text, tests),
        ]
        outputs = {name for text in texts for name in _BUILT_FOLDER.findall(f" {text}/")}
        lib_is_source = any(p.startswith(f"{folder}lib/") for p in self._packages.sources(package))
        return bool(outputs - ({"lib"} if lib_is_source else set()))

    def _cargo(self) -> Iterator[Runner]:
        for package in self._packages.of("cargo"):
            data = manifest(self._tree, package.folder + "Cargo.toml")
            if "package" in data or "workspace" not in data:
                # Without a name, the root of such a workspace would test its default members.
                named = "default-members" in table(data, "workspace")
                choice = f" -p {quoted(self._packages.name(package))}" if named else ""
                yield self._simple("cargo", package, f"cargo test --no-fail-fast{choice}")

    def _is_cmake_project(self, package: Package) -> bool:
        text = self._tree.peek_text(package.folder + "CMakeLists.txt")
        # Such a file builds a Python extension, and only works when pip calls it.
        for_python = re.search(r"SKBUILD|(pybind11|nanobind|python\d?)_add_", text, re.IGNORECASE)
        return bool(re.search(r"\bproject\s*\(", text, re.IGNORECASE)) and not for_python

    def _cmake(self, package: Package) -> Runner:
        builds = self._cmake_builds(package.folder)
        runner = self._simple("cmake", package, f"ctest --test-dir {CMAKE_BUILD}", *builds)
        return replace(runner, spelled=_placed("cmake, cmake --build and ctest", package))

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
        return self._simple("mvn", package, "mvn --batch-mode --offline test")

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
                runner = self._simple("make", package, step.text, *before)
                yield replace(runner, families=self._families(step))
            elif compiles and "install" not in " ".join(makefile.lines_of()):
                step = ShellCommand("make", package.folder, builds=True)
                yield Runner("make", _placed("make", package), (step,), package, frozenset({"c"}))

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


def lacks_modules(runner: Runner, tree: Snapshot) -> bool:
    """Return whether an npm script needs packages, and none are installed."""
    if runner.kind != "npm" or all(step.program == "node" for step in runner.steps):
        return False
    from_above = list(folders_above(runner.folder))
    needs = any(npm_dependencies(manifest(tree, folder + "package.json")) for folder in from_above)
    places = (
        tree.root / folder / name for folder in from_above for name in ("node_modules", ".pnp.cjs")
    )
    return needs and not any(place.exists() for place in places)


def _placed(text: str, package: Package) -> str:
    return f"{text} in {package.folder}" if package.folder else text
