"""The checks' front door: verdicts on trees, from results that are kept by content."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from weakref import WeakSet

from stepstack.checks.check_context import Judgement
from stepstack.checks.discovery.environment import installation_stamp
from stepstack.checks.discovery.runners import runners_of
from stepstack.checks.discovery.setup_notes import setup_notes
from stepstack.checks.lint.analysers import analysers_of
from stepstack.checks.renaming import Renaming
from stepstack.checks.tests.affected import ImportGraph
from stepstack.checks.tests.execution import Executor
from stepstack.checks.tests.spectrum import trace
from stepstack.checks.tests.suites import judge_tests
from stepstack.checks.tests.suspects import rank
from stepstack.checks.tree_results import Trial
from stepstack.checks.without_baseline import survey
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError, StepstackError
from stepstack.core.events import Activity, Event
from stepstack.core.findings import ALL_TESTS, Finding, SetupNote, Span, Verdict
from stepstack.core.settings import Settings
from stepstack.sandbox.sandbox import Sandbox
from stepstack.workspace.snapshot import Snapshot

Emit = Callable[[Event], None] | None

_MOST_TRIALS = 8
_LARGE_TREE = 1000
_HEAD_START = 1.0
"""Seconds that the first model request gets, before a large tree is read and copied."""
_FRESH_FOR = 600.0
"""Seconds for which a new run trusts old results. Services and ignored files change unseen."""


class Checker:
    def __init__(self, settings: Settings, sandbox: Sandbox) -> None:
        self._settings = settings
        self._sandbox = sandbox
        self._executor = Executor(settings, sandbox)
        self._imports = ImportGraph()
        self._trials: dict[str, Trial] = {}
        self._installations: tuple[int, ...] | None = None
        self._lock = threading.RLock()
        self._starting: threading.Thread | None = None
        self._needed = threading.Event()
        self._closed = False
        self._jobs: WeakSet[CancelToken] = WeakSet()

    def start_baseline(
        self, base: Snapshot, cancel: CancelToken, busy: Callable[[], bool] = lambda: False
    ) -> None:
        """Returns at once: even naming a large tree means reading all of it.

        Two threads that read a large tree slow each other down, so it waits while `busy` holds,
        unless a verdict is wanted.
        """
        self._await_start()
        self._needed.clear()
        starting = threading.Thread(target=self._start, args=(base, cancel, busy), daemon=True)
        starting.start()
        self._starting = starting

    def survey(self, base: Snapshot, cancel: CancelToken, emit: Emit = None) -> Verdict:
        """Asked twice of one tree, it runs again, since someone expects another answer."""
        self._await_start()
        known = self._baseline(base, cancel)
        if known.surveyed:
            self._forget(lambda other: other is known)
        trial = self._trial_of(base)
        trial.surveyed = True
        _announcer(emit)("Checking the project as it is")
        trial.wait(cancel, patient=True)
        tally = survey(trial, self._executor, cancel, _announcer(emit))
        return tally.verdict(confined=self._sandbox.confined, final=True)

    def judge(
        self,
        tree: Snapshot,
        cancel: CancelToken,
        *,
        full: bool,
        goals: Sequence[str] = (),
        reported: Sequence[Finding] = (),
        reference: Snapshot | None = None,
        renamed: Mapping[str, str] = MappingProxyType({}),
        emit: Emit = None,
    ) -> Verdict:
        judgement = Judgement(
            tree,
            reference or tree.base,
            Renaming(renamed),
            goals,
            full,
            self._trial_of,
            self._executor,
            self._imports,
            cancel,
            _announcer(emit),
        )
        tally = judgement.check_text()
        if not any(error.source == "syntax" for error in tally.errors):
            self._await_start()
            judgement.announce("Checking the project as it was")
            baseline = self._baseline(tree.base, cancel)
            baseline.start(cancel)
            baseline.wait(cancel, patient=not tree.overlay and ALL_TESTS in goals)
            tally.add(judgement.analyse(reported))
            tally.add(judge_tests(judgement, already_red=bool(tally.errors)))
        return tally.verdict(confined=self._sandbox.confined, final=full)

    def suspects(self, tree: Snapshot, tests: Collection[str], cancel: CancelToken) -> list[Span]:
        runner = next((r for r in runners_of(tree, self._settings) if r.uses_pytest), None)
        if runner is None or not tests:
            return []
        known = self._trial_of(tree).known(runner) or self._trial_of(tree.base).known(runner)
        return rank(trace(tree, runner, tests, known, self._executor, cancel), tree)

    def commands(self, tree: Snapshot) -> list[str]:
        runners = [runner.spelled(tree) for runner in runners_of(tree, self._settings)]
        return [*(analyser.spelled for analyser in analysers_of(tree)), *runners]

    def describe(self, tree: Snapshot) -> list[SetupNote]:
        return setup_notes(tree, self._settings)

    def close(self) -> None:
        self._closed = True
        self._await_start()
        self._forget(lambda _: True)

    def _start(self, base: Snapshot, cancel: CancelToken, busy: Callable[[], bool]) -> None:
        if len(base.paths) > _LARGE_TREE:
            while not self._needed.wait(_HEAD_START) and busy():
                pass
        if self._closed or cancel.cancelled:
            return
        with suppress(StepstackError, OSError):  # The first verdict meets these again.
            self._baseline(base, cancel).start(cancel)

    def _baseline(self, base: Snapshot, cancel: CancelToken) -> Trial:
        """A job, known by its token, doubts what earlier jobs found, once."""
        self._notice_installations(base)
        if cancel not in self._jobs:
            self._jobs.add(cancel)
            trial = self._trial_of(base)
            # A failure that an ignored file or a service has since cured would excuse a new one.
            if trial.red or time.monotonic() - trial.born > _FRESH_FOR:
                self._forget(lambda _: True)
            else:
                self._forget(lambda other: other is not trial and not other.started)
        return self._trial_of(base)

    def _await_start(self) -> None:
        self._needed.set()
        if self._starting:
            self._starting.join()

    def _trial_of(self, tree: Snapshot) -> Trial:
        digest = tree.digest
        with self._lock:
            trial = self._trials.pop(digest, None) or Trial(tree, self._executor)
            trial.tree = tree
            self._trials[digest] = trial
            surplus = list(self._trials.values())[:-_MOST_TRIALS]
        self._forget(lambda other: other in surplus)
        return trial

    def _forget(self, stale: Callable[[Trial], bool]) -> None:
        with self._lock:
            dropped = [self._trials.pop(key) for key, t in list(self._trials.items()) if stale(t)]
        for trial in dropped:
            trial.close()

    def _notice_installations(self, tree: Snapshot) -> None:
        stamp = installation_stamp(tree.root, self._python(tree))
        if stamp != self._installations:
            self._installations = stamp
            self._executor.forget_installations()
            self._forget(lambda _: True)

    def _python(self, tree: Snapshot) -> str | None:
        """A missing interpreter is reported by whatever needs it."""
        try:
            return self._executor.python(tree)
        except SetupError:
            return None


def _announcer(emit: Emit) -> Callable[[str], None]:
    return lambda text: emit(Activity(text)) if emit else None
