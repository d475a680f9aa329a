"""Runs one test runner on one tree, in the private copy."""

import importlib.util
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from stepstack.checks.command_output import CommandOutput
from stepstack.checks.discovery.runners import Runner, lacks_modules
from stepstack.checks.tests.command_report import run_from_output, xml_files
from stepstack.checks.tests.pytest_report import (
    ProbeEvent,
    ended_early,
    read_events,
    run_from_events,
)
from stepstack.checks.tests.suite_run import Interrupted, SuiteRun, TestSelection
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled
from stepstack.core.settings import Settings
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.interpreter import find_python
from stepstack.sandbox.sandbox import Sandbox
from stepstack.workspace.snapshot import Snapshot

_PLUGIN = "stepstack_pytest.reporter"
_QUIET_PYTEST = ("-q", "--tb=native", "--show-capture=no", "--color=no", "-rN")
_PYTEST_PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
_NO_TESTS_COLLECTED = 5
_GRACE = 1.0  # For the probe to say where a test hung, before its process is killed.
SPARE_MEMORY = 2 * 2**30
"""Bytes that a run may take beyond twice the baseline's peak."""


@dataclass(frozen=True)
class TestRunOptions:
    """How to run a suite."""

    selection: TestSelection | None = None
    like: SuiteRun | None = None
    """A run of the same suite, from which the limits on time and memory follow."""
    collect_only: bool = False
    trace: tuple[str, ...] = ()
    """Failing tests, whose lines are recorded first; then those of the others."""
    timeout: float | None = None


class Executor:
    def __init__(self, settings: Settings, sandbox: Sandbox) -> None:
        self.settings = settings
        self.sandbox = sandbox
        self._without_pytest: set[str] = set()

    @property
    def offline(self) -> bool:
        """Whether the sandbox keeps commands from the network."""
        return self.sandbox.confined and not self.settings.sandbox_network

    def python(self, tree: Snapshot) -> str:
        return find_python(tree.root, self.settings)

    def forget_installations(self) -> None:
        self._without_pytest.clear()

    def run(
        self, tree: Snapshot, runner: Runner, options: TestRunOptions, cancel: CancelToken
    ) -> SuiteRun:
        return self.run_with_events(tree, runner, options, cancel)[0]

    def run_with_events(
        self, tree: Snapshot, runner: Runner, options: TestRunOptions, cancel: CancelToken
    ) -> tuple[SuiteRun, list[ProbeEvent]]:
        if lacks_modules(runner, tree):
            fix = f"Run `npm install` in {runner.folder or 'the project'}."
            return SuiteRun(not_set_up=f"{runner.name} has no node_modules. {fix}"), []
        with self.sandbox.checkout(tree, cancel) as copy:
            call = _Invocation(self.settings, tree, runner, options, copy, cancel)
            if runner.kind == "pytest":
                return self._pytest(call, self.python(tree))
            return self._command(call)

    def _pytest(self, call: "_Invocation", python: str) -> tuple[SuiteRun, list[ProbeEvent]]:
        command = (python, *call.runner.command, *_QUIET_PYTEST, "-p", _PLUGIN)
        if python not in self._without_pytest:
            run, events, output = call.run(command, {})
            if not events and "No module named pytest" in output.text:
                self._without_pytest.add(python)
        if python in self._without_pytest:
            run, events, output = call.run(command, {"PYTHONPATH": _copy_of_our_pytest(call.copy)})
        if not events and not output.timed_out:
            problem = output.finding()
            if output.status == 0:
                return SuiteRun(stopped=ended_early(problem)), events
            cause = problem.message.removeprefix("pytest: ")
            if python in self._without_pytest:
                cause = "it is not installed"
            fix = f"Run `{python} -m pip install pytest`, or name another interpreter in "
            message = f"pytest could not start: {cause}. {fix}STEPSTACK_PYTHON."
            return SuiteRun(unexplained=problem, not_set_up=message), events
        return run, events

    def _command(self, call: "_Invocation") -> tuple[SuiteRun, list[ProbeEvent]]:
        env = {
            "CI": "true",  # Turns off watch modes and the writing of snapshots.
            "NO_COLOR": "1",
            "RUST_BACKTRACE": "0",
            "npm_config_update_notifier": "false",
        }
        if call.runner.kind == "test_command":
            options = f"{os.environ.get('PYTEST_ADDOPTS', '')} -p {_PLUGIN}"
            run, events, output = call.run(call.runner.command, {**env, "PYTEST_ADDOPTS": options})
            # A command that sets its own PYTHONPATH cannot load the probe, but can write JUnit.
            if events or f'importing plugin "{_PLUGIN}"' not in output.text:
                return run, events
            env["PYTEST_ADDOPTS"] = "--junitxml=stepstack-junit.xml --maxfail=0"
        return call.run(call.runner.command, env)[:2]


@dataclass(frozen=True)
class _Invocation:
    """Runs a command in a checked-out copy, and reads its results."""

    settings: Settings
    tree: Snapshot
    runner: Runner
    options: TestRunOptions
    copy: Copy
    cancel: CancelToken

    def run(
        self, command: tuple[str, ...] | str, env: dict[str, str]
    ) -> tuple[SuiteRun, list[ProbeEvent], CommandOutput]:
        writes_xml = self.runner.kind in ("test_command", "npm")
        xml_before = xml_files(self.copy.path) if writes_xml else set()
        timeout = self._timeout()
        with self._job(timeout) as folder:
            try:
                result = self.copy.run(
                    command,
                    timeout=timeout + _GRACE,
                    cancel=self.cancel,
                    env={**env, "STEPSTACK_JOB": str(folder / "job.json")},
                    cwd=self.runner.folder,
                )
            except Cancelled:
                partial = run_from_events(read_events(folder / "report"), "", self._output("", 0))
                raise Interrupted(replace(partial, stopped=None)) from None
            events = read_events(folder / "report")
            stacks = (folder / "stacks").read_text("utf-8", "replace")
        output = self._output(result.output, result.status, result.timed_out)
        if self.runner.kind == "pytest" or (events and self.runner.kind == "test_command"):
            run = replace(run_from_events(events, stacks, output), selection=self.options.selection)
            # Part of a suite may fail a threshold, such as coverage, that is meant for the whole.
            excused = bool(self.options.selection) or self.options.collect_only
            excused |= result.status == _NO_TESTS_COLLECTED
            if run.pending and not run.stopped and not self.options.collect_only:
                run = replace(run, stopped=ended_early(output.finding()))
        else:
            written = xml_files(self.copy.path) - xml_before if writes_xml else set()
            run = run_from_output(output, [path for path, _ in written])
            excused = False
        if result.status and not run.red and not excused:
            run = replace(run, unexplained=output.finding())
        run = replace(run, left_out=tuple(self.copy.left_out))
        hung = run.selectable and run.stopped
        return run if hung else replace(run, seconds=result.seconds), events, output

    def _stall(self) -> float | None:
        """Return the seconds of computing after which one test counts as hung."""
        like = self.options.like
        return max(self.settings.test_timeout / 60, 1) + 3 * like.seconds if like else None

    def _timeout(self) -> float:
        limit = min(self.options.timeout or self.settings.test_timeout, self.settings.test_timeout)
        like, stall = self.options.like, self._stall()
        # A baseline that stopped at a build error says nothing of how long the tests take.
        if like and stall and not like.selectable and not like.unexplained:
            return min(limit, 4 * stall)
        return limit

    @contextmanager
    def _job(self, timeout: float) -> Iterator[Path]:
        selection, like = self.options.selection, self.options.like
        with tempfile.TemporaryDirectory(dir=self.copy.scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / "stacks").touch()
            job = {
                "copy": str(self.copy.inside),
                "project": str(self.tree.root),
                "report": str(folder / "report"),
                "stacks": str(folder / "stacks"),
                "files": selection and sorted(selection.files),
                "tests": sorted(selection.tests) if selection and selection.tests else None,
                "collect_only": self.options.collect_only,
                "trace": self.options.trace,
                "deadline": time.time() + timeout,
                "stall": self._stall(),
                "memory": like and SPARE_MEMORY + 2 * like.memory,
            }
            (folder / "job.json").write_text(json.dumps(job), "utf-8")
            yield folder

    def _output(self, text: str, status: int, timed_out: bool = False) -> CommandOutput:
        roots = (self.copy.path, Path(self.copy.inside), self.tree.root)
        return CommandOutput(
            self.runner.name, text, status, timed_out, self.tree, roots, self.runner.folder
        )


def _copy_of_our_pytest(copy: Copy) -> str:
    """Return a folder with a copy of our pytest, for a project that needs only unittest."""
    from importlib.metadata import version

    folder = copy.scratch / f"pytest-{version('pytest')}"
    if not folder.is_dir():
        staging = Path(tempfile.mkdtemp(dir=copy.scratch))
        for spec in filter(None, map(importlib.util.find_spec, _PYTEST_PACKAGES)):
            origin = Path(spec.origin or "")
            if spec.submodule_search_locations:
                shutil.copytree(origin.parent, staging / spec.name)
            else:
                shutil.copy(origin, staging)
        staging.rename(folder)
    return str(folder)
