"""Runs one test runner on one tree, in the private copy."""

import fnmatch
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from stepstack.checks.discovery.packages import folders_above
from stepstack.checks.discovery.programs import python_for
from stepstack.checks.discovery.runners import Runner, lacks_modules
from stepstack.checks.tests.invocation import Invocation
from stepstack.checks.tests.pytest_report import (
    ProbeEvent,
)
from stepstack.checks.tests.suite_run import SuiteRun, TestSelection
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.core.settings import Settings
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.environment import command_environment
from stepstack.sandbox.process import Result
from stepstack.sandbox.sandbox import Sandbox
from stepstack.workspace.secrets.values import is_secret_name
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class TestRunOptions:
    """How to run a suite."""

    selection: TestSelection | None = None
    like: SuiteRun | None = None
    """A run of the same suite, from which the limits on time and memory follow."""
    collect_only: bool = False
    trace: tuple[str, ...] = ()
    """Failing tests, whose lines are recorded first; then those of the others."""
    edit_trials: Mapping[str, object] = field(default_factory=dict)
    """The job for `probe/stepstack_pytest/edit_trials.py`, which then runs in the tests' place."""
    timeout: float | None = None
    arguments: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """More arguments, by the `tool` of the step that gets them, such as "pytest" or "go test"."""
    env: Mapping[str, str] = field(default_factory=dict)
    """More variables, for the steps that run tests."""


@dataclass(frozen=True)
class Launch:
    """A command, with what it needs besides the copy's own environment."""

    command: Sequence[str] | str
    env: Mapping[str, str]
    folder: str
    programs: Sequence[Path]


class Executor:
    """Starts the commands of the checks, each with its package's environment."""

    def __init__(self, settings: Settings, sandbox: Sandbox) -> None:
        self.settings = settings
        self.sandbox = sandbox
        self.without_pytest: set[str] = set()
        """Interpreters that turned out to lack pytest."""

    @property
    def offline(self) -> bool:
        """Whether the sandbox keeps commands from the network."""
        return self.sandbox.confined and not self.settings.sandbox_network

    def withheld(self) -> list[str]:
        """Return the names of the user's variables that tests do not get, as they hold secrets."""
        given = command_environment(self.settings.api_key) | self._passed_on()
        return [
            name
            for name, value in os.environ.items()
            if name not in given
            and not name.startswith(("STEPSTACK_", "GIT_", "VSCODE_", "SSH_"))
            and (is_secret_name(name) or name.startswith("OPENAI_") or "://" in value)
        ]

    def python(self, tree: Snapshot, folder: str = "") -> str:
        return python_for(tree.root, folder, self.settings)

    def python_if_any(self, tree: Snapshot, folder: str = "") -> str | None:
        with suppress(SetupError):  # A missing interpreter is reported by whatever needs it.
            return self.python(tree, folder)
        return None

    def run(
        self, tree: Snapshot, runner: Runner, options: TestRunOptions, cancel: CancelToken
    ) -> SuiteRun:
        return self.run_with_events(tree, runner, options, cancel)[0]

    def run_with_events(
        self, tree: Snapshot, runner: Runner, options: TestRunOptions, cancel: CancelToken
    ) -> tuple[SuiteRun, list[ProbeEvent]]:
        if lacks_modules(runner, tree):
            fix = f"Run `npm install` in {runner.folder or 'the project'}."
            if str(PurePosixPath(runner.folder, "package.json")) not in tree.base.paths:
                fix = f"Its package.json is new, so first take it with `accept --unverified`. {fix}"
            return SuiteRun(not_set_up=f"{runner.name} has no node_modules. {fix}"), []
        with self.checkout(tree, cancel) as copy:
            return self.run_in(copy, tree, runner, options, cancel)

    def checkout(self, tree: Snapshot, cancel: CancelToken) -> AbstractContextManager[Copy]:
        return self.sandbox.checkout(tree, cancel)

    def run_in(
        self,
        copy: Copy,
        tree: Snapshot,
        runner: Runner,
        options: TestRunOptions,
        cancel: CancelToken,
    ) -> tuple[SuiteRun, list[ProbeEvent]]:
        """Run in a copy that the caller has checked out, and can read afterwards."""
        return Invocation(self, tree, runner, options, copy, cancel).run()

    def start(
        self,
        copy: Copy,
        tree: Snapshot,
        command: Sequence[str] | str,
        folder: str,
        env: Mapping[str, str],
        timeout: float,
        cancel: CancelToken,
    ) -> Result:
        """Run a command in a package's folder, with that package's programs first on PATH."""
        programs = [tree.root / above / "node_modules" / ".bin" for above in folders_above(folder)]
        env = {**self._passed_on(), **env}
        python = self.python_if_any(tree, folder)
        if python and folder and python != self.python_if_any(tree):
            programs.append(Path(python).parent)
            env["VIRTUAL_ENV"] = str(Path(python).parent.parent)
        if not (copy.path / folder).is_dir():
            return Result(1, f"The folder {folder} no longer exists.", False, 0)
        return self.launch(copy, Launch(command, env, folder, programs), timeout, cancel)

    def launch(self, copy: Copy, launch: Launch, timeout: float, cancel: CancelToken) -> Result:
        return copy.run(
            launch.command,
            timeout=timeout,
            cancel=cancel,
            env=launch.env,
            cwd=launch.folder,
            programs=launch.programs,
        )

    def _passed_on(self) -> dict[str, str]:
        patterns = [
            name for entry in self.settings.pass_env for name in re.findall(r"[^\s,]+", entry)
        ]
        names = {name for pattern in patterns for name in fnmatch.filter(os.environ, pattern)}
        return {name: os.environ[name] for name in names if not name.startswith("STEPSTACK_")}
