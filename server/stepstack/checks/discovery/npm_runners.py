"""Finds how each npm package is tested, and what has to be built first."""

import re
from collections.abc import Iterator
from dataclasses import replace

from stepstack.checks.discovery.config_files import manifest, npm_scripts
from stepstack.checks.discovery.npm_scripts import (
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
    named_paths,
)
from stepstack.checks.discovery.runners import (
    Runner,
    placed,
    simple_runner,
)
from stepstack.checks.discovery.shell_commands import (
    TEST_TOOLS,
    ShellCommand,
)

_BUILT_FOLDER = re.compile(r"""[/ ](dist|build|lib|out|esm|cjs)[/"']""")


class NpmRunners:
    def __init__(self, packages: Packages, graph: PackageGraph, ci: list[ShellCommand]) -> None:
        self._packages, self._graph, self._ci = packages, graph, ci
        self._tree = packages.tree

    def find(self) -> Iterator[Runner]:
        members = self._packages.of("npm")
        found = {package: runner for package in members if (runner := self._npm_scripts(package))}
        for package in members:
            inner, tests = self._packages.inside(package), self._packages.tests(package)
            if package in found:
                others_do_it = any(each in found and not each.optional for each in inner)
                if (
                    tests
                    or not others_do_it
                    or any(self._packages.tests(p) for p in inner if p not in found)
                ):
                    yield found[package]
            elif tests and not any(each in found for each in self._packages.around(package.folder)):
                yield from self._npm_without_script(package, tests)

    def builds(self, package: Package, *, own_tests: bool) -> list[ShellCommand]:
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
        if not own or (len(own) < len(steps) and elsewhere and not self._packages.tests(package)):
            return None
        builds = [
            step
            for step in self.builds(package, own_tests=True)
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
        return Runner("npm", placed(spelled, package), (*builds, *own), package, families)

    def _npm_without_script(self, package: Package, tests: list[str]) -> Iterator[Runner]:
        imported = self._graph.imported_names(tests)
        known = {"node:test": "node --test", "vitest": "vitest run", "@jest/globals": "jest"}
        declared = self._packages.declared_names(package)
        texts = [text for name, text in known.items() if name in imported]
        for text in (*texts, *(name for name in ("jest", "mocha") if name in declared))[:1]:
            yield simple_runner("npm", package, text, *self.builds(package, own_tests=True))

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
        tests = self._packages.tests(package)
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
