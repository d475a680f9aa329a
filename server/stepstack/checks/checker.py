"""The entry point of the checks: it chooses them, runs them in order and gives the verdict."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType

from stepstack.checks.check_protocol import Check, CheckRequest, CheckResult, Renaming
from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.describe import setup_notes
from stepstack.checks.discovery.runners import runners_of
from stepstack.checks.lint.gate_check import GateCheck, not_rechecked
from stepstack.checks.lint.run_gate import gates_of
from stepstack.checks.result_cache import ResultCache
from stepstack.checks.tests.affected import ImportGraph
from stepstack.checks.tests.execution import Executor
from stepstack.checks.tests.fault_ranking import rank
from stepstack.checks.tests.goals import unmet_goals
from stepstack.checks.tests.line_traces import trace
from stepstack.checks.tests.suite_check import SuiteCheck
from stepstack.checks.tests.weakening import weakenings
from stepstack.checks.text_checks import FindScriptErrors, ScriptCheck, SyntaxCheck
from stepstack.checks.verdict import verdict_of
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError, StepstackError
from stepstack.core.events import Activity, Event
from stepstack.core.findings import ALL_TESTS, Finding, SetupNote, Span, Verdict
from stepstack.core.settings import Settings
from stepstack.sandbox.sandbox import Sandbox
from stepstack.workspace.snapshot import Snapshot

Emit = Callable[[Event], None] | None

_LARGE_TREE = 1000
_HEAD_START = 1.0
"""Seconds that the first model request gets, before a large tree is read and copied."""
_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd")


class Checker:
    def __init__(
        self, settings: Settings, sandbox: Sandbox, find_script_errors: FindScriptErrors
    ) -> None:
        self._settings = settings
        self._sandbox = sandbox
        self._script_check = ScriptCheck(find_script_errors)
        self._cache = ResultCache(Executor(settings, sandbox))
        self._imports = ImportGraph()
        self._starting: threading.Thread | None = None
        self._needed = threading.Event()
        self._closed = False

    def start_baseline(
        self, base: Snapshot, cancel: CancelToken, busy: Callable[[], bool] = lambda: False
    ) -> None:
        """Start to check `base` in the background, and return at once.

        Two threads that read a large tree slow each other down, so the work waits while `busy`
        holds, unless a verdict is wanted.
        """
        self._await_start()
        self._needed.clear()
        starting = threading.Thread(target=self._start, args=(base, cancel, busy), daemon=True)
        starting.start()
        self._starting = starting

    def survey(self, base: Snapshot, cancel: CancelToken, emit: Emit = None) -> Verdict:
        """Check the project as it is. A second call on the same tree ignores the cache."""
        self._await_start()
        if self._cache.baseline(base, cancel).checked_alone:
            self._cache.forget(base)
        results = self._cache.of(base)
        results.checked_alone = True
        request = CheckRequest(base, has_baseline=False, announce=_announcer(emit))
        request.announce("Checking the project as it is")
        results.wait(cancel, patient=True)
        result = self._run_tools(base, request, cancel)
        return verdict_of(result, confined=self._sandbox.confined, final=True)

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
        """Check a changed tree against its baseline. `CheckRequest` explains the arguments."""
        request = CheckRequest(
            reference or tree.base,
            full=full,
            goals=goals,
            reported=reported,
            renaming=Renaming(renamed),
            announce=_announcer(emit),
        )
        return self._check(tree, request, cancel)

    def check_tests(
        self,
        tree: Snapshot,
        tests: Sequence[str],
        cancel: CancelToken,
        *,
        renamed: Mapping[str, str] = MappingProxyType({}),
        emit: Emit = None,
    ) -> Verdict:
        """Run only these tests: ids, files, folders or names. The verdict is never a final one.

        Each failure is a finding, marked `old` if the baseline has it too. A name that matches
        no test is a finding as well.
        """
        request = CheckRequest(
            tree.base,
            full=False,
            goals=tests,
            tests=() if ALL_TESTS in tests else tests,
            renaming=Renaming(renamed),
            announce=_announcer(emit),
        )
        return self._check(tree, request, cancel)

    def suspects(self, tree: Snapshot, tests: Collection[str], cancel: CancelToken) -> list[Span]:
        """Return the statements most likely to make these pytest tests fail, likeliest first."""
        runner = next((r for r in runners_of(tree, self._settings) if r.uses_pytest), None)
        if runner is None or not tests:
            return []
        known = self._cache.of(tree).known(runner) or self._cache.of(tree.base).known(runner)
        return rank(trace(tree, runner, tests, known, self._cache.executor, cancel), tree)

    def commands(self, tree: Snapshot) -> list[str]:
        """Return every command that the checks may run, for the user to trust."""
        runners = [runner.spelled(tree) for runner in runners_of(tree, self._settings)]
        return [*(gate.spelled for gate in gates_of(tree)), *runners]

    def describe(self, tree: Snapshot) -> list[SetupNote]:
        """Return the lines that `doctor` prints about the checks."""
        return setup_notes(tree, self._settings)

    def close(self) -> None:
        self._closed = True
        self._await_start()
        self._cache.clear()

    def _check(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> Verdict:
        result = SyntaxCheck().run(tree, request, cancel)
        result.add(self._script_check.run(tree, request, cancel))
        if not any(error.source == "syntax" for error in result.errors):
            self._await_start()
            request.announce("Checking the project as it was")
            baseline = self._cache.baseline(tree.base, cancel)
            baseline.start(cancel)
            baseline.wait(cancel, patient=not tree.overlay and ALL_TESTS in request.goals)
            request = replace(request, already_failed=bool(result.errors))
            result.add(self._run_tools(tree, request, cancel))
        return verdict_of(result, confined=self._sandbox.confined, final=request.full)

    def _run_tools(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        # The baseline decides, so that a change cannot choose its own checks.
        gates = [GateCheck(g, self._cache) for g in gates_of(tree.base) or gates_of(tree)]
        chosen = [gate for gate in gates if not request.tests and gate.applies(tree, request)]
        result = _run_all(chosen, tree, request, cancel)
        result.notes += not_rechecked(request.reported, {gate.name for gate in gates})
        request = replace(request, already_failed=request.already_failed or bool(result.errors))
        result.add(self._run_tests(tree, request, cancel))
        return result

    def _run_tests(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        old_runners = runners_of(tree.base, self._settings)
        # A runner that the change removed still runs, and shows what was lost.
        runners = list(dict.fromkeys([*old_runners, *runners_of(tree, self._settings)]))
        suites = [SuiteCheck(r, r in old_runners, self._cache, self._imports) for r in runners]
        result = _run_all(suites, tree, request, cancel)
        # A runner that is not set up may be passed over only if another one is.
        unready = result.not_set_up
        if unready and len(unready) >= sum(r.kind != "check_command" for r in runners):
            raise SetupError(unready[0])
        if not result.errors and not result.inconclusive_reasons:
            result.findings += unmet_goals(request.goals, result.runs, tree)
        if request.full:
            itemised = bool(result.runs) and all(run.itemised for run in result.runs)
            result.approvals += weakenings(request.reference, tree, itemised=itemised)
        compiled = [path for path in tree.overlay if path.endswith(_COMPILED)]
        if compiled and runners and all(runner.kind == "pytest" for runner in runners):
            fix = "Set a `test_command` that builds first."
            result.not_run.append(f"pytest does not rebuild {some_of(compiled)}. {fix}")
        if runners and not result.runs and not request.full:
            result.found_tests += 1  # They exist, and are left to the full checks.
        return result

    def _start(self, base: Snapshot, cancel: CancelToken, busy: Callable[[], bool]) -> None:
        if len(base.paths) > _LARGE_TREE:
            while not self._needed.wait(_HEAD_START) and busy():
                pass
        if self._closed or cancel.cancelled:
            return
        with suppress(StepstackError, OSError):  # The first verdict meets these again.
            self._cache.baseline(base, cancel).start(cancel)

    def _await_start(self) -> None:
        self._needed.set()
        if self._starting:
            self._starting.join()


def _run_all(
    checks: Sequence[Check], tree: Snapshot, request: CheckRequest, cancel: CancelToken
) -> CheckResult:
    total = CheckResult()
    for check in checks:
        failed = request.already_failed or bool(total.errors)
        total.add(check.run(tree, replace(request, already_failed=failed), cancel))
    return total


def _announcer(emit: Emit) -> Callable[[str], None]:
    return lambda text: emit(Activity(text)) if emit else None
