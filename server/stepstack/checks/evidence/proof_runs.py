"""Makes the test runs that a proof needs, where it can while the checks are still running."""

import os
import sys
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from stepstack.checks.discovery.runners import Runner
from stepstack.checks.evidence.forking_executor import ForkingExecutor
from stepstack.checks.result_cache import ResultCache
from stepstack.checks.tests.execution import TestRunOptions
from stepstack.checks.tests.suite_run import CaseResult, SuiteRun, TestSelection
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import StepstackError
from stepstack.workspace.snapshot import Snapshot

Place = Literal["checks", "split", "beside"]
"""Where the runs are made: in the checks' copy, only those on the old code in a copy beside it,
or all of them there."""

_MOST_FILES = 10_000
_MOST_STOPS = 3


class ProofRuns:
    """One runner's runs for one proof. Each is made once, by the first thread that asks."""

    def __init__(self, runner: Runner, cache: ResultCache) -> None:
        self.place: Place = "checks"
        self.on_new_code = self._on_old_code = ForkingExecutor(cache.executor, "sandbox")
        self._runner, self._cache = runner, cache
        self._runs: dict[Hashable, Future[SuiteRun]] = {}
        self._closing = CancelToken()
        self._ahead: threading.Thread | None = None

    def can_run_ahead(self, tree: Snapshot) -> bool:
        """Return whether a second run at the same time is safe, and likely to save time.

        Only bubblewrap gives each run its own ports and temporary files. A compiler would have to
        build everything a second time.
        """
        runner = self._runner
        return (
            self._ahead is None
            and sys.platform == "linux"
            and self._cache.executor.offline
            and len(os.sched_getaffinity(0)) > 1
            and runner.kind in ("pytest", "django", "npm")
            and not any(step.builds for step in runner.steps)
            and len(tree.paths) <= _MOST_FILES
        )

    def run_ahead(self, work: Callable[[CancelToken], None], cancel: CancelToken) -> None:
        """Start `work` on a thread. It asks for the runs that the proof is likely to need."""

        def run() -> None:
            # Whoever needs a run that has failed meets the error then.
            with suppress(StepstackError, OSError), cancel.on_cancel(self._closing.cancel):
                work(self._closing)

        self._on_old_code = ForkingExecutor(self._cache.executor, "proof")
        # Forks are so short that one copy has time for all of them.
        self.place = "beside" if self._runner.kind == "pytest" else "split"
        if self.place == "beside":
            self.on_new_code = self._on_old_code
        self._ahead = threading.Thread(target=run, daemon=True)
        self._ahead.start()

    def first_on_old(
        self, tree: Snapshot, options: TestRunOptions, cancel: CancelToken
    ) -> SuiteRun:
        """Run tests on the old code. The result of an earlier check may stand for that."""

        def run() -> SuiteRun:
            if self.place == "beside":  # This copy must see the old code twice in a row.
                first = self._on_old_code.run(tree, self._runner, options, cancel)
            else:
                first = self._cache.of(tree).run(self._runner, options, cancel, self._on_old_code)
            return self._to_the_end(first, tree, options, cancel)

        return self._once(("first", tree.digest, options.selection), run, cancel)

    def again_on_old(
        self, tree: Snapshot, options: TestRunOptions, cancel: CancelToken
    ) -> SuiteRun:
        def run() -> SuiteRun:
            first = self._on_old_code.run(tree, self._runner, options, cancel)
            return self._to_the_end(first, tree, options, cancel)

        return self._once(("old", tree.digest, options.selection), run, cancel)

    def again_on_new(
        self, tree: Snapshot, options: TestRunOptions, cancel: CancelToken
    ) -> SuiteRun:
        def run() -> SuiteRun:
            return self.on_new_code.run(tree, self._runner, options, cancel)

        return self._once(("new", options.selection), run, cancel)

    def close(self) -> None:
        self._closing.cancel()
        if self._ahead:
            self._ahead.join()
        self._on_old_code.close()
        self.on_new_code.close()

    def _once(self, key: Hashable, run: Callable[[], SuiteRun], cancel: CancelToken) -> SuiteRun:
        own = Future[SuiteRun]()
        future = self._runs.setdefault(key, own)
        if future is own:
            try:
                own.set_result(run())
            except BaseException as error:
                own.set_exception(error)
                raise
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        cancel.wait(done)
        return future.result()

    def _to_the_end(
        self, run: SuiteRun, tree: Snapshot, options: TestRunOptions, cancel: CancelToken
    ) -> SuiteRun:
        """Count a test that hung or crashed as failed, and run the tests that it cut off."""
        results = dict(run.results)
        for stops in range(1, _MOST_STOPS + 1):
            if not run.stopped:
                break
            if run.stopped.test in run.pending:
                results[run.stopped.test] = CaseResult("failed", run.stopped)
            rest = set(run.pending - results.keys())
            if not (rest and run.selectable) or stops == _MOST_STOPS:
                break
            options = replace(options, selection=TestSelection.of(rest))
            run = self._on_old_code.run(tree, self._runner, options, cancel)
            results |= run.results
        return replace(run, results=results, pending=run.pending - results.keys())
