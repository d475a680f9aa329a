"""A test runner: the commands that test one package."""

from dataclasses import dataclass
from typing import Literal

from stepstack.checks.discovery.config_files import manifest
from stepstack.checks.discovery.languages import EVERY_FAMILY
from stepstack.checks.discovery.packages import (
    Package,
    folders_above,
    npm_dependencies,
)
from stepstack.checks.discovery.shell_commands import (
    ShellCommand,
)
from stepstack.sandbox.packages.layer import ecosystems_in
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
_NAMES = {"pytest": "pytest", "django": "manage.py test", "cmake": "ctest"}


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


def simple_runner(kind: RunnerKind, package: Package, text: str, *before: ShellCommand) -> Runner:
    """Return the runner that runs one command in the package's folder, after those `before`."""
    steps = (*before, ShellCommand(text, package.folder))
    families = package.families | ({"c"} if kind in ("go", "cargo") else set())
    return Runner(kind, placed(text, package), steps, package, families)


def lacks_modules(runner: Runner, tree: Snapshot) -> bool:
    """Return whether an npm script needs packages, and none are installed."""
    if runner.kind != "npm" or all(step.program == "node" for step in runner.steps):
        return False
    from_above = list(folders_above(runner.folder))
    needs = any(npm_dependencies(manifest(tree, folder + "package.json")) for folder in from_above)
    places = (
        tree.root / folder / name for folder in from_above for name in ("node_modules", ".pnp.cjs")
    )
    return needs and "node" not in ecosystems_in(tree.layer) and not any(p.exists() for p in places)


def placed(text: str, package: Package) -> str:
    return f"{text} in {package.folder}" if package.folder else text
