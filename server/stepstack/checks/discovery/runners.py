"""Which test runners a project has, found without running anything."""

import posixpath
import re
import shlex
from dataclasses import dataclass
from typing import Literal

from stepstack.checks.discovery.config_files import (
    configuration,
    has_npm_dependencies,
    is_auxiliary,
    npm_scripts,
)
from stepstack.core.settings import Settings
from stepstack.syntax.test_files import is_python_test, is_test_file
from stepstack.workspace.snapshot import Snapshot

Kind = Literal["pytest", "npm", "go", "cargo", "test_command", "check_command"]

_FOUND_BY_PYTEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_COMMANDS: dict[Kind, tuple[str, ...]] = {
    "npm": ("npm", "test"),
    "go": ("go", "test", "-json", "./..."),
    "cargo": ("cargo", "test", "--no-fail-fast"),
}


@dataclass(frozen=True)
class Runner:
    kind: Kind
    command: tuple[str, ...] | str
    """A string goes to the shell. For pytest, the arguments of the project's interpreter."""
    folder: str = ""
    """Empty, or ending with a slash."""

    @property
    def name(self) -> str:
        if isinstance(self.command, str):
            return f"`{self.command}`"
        name = "pytest" if self.kind == "pytest" else f"{self.kind} test"
        return f"{name} in {self.folder}" if self.folder else name

    @property
    def uses_pytest(self) -> bool:
        return self.kind == "pytest" or (self.kind == "test_command" and "pytest" in self.command)

    def spelled(self, tree: Snapshot) -> str:
        """In full, so that trust is asked again when it changes."""
        if isinstance(self.command, str):
            return self.command
        text = shlex.join(("python", *self.command) if self.kind == "pytest" else self.command)
        if self.kind == "npm":
            scripts = npm_scripts(tree, self.folder)
            steps = [scripts[name] for name in ("pretest", "test", "posttest") if name in scripts]
            text += f" ({' && '.join(map(str, steps))})"
        return f"{text} in {self.folder}" if self.folder else text


def runners_of(tree: Snapshot, settings: Settings) -> list[Runner]:
    extra = [Runner("check_command", command) for command in settings.check_commands]
    if settings.test_command:
        return [Runner("test_command", settings.test_command), *extra]
    npm = [folder for folder in _manifests(tree, "package.json") if _has_tests(tree, folder)]
    folders: dict[Kind, list[str]] = {
        "npm": npm,
        "go": _manifests(tree, "go.mod"),
        "cargo": _manifests(tree, "Cargo.toml"),
    }
    found = [
        Runner(kind, _COMMANDS[kind], folder)
        for kind, candidates in folders.items()
        for folder in ([""] if "" in candidates else candidates)
    ]
    return [*_pytest(tree), *found, *extra]


def lacks_modules(runner: Runner, tree: Snapshot) -> bool:
    """An npm script that needs packages, none of which are installed."""
    if runner.kind != "npm" or not has_npm_dependencies(tree, runner.folder):
        return False
    if str(npm_scripts(tree, runner.folder).get("test")).startswith("node "):
        return False
    return not any((tree.root / folder / "node_modules").is_dir() for folder in ("", runner.folder))


def _pytest(tree: Snapshot) -> list[Runner]:
    python = [path for path in tree.paths if path.endswith(".py")]
    if configuration(tree, "pytest") or any(map(_FOUND_BY_PYTEST.search, python)):
        return [Runner("pytest", ("-m", "pytest"))]
    # pytest passes over tests.py, and what else unittest would find, unless it is named.
    named = sorted(
        path
        for path in python
        if (is_python_test(path) or is_test_file(path))
        and re.search(r"^\s*(async )?def test", tree.peek_text(path), re.MULTILINE)
    )
    return [Runner("pytest", ("-m", "pytest", *named))] if named else []


def _manifests(tree: Snapshot, name: str) -> list[str]:
    """The folders, at most one deep, that hold a manifest of this name."""
    return sorted(
        path.removesuffix(name)
        for path in tree.paths
        if path.endswith(name)
        and posixpath.basename(path) == name
        and path.count("/") <= 1
        and not is_test_file(path)
        and not is_auxiliary(path)
    )


def _has_tests(tree: Snapshot, folder: str) -> bool:
    script = str(npm_scripts(tree, folder).get("test", ""))
    return bool(script) and "no test specified" not in script
