"""Records coverage during the test runs that the checks make anyway."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from stepstack.checks.discovery.runners import Runner, lacks_modules
from stepstack.checks.evidence.changed_code import Statements
from stepstack.checks.evidence.line_coverage import Meter, MeterPaths
from stepstack.checks.evidence.meters import meters_for
from stepstack.checks.tests.execution import Executor, TestRunOptions
from stepstack.checks.tests.suite_run import SuiteRun, TestSelection
from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Settings
from stepstack.sandbox.sandbox import Sandbox
from stepstack.workspace.snapshot import Snapshot

OldRun = Callable[[Runner], SuiteRun | None]


class MeasuringExecutor(Executor):
    def __init__(self, settings: Settings, sandbox: Sandbox) -> None:
        super().__init__(settings, sandbox)
        self._watched: dict[str, tuple[Statements, OldRun]] = {}

    @contextmanager
    def watching(self, tree: Snapshot, files: Statements, old_run: OldRun) -> Iterator[None]:
        """Measure these files in the runs of this tree. `old_run` gives the baseline's results."""
        self._watched[tree.digest] = (files, old_run)
        try:
            yield
        finally:
            self._watched.pop(tree.digest, None)

    def run(
        self, tree: Snapshot, runner: Runner, options: TestRunOptions, cancel: CancelToken
    ) -> SuiteRun:
        """Run the tests. If measuring may have made them fail, run them again without it."""
        files, old_run = self._watched.get(tree.digest, ({}, None))
        meters = [meter for meter in meters_for(runner, tree, files) if meter.is_passive]
        if not meters or old_run is None or runner.kind == "check_command":
            return super().run(tree, runner, options, cancel)
        run = replace(self.measure(tree, runner, options, meters, cancel), watched=files)
        old = old_run(runner) or SuiteRun()
        fresh = run.failures.keys() - old.failures.keys()
        if not (run.stopped or run.unexplained or run.not_set_up):
            if not fresh:
                return run
            if run.selectable and not any(run.results[test].uncollected for test in fresh):
                alone = replace(options, selection=TestSelection.of(fresh))
                if not super().run(tree, runner, alone, cancel).having("passed"):
                    return run
        gap = "The tests fail while their coverage is measured."
        coverage = tuple(replace(each, gap=gap, under_pytest_cov=False) for each in run.coverage)
        return replace(super().run(tree, runner, options, cancel), coverage=coverage, watched=files)

    def measure(
        self,
        tree: Snapshot,
        runner: Runner,
        options: TestRunOptions,
        meters: Sequence[Meter],
        cancel: CancelToken,
    ) -> SuiteRun:
        """Run the tests under these meters, and return the run with what each one read."""
        if lacks_modules(runner, tree):
            return super().run(tree, runner, options, cancel)
        with (
            self.checkout(tree, cancel) as copy,
            tempfile.TemporaryDirectory(dir=copy.scratch, ignore_cleanup_errors=True) as folder,
        ):
            places = [
                MeterPaths(Path(tempfile.mkdtemp(dir=folder)), copy.path, copy.inside)
                for _ in meters
            ]
            arguments, env = dict(options.arguments), dict(options.env)
            for meter, place in zip(meters, places, strict=True):
                added = meter.prepare(place)
                env |= added.env
                for tool, words in added.arguments.items():
                    arguments[tool] = [*arguments.get(tool, ()), *words]
            options = replace(options, arguments=arguments, env=env)
            run, _ = self.run_in(copy, tree, runner, options, cancel)
            coverage = (meter.read(place) for meter, place in zip(meters, places, strict=True))
            return replace(run, coverage=tuple(coverage))
