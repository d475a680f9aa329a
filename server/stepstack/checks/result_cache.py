"""Keeps the results of tools by the content of the tree, so that nothing runs twice."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from weakref import WeakSet

from stepstack.checks.discovery.dependencies import installation_stamp
from stepstack.checks.discovery.gates import Gate
from stepstack.checks.discovery.package_graph import ImportCache
from stepstack.checks.discovery.project_checks import ProjectChecks, is_plain_edit
from stepstack.checks.discovery.runners import Runner
from stepstack.checks.lint.run_gate import GateRun, run_gate
from stepstack.checks.tests.execution import Executor, TestRunOptions
from stepstack.checks.tests.suite_run import Interrupted, SuiteRun, TestSelection
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import StepstackError
from stepstack.core.evidence import Evidence
from stepstack.workspace.snapshot import Snapshot

_MOST_TREES = 8
_FRESH_FOR = 600.0
"""Seconds for which a new run trusts old results. Services and ignored files change unseen."""
PATIENCE = 10.0
"""Seconds after which a baseline that is in the way is cut short, and finished only as needed."""


class TreeResults:
    """The test runs and gate runs of one tree."""

    def __init__(self, tree: Snapshot, executor: Executor) -> None:
        self.tree = tree
        self.created = time.monotonic()
        self.checked_alone = False
        self.evidence: dict[tuple[str, ...], Evidence] = {}
        self._executor = executor
        self._runs: dict[tuple[Runner, TestSelection | None], SuiteRun] = {}
        self._unfinished: dict[Runner, SuiteRun] = {}
        self._gate_runs: dict[tuple[Gate, frozenset[str] | None], GateRun] = {}
        self._started: set[Runner] = set()
        self._background: Future[None] | None = None
        self._cut_short_at = 0.0
        self._cut_short = CancelToken()
        self._closing = CancelToken()

    @property
    def started(self) -> bool:
        return self._background is not None

    @property
    def red(self) -> bool:
        return any(run.red for run in (*self._runs.values(), *self._unfinished.values()))

    def start(self, gates: Sequence[Gate], runners: Sequence[Runner], cancel: CancelToken) -> None:
        """Start to run these on a thread, as a baseline, unless they were started before."""
        fresh = [runner for runner in runners if runner not in self._started]
        if self._background is None or fresh:
            self._started.update(fresh)
            earlier, self._background = self._background, Future()
            if earlier is None or earlier.done():
                self._cut_short, self._cut_short_at = CancelToken(), time.monotonic() + PATIENCE
            arguments = (gates, fresh, earlier, self._background, cancel)
            threading.Thread(target=self._run_all, args=arguments, daemon=True).start()

    def wait(self, cancel: CancelToken, *, patient: bool) -> None:
        if not patient and not self._waited(cancel, max(self._cut_short_at - time.monotonic(), 0)):
            self._cut_short.cancel()
        self._waited(cancel, None)

    def close(self) -> None:
        self._closing.cancel()
        self._waited(CancelToken(), None)

    def run(
        self,
        runner: Runner,
        options: TestRunOptions,
        cancel: CancelToken,
        executor: Executor | None = None,
    ) -> SuiteRun:
        executor = executor or self._executor
        if options.arguments or options.env:
            return executor.run(self.tree, runner, options, cancel)
        known = self._runs.get((runner, None)) or self._runs.get((runner, options.selection))
        if known is None:
            known = executor.run(self.tree, runner, options, cancel)
            self.keep(runner, known)
        return known

    def keep(self, runner: Runner, run: SuiteRun) -> None:
        if not run.not_set_up:  # The user may fix that at any moment.
            self._runs[runner, run.selection] = run

    def all_tests(self, runner: Runner, cancel: CancelToken) -> SuiteRun:
        """Return a run that names every test. Those of a slow suite may still be pending."""
        if (runner, None) in self._runs or runner not in self._unfinished:
            return self.run(runner, TestRunOptions(), cancel)
        unfinished = self._unfinished[runner]
        if not unfinished.pending:  # It was cut short while collecting.
            unfinished = self._executor.run(
                self.tree, runner, TestRunOptions(collect_only=True), cancel
            )
            self._unfinished[runner] = unfinished
            if not unfinished.pending:
                self.keep(runner, unfinished)
        return unfinished

    def including(
        self, runner: Runner, tests: set[str], like: SuiteRun, cancel: CancelToken
    ) -> SuiteRun:
        """Return `all_tests`, after running those of `tests` that are still pending."""
        known = self.all_tests(runner, cancel)
        wanted = (tests & known.pending) - {known.stopped.test if known.stopped else ""}
        if not wanted:
            return known
        more = self.run(runner, TestRunOptions(TestSelection.of(wanted), like), cancel).results
        merged = replace(
            known, results={**known.results, **more}, pending=known.pending - more.keys()
        )
        if (runner, None) in self._runs:
            self._runs[runner, None] = merged
        else:
            self._unfinished[runner] = merged
        return merged

    def finished(self, runner: Runner) -> SuiteRun | None:
        """Return the run of the whole suite, if it shows how long the tests take."""
        run = self._runs.get((runner, None))
        return run if run and (run.selectable or not run.stopped) else None

    def known(self, runner: Runner) -> SuiteRun | None:
        return self._runs.get((runner, None)) or self._unfinished.get(runner)

    def gate_run(self, gate: Gate, paths: Collection[str] | None, cancel: CancelToken) -> GateRun:
        key = (gate, None if paths is None else frozenset(paths))
        known = self._gate_runs.get((gate, None)) or self._gate_runs.get(key)
        if known is None:
            known = run_gate(gate, self.tree, paths, self._executor, cancel)
            if not known.problem:
                self._gate_runs[key] = known
        return known

    def _run_all(
        self,
        gates: Sequence[Gate],
        runners: Sequence[Runner],
        earlier: Future[None] | None,
        done: Future[None],
        cancel: CancelToken,
    ) -> None:
        closing = self._closing
        try:
            if earlier:
                earlier.result()
            # Whoever needs a result that is missing runs it again, and meets the error then.
            with (
                suppress(StepstackError, OSError),
                cancel.on_cancel(closing.cancel),
                closing.on_cancel(self._cut_short.cancel),
            ):
                for gate in gates:
                    self.gate_run(gate, None, closing)
                for runner in runners:
                    if runner.uses_pytest:
                        self._run_until_cut_short(runner)
                    else:
                        self.run(runner, TestRunOptions(), closing)
        finally:
            done.set_result(None)

    def _run_until_cut_short(self, runner: Runner) -> None:
        try:
            self.run(runner, TestRunOptions(), self._cut_short)
        except Interrupted as interrupted:
            if not self._closing.cancelled:
                self._unfinished[runner] = interrupted.partial

    def _waited(self, cancel: CancelToken, seconds: float | None) -> bool:
        if self._background is None:
            return True
        woken = threading.Event()
        self._background.add_done_callback(lambda _: woken.set())
        return cancel.wait(woken, seconds)


class ResultCache:
    """The results of the most recently checked trees."""

    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self._trees: dict[str, TreeResults] = {}
        self._installations: tuple[int, ...] | None = None
        self._jobs: WeakSet[CancelToken] = WeakSet()
        self._lock = threading.RLock()
        self._projects: list[ProjectChecks] = []
        self._imports = ImportCache()

    def of(self, tree: Snapshot) -> TreeResults:
        digest = tree.digest
        with self._lock:
            results = self._trees.pop(digest, None) or TreeResults(tree, self.executor)
            results.tree = tree
            self._trees[digest] = results
            surplus = list(self._trees.values())[:-_MOST_TREES]
        self._drop(lambda other: other in surplus)
        return results

    def project(self, tree: Snapshot) -> ProjectChecks:
        """Return the tree's packages and checks."""
        if tree.overlay and all(is_plain_edit(path, tree) for path in tree.overlay):
            tree = tree.base
        with self._lock:
            for known in self._projects:
                if known.tree.base is tree.base and known.tree.overlay == tree.overlay:
                    return known
            found = ProjectChecks(tree, self.executor.settings, self._imports)
            self._projects = [found, *self._projects[: _MOST_TREES - 1]]
            return found

    def baseline(self, base: Snapshot, cancel: CancelToken) -> TreeResults:
        """Return the baseline's results.

        On a job's first call, which is known by its token, drop the cached results if they had
        failures or are over ten minutes old.
        """
        self._notice_installations(base)
        if cancel not in self._jobs:
            self._jobs.add(cancel)
            results = self.of(base)
            # A failure that an ignored file or a service has since fixed would excuse a new one.
            if results.red or time.monotonic() - results.created > _FRESH_FOR:
                self.clear()
            else:
                self._drop(lambda other: other is not results and not other.started)
        return self.of(base)

    def forget(self, tree: Snapshot) -> None:
        results = self.of(tree)
        self._drop(lambda other: other is results)

    def clear(self) -> None:
        self._drop(lambda _: True)

    def _drop(self, stale: Callable[[TreeResults], bool]) -> None:
        with self._lock:
            dropped = [self._trees.pop(key) for key, r in list(self._trees.items()) if stale(r)]
        for results in dropped:
            results.close()

    def _notice_installations(self, tree: Snapshot) -> None:
        folders = {package.folder for package in self.project(tree).packages.all} | {""}
        pythons = {
            self.executor.python_if_any(tree, each.folder)
            for each in self.project(tree).packages.of("python")
        }
        stamp = installation_stamp(tree.root, sorted(folders), sorted(filter(None, pythons)))
        if stamp != self._installations:
            self._installations = stamp
            self.executor.without_pytest.clear()
            self.clear()
