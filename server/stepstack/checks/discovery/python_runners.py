"""Finds how each Python package is tested: by pytest or by Django's own runner."""

import re
import shlex
from collections.abc import Iterator

from stepstack.checks.discovery.config_files import configuration
from stepstack.checks.discovery.package_graph import PackageGraph
from stepstack.checks.discovery.packages import (
    Package,
    Packages,
    named_paths,
)
from stepstack.checks.discovery.runners import (
    Runner,
    placed,
)
from stepstack.checks.discovery.shell_commands import (
    ShellCommand,
    unquoted,
)
from stepstack.checks.discovery.tox_and_nox import session_commands
from stepstack.syntax.test_files import is_python_test, is_test_file

_FOUND_BY_PYTEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_PYTEST_OPTIONS = re.compile(
    r"-[mkWco]|--(ds|ignore|ignore-glob|deselect|import-mode|doctest-glob)"
)


class PythonRunners:
    def __init__(self, packages: Packages, graph: PackageGraph) -> None:
        self._packages, self._graph, self._tree = packages, graph, packages.tree

    def find(self) -> Iterator[Runner]:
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
        ) or "pytest" in self._graph.imported_names(self._packages.tests(package)):
            return None
        commands = session_commands(tree, folder)
        env = next((each.env for each in commands if each.tool == "django test"), ())
        step = ShellCommand("python manage.py test --noinput", folder, env)
        return Runner("django", placed(step.text, package), (step,), package, package.families)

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
        imports_it = top in self._graph.imported_names(self._packages.tests(package)) and not own
        return imports_it or bool(testpaths and re.search(rf"\b{re.escape(top)}\b", testpaths[1]))
