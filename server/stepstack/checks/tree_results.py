"""What is known about one tree. Nothing is run twice on it."""

import threading
import time
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

from stepstack.checks.discovery.runners import Runner, runners_of
from stepstack.checks.lint.analysers import Analyser, Analysis, analyse, analysers_of
from stepstack.checks.tests.execution import Executor, Order
from stepstack.checks.tests.results import Interrupted, Selection, SuiteRun
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import StepstackError
from stepstack.workspace.snapshot import Snapshot

PATIENCE = 10.0
"""Seconds after which a baseline that is in the way is cut short, and finished only as needed."""


class Trial:
    def __init__(self, tree: Snapshot, executor: Executor) -> None:
        self.tree = tree
        self.born = time.monotonic()
        self.surveyed = False
        self._executor = executor
        self._runs: dict[tuple[Runner, Selection | None], SuiteRun] = {}
        self._unfinished: dict[Runner, SuiteRun] = {}
        self._analyses: dict[tuple[Analyser, frozenset[str] | None], Analysis] = {}
        self._background: Future[None] | None = None
        self._impatient_at = 0.0
        self._enough = CancelToken()
        self._closing = CancelToken()

    @property
    def started(self) -> bool:
        return self._background is not None

    @property
    def red(self) -> bool:
        return any(run.red for run in (*self._runs.values(), *self._unfinished.values()))

    def start(self, cancel: CancelToken) -> None:
        """Begins to run this tree's suites on a thread, as a baseline."""
        if self._background is None:
            self._background = Future()
            self._impatient_at = time.monotonic() + PATIENCE
            arguments = (self._background, cancel)
            threading.Thread(target=self._run_all, args=arguments, daemon=True).start()

    def wait(self, cancel: CancelToken, *, patient: bool) -> None:
        if not patient and not self._waited(cancel, max(self._impatient_at - time.monotonic(), 0)):
            self._enough.cancel()
        self._waited(cancel, None)

    def close(self) -> None:
        self._closing.cancel()
        self._waited(CancelToken(), None)

    def run(self, runner: Runner, order: Order, cancel: CancelToken) -> SuiteRun:
        known = self._runs.get((runner, None)) or self._runs.get((runner, order.selection))
        if known is None:
            known = self._executor.run(self.tree, runner, order, cancel)
            self.keep(runner, known)
        return known

    def keep(self, runner: Runner, run: SuiteRun) -> None:
        if not run.not_set_up:  # The user may mend that at any moment.
            self._runs[runner, run.selection] = run

    def inventory(self, runner: Runner, cancel: CancelToken) -> SuiteRun:
        """Every test, though those of a slow suite may be pending."""
        if (runner, None) in self._runs or runner not in self._unfinished:
            return self.run(runner, Order(), cancel)
        unfinished = self._unfinished[runner]
        if not unfinished.pending:  # It was cut short while collecting.
            unfinished = self._executor.run(self.tree, runner, Order(collect_only=True), cancel)
            self._unfinished[runner] = unfinished
            if not unfinished.pending:
                self.keep(runner, unfinished)
        return unfinished

    def including(
        self, runner: Runner, tests: set[str], like: SuiteRun, cancel: CancelToken
    ) -> SuiteRun:
        """The inventory, with results for these tests."""
        known = self.inventory(runner, cancel)
        wanted = (tests & known.pending) - {known.stopped.test if known.stopped else ""}
        if not wanted:
            return known
        more = self.run(runner, Order(Selection.of(wanted), like), cancel).results
        merged = replace(
            known, results={**known.results, **more}, pending=known.pending - more.keys()
        )
        if (runner, None) in self._runs:
            self._runs[runner, None] = merged
        else:
            self._unfinished[runner] = merged
        return merged

    def finished(self, runner: Runner) -> SuiteRun | None:
        """The whole run, if it says how long the tests take."""
        run = self._runs.get((runner, None))
        return run if run and (run.selectable or not run.stopped) else None

    def known(self, runner: Runner) -> SuiteRun | None:
        return self._runs.get((runner, None)) or self._unfinished.get(runner)

    def analysis(
        self, analyser: Analyser, paths: Collection[str] | None, cancel: CancelToken
    ) -> Analysis:
        key = (analyser, None if paths is None else frozenset(paths))
        known = self._analyses.get((analyser, None)) or self._analyses.get(key)
        if known is None:
            known = analyse(analyser, self.tree, paths, self._executor, cancel)
            if not known.problem:
                self._analyses[key] = known
        return known

    def _run_all(self, done: Future[None], cancel: CancelToken) -> None:
        closing = self._closing
        try:
            # Whoever needs a result that is missing runs it again, and meets the error then.
            with (
                suppress(StepstackError, OSError),
                cancel.on_cancel(closing.cancel),
                closing.on_cancel(self._enough.cancel),
            ):
                for linter in analysers_of(self.tree)[:1]:
                    self.analysis(linter, None, closing)
                for runner in runners_of(self.tree, self._executor.settings):
                    if runner.uses_pytest:
                        self._run_until_enough(runner)
                    else:
                        self.run(runner, Order(), closing)
        finally:
            done.set_result(None)

    def _run_until_enough(self, runner: Runner) -> None:
        try:
            self.run(runner, Order(), self._enough)
        except Interrupted as interrupted:
            if not self._closing.cancelled:
                self._unfinished[runner] = interrupted.partial

    def _waited(self, cancel: CancelToken, seconds: float | None) -> bool:
        if self._background is None:
            return True
        woken = threading.Event()
        self._background.add_done_callback(lambda _: woken.set())
        with cancel.on_cancel(woken.set):
            finished = woken.wait(seconds)
        cancel.check()
        return finished
