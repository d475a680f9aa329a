"""Runs a runner's steps in a checked-out copy, and reads their results."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from stepstack.checks.command_output import CommandOutput
from stepstack.checks.discovery.makefiles import made_by
from stepstack.checks.discovery.packages import folders_above
from stepstack.checks.discovery.runners import CMAKE_BUILD, Runner
from stepstack.checks.discovery.shell_commands import TEST_TOOLS, ShellCommand
from stepstack.checks.lint.gate_reports import placed_lines, with_source_lines
from stepstack.checks.tests.command_report import run_from_output, xml_files
from stepstack.checks.tests.pytest_report import (
    ProbeEvent,
    ended_early,
    read_events,
    run_from_events,
)
from stepstack.checks.tests.reporters import reporting_command
from stepstack.checks.tests.suite_run import Interrupted, SuiteRun, joined
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.process import Result
from stepstack.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from stepstack.checks.tests.execution import Executor, TestRunOptions

_PLUGIN = "stepstack_pytest.reporter"
_QUIET_PYTEST = ("-q", "--tb=native", "--show-capture=no", "--color=no", "-rN")
_PYTEST_PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
_UNATTENDED = {
    "CI": "true",  # Turns off watch modes and the writing of snapshots.
    "NO_COLOR": "1",
    "RUST_BACKTRACE": "0",
    "CARGO_TERM_COLOR": "never",
    "npm_config_update_notifier": "false",
}
_NO_TESTS_COLLECTED = 5
_GRACE = 1.0  # For the probe to say where a test hung, before its process is killed.
SPARE_MEMORY = 2 * 2**30
"""Bytes that a run may take beyond twice the baseline's peak."""


@dataclass(frozen=True)
class Invocation:
    executor: "Executor"
    tree: Snapshot
    runner: Runner
    options: "TestRunOptions"
    copy: Copy
    cancel: CancelToken

    def run(self) -> tuple[SuiteRun, list[ProbeEvent]]:
        runs: list[tuple[ShellCommand, SuiteRun]] = []
        events, skipped = list[ProbeEvent](), list[str]()
        for step in self.runner.steps:
            # After a failure only known tools go on: an unknown command may rely on the `&&`.
            if any(run.red for _, run in runs) and step.tool not in TEST_TOOLS and not step.builds:
                skipped.append(step.text)
                continue
            run, more = self._pytest(step) if self.runner.kind == "pytest" else self._command(step)
            events += more
            if step.tool == "tsc" and not run.stopped and not run.not_set_up:
                continue  # It has written its output, and its errors are reported by its gate.
            if run.not_set_up or run.stopped or (run.red and step.builds and step.tool):
                return run, events
            runs.append((step, run))
        run = joined([(step.text, step.builds, run) for step, run in runs])
        unfinished = [*run.unfinished, *(f"`{text}` did not run" for text in skipped)]
        return replace(run, selection=self.options.selection, unfinished=tuple(unfinished)), events

    def _pytest(self, step: ShellCommand) -> tuple[SuiteRun, list[ProbeEvent]]:
        python = self.executor.python(self.tree, self.runner.folder)
        lacking, extra = self.executor.without_pytest, self.options.arguments.get("pytest", ())
        command = (python, *shlex.split(step.text)[1:], *_QUIET_PYTEST, "-p", _PLUGIN, *extra)
        if python not in lacking:
            run, events, output = self._start(step, command, {})
            if not events and "No module named pytest" in output.text:
                lacking.add(python)
        if python in lacking:
            paths = [dict(step.env).get("PYTHONPATH"), self.options.env.get("PYTHONPATH")]
            path = os.pathsep.join(filter(None, [*paths, _copy_of_our_pytest(self.copy)]))
            run, events, output = self._start(step, command, {"PYTHONPATH": path})
        if not events and not output.timed_out:
            problem = output.finding()
            if output.status == 0:
                return SuiteRun(stopped=ended_early(problem)), events
            cause = problem.message.removeprefix(f"{self.runner.name}: ")
            if python in lacking:
                cause = "it is not installed"
            fix = f"Run `{python} -m pip install pytest`, or name another interpreter in "
            message = f"pytest could not start: {cause}. {fix}STEPSTACK_PYTHON."
            return SuiteRun(unexplained=problem, not_set_up=message), events
        return run, events

    def _command(self, step: ShellCommand) -> tuple[SuiteRun, list[ProbeEvent]]:
        env = dict(_UNATTENDED)
        if step.tool == "make" and any(re.search(r"\.h(h|pp|xx)?$", p) for p in self.tree.overlay):
            made = made_by(step, self.tree)
            if made and "config.status" not in made[0].recipes:
                env["MAKEFLAGS"] = "-B"  # Many Makefiles do not say which objects need a header.
        self._prepare_build_folder(step)
        may_run_pytest = step.tool in ("", "pytest", "make") and not step.builds
        if may_run_pytest and self.runner.kind in ("test_command", "make"):
            options = f"{os.environ.get('PYTEST_ADDOPTS', '')} -p {_PLUGIN}"
            run, events, output = self._start(step, None, {**env, "PYTEST_ADDOPTS": options})
            # A command that sets its own PYTHONPATH cannot load the probe, but can write JUnit.
            if events or f'importing plugin "{_PLUGIN}"' not in output.text:
                return run, events
            env["PYTEST_ADDOPTS"] = "--junitxml=stepstack-junit.xml --maxfail=0"
        return self._start(step, None, env)[:2]

    def _prepare_build_folder(self, step: ShellCommand) -> None:
        folder = self.copy.path / step.folder
        if step.tool == "cmake" and CMAKE_BUILD in step.words and folder.is_dir():
            # With this tag the folder outlasts the checkout, so the next build is incremental.
            (folder / CMAKE_BUILD).mkdir(exist_ok=True)
            (folder / CMAKE_BUILD / "CACHEDIR.TAG").touch()
        elif step.tool == "mvn":
            for pom in (path for path in self.tree.paths if path.endswith("pom.xml")):
                target = pom.removesuffix("pom.xml") + "target"
                if target in self.tree.listing.ignored:  # Classes of deleted sources stay there.
                    shutil.rmtree(self.copy.path / target, ignore_errors=True)

    def _start(
        self, step: ShellCommand, command: Sequence[str] | None, env: dict[str, str]
    ) -> tuple[SuiteRun, list[ProbeEvent], CommandOutput]:
        options, settings = self.options, self.executor.settings
        finds_xml = step.tool in ("", "make", "mvn", "pytest") and not step.builds
        finds_xml &= self.runner.kind not in ("pytest", "check_command")
        xml_before = xml_files(self.copy.path) if finds_xml else set()
        timeout = settings.test_timeout if step.builds else self._timeout()
        with self._job(timeout) as folder:
            job, report = str(folder / "job.json"), folder / "results"
            env = {**dict(step.env), **({} if step.builds else options.env), **env}
            env[
                "STEPSTACK_UNITTEST"
                if step.tool in ("unittest", "django test")
                else "STEPSTACK_JOB"
            ] = job
            try:
                result = self.executor.start(
                    self.copy,
                    self.tree,
                    command or self._text(step, report),
                    step.folder,
                    env,
                    timeout + _GRACE,
                    self.cancel,
                )
            except Cancelled:
                output = self._output(step, Result(0, "", False, 0))
                partial = run_from_events(read_events(folder / "report"), "", output)
                raise Interrupted(replace(partial, stopped=None)) from None
            events = read_events(folder / "report")
            stacks = (folder / "stacks").read_text("utf-8", "replace")
            written = xml_files(self.copy.path) - xml_before if finds_xml else set()
            files = [report] if report.exists() else sorted(path for path, _ in written)
            reports = [file.read_text("utf-8", "replace") for file in files]
        output, excused = self._output(step, result), False
        if self.runner.kind == "pytest" or events:
            run = replace(run_from_events(events, stacks, output), selection=options.selection)
            run = replace(run, selectable=step.tool not in ("unittest", "django test"))
            # Part of a suite may fail a threshold, such as coverage, that is meant for the whole.
            excused = run.selectable and bool(options.selection or options.collect_only)
            excused |= result.status == _NO_TESTS_COLLECTED
            if run.pending and not run.stopped and not options.collect_only:
                run = replace(run, stopped=ended_early(output.finding()))
        else:
            run = run_from_output(output, reports, step.tool)
        if result.status and not run.red and not excused:
            run = replace(run, unexplained=output.finding())
            if self.runner.kind == "check_command" and len(self.runner.steps) == 1:
                placed = with_source_lines(list(placed_lines(output)), self.tree)
                run = replace(run, placed=tuple(placed))
        if run.failures and self._stops_at_a_failure(step):
            unfinished = f"the rest of `{step.text}` may not have run"
            run = replace(run, unfinished=(*run.unfinished, unfinished))
        run = replace(run, left_out=tuple(self.copy.left_out))
        hung = run.selectable and run.stopped
        return run if hung else replace(run, seconds=result.seconds), events, output

    def _text(self, step: ShellCommand, report: Path) -> str:
        extra = self.options.arguments.get(step.tool, ())
        text = reporting_command(step, report, self.options.selection, extra)
        # Yarn's Plug'n'Play has no node_modules, so only Yarn can find the programs.
        is_pnp = any((self.tree.root / f / ".pnp.cjs").exists() for f in folders_above(step.folder))
        return f"yarn exec {shlex.quote(text)}" if is_pnp and self.runner.kind == "npm" else text

    def _stops_at_a_failure(self, step: ShellCommand) -> bool:
        """Return whether the step is several commands, of which a failure may skip some."""
        if made := made_by(step, self.tree):
            return len([line for line in made[1] if not re.search(r"^echo | -[co] ", line)]) > 1
        is_script = step.program in ("sh", "bash") or step.program.endswith(".sh")
        return is_script or "&&" in step.tokens

    def _stall(self) -> float | None:
        """Return the seconds of computing after which one test counts as hung."""
        like, timeout = self.options.like, self.executor.settings.test_timeout
        return max(timeout / 60, 1) + 3 * like.seconds if like else None

    def _timeout(self) -> float:
        most = self.executor.settings.test_timeout
        limit = min(self.options.timeout or most, most)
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
                "without": sorted(selection.without) if selection else [],
                "excluded": self.runner.excluded,
                "collect_only": self.options.collect_only,
                "trace": self.options.trace,
                "expects_a_hang": bool(like and like.hung),
                "offline": self.executor.offline,
                "deadline": time.time() + timeout,
                "stall": self._stall(),
                "memory": like and SPARE_MEMORY + 2 * like.memory,
                **self.options.edit_trials,
            }
            (folder / "job.json").write_text(json.dumps(job), "utf-8")
            yield folder

    def _output(self, step: ShellCommand, result: Result) -> CommandOutput:
        roots = (self.copy.path, Path(self.copy.inside), self.tree.root)
        name = f"`{step.text}`" if step.builds else self.runner.name
        return CommandOutput(
            name, result.output, result.status, result.timed_out, self.tree, roots, step.folder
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
