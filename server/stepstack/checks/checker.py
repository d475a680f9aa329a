"""The entry point of the checks: it chooses them, runs them in order and gives the verdict."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from stepstack.checks.check_protocol import CheckRequest, CheckResult, Renaming
from stepstack.checks.command_output import some_of
from stepstack.checks.diagnostics.choice import Diagnostics
from stepstack.checks.diagnostics.real_parsers import RealParsers
from stepstack.checks.diagnostics.servers.pool import LanguageServers
from stepstack.checks.diagnostics.symbols import Symbols
from stepstack.checks.discovery.describe import setup_notes
from stepstack.checks.evidence.collector import EvidenceCollector, EvidenceCollectors
from stepstack.checks.evidence.measuring_executor import MeasuringExecutor
from stepstack.checks.evidence.required import held_to
from stepstack.checks.formatting.keep_clean import Formatted, Formatting
from stepstack.checks.lint.gate_check import not_rechecked
from stepstack.checks.planning import CheckPlan, unchecked_note
from stepstack.checks.result_cache import ResultCache
from stepstack.checks.setup_commands import require_declared_packages, setup_commands
from stepstack.checks.start_check import StartCheck
from stepstack.checks.subfolder import Subfolder
from stepstack.checks.tests.affected import ImportGraph
from stepstack.checks.tests.check_definitions import edited_definitions
from stepstack.checks.tests.fault_locator import FaultLocator
from stepstack.checks.tests.goals import meets, unmet_goals
from stepstack.checks.tests.suite_check import SuiteCheck
from stepstack.checks.tests.weakening import weakenings
from stepstack.checks.text_checks import FindScriptErrors, ScriptCheck, SyntaxCheck
from stepstack.checks.verdict import Checklist
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError, StepstackError
from stepstack.core.events import Activity, Event
from stepstack.core.evidence import Required
from stepstack.core.findings import ALL_TESTS, ONLY_SYNTAX, Finding, SetupNote, Span, Verdict
from stepstack.core.settings import Settings
from stepstack.sandbox.packages.layer import Layer
from stepstack.sandbox.sandbox import Sandbox
from stepstack.syntax.start_commands import StartCommand
from stepstack.workspace.snapshot import Snapshot

Emit = Callable[[Event], None] | None

_LARGE_TREE = 1000
_HEAD_START = 1.0
"""Seconds that the first model request gets, before a large tree is read and copied."""


class Checker:
    def __init__(
        self,
        settings: Settings,
        sandbox: Sandbox,
        find_script_errors: FindScriptErrors,
        folder: Path | None = None,
    ) -> None:
        """`folder` is where the trees come from, if it is only part of the sandbox's project."""
        self._subfolder = Subfolder(folder or sandbox.root, sandbox.root)
        self._settings = settings
        self._sandbox = sandbox
        self._script_check = ScriptCheck(find_script_errors)
        self._executor = MeasuringExecutor(settings, sandbox)
        self._cache = ResultCache(self._executor)
        self._evidence = EvidenceCollectors(self._cache, self._executor)
        self._imports = ImportGraph()
        self._formatting = Formatting(self._cache)
        self._servers = LanguageServers(settings, sandbox)
        self._diagnostics = Diagnostics(self._servers)
        self._parsers = RealParsers(self._servers, self._will_compile)
        self.symbols = Symbols(self._servers, self._subfolder)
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

    def check_without_baseline(
        self, base: Snapshot, cancel: CancelToken, emit: Emit = None
    ) -> Verdict:
        """Check the project as it is. A second call on the same tree ignores the cache."""
        request = CheckRequest(base, has_baseline=False, announce=_announcer(emit))
        return self._check(base, request, cancel)

    def check_change(
        self,
        tree: Snapshot,
        cancel: CancelToken,
        *,
        full: bool,
        goals: Sequence[str] = (),
        reported: Sequence[Finding] = (),
        starts: Sequence[StartCommand] = (),
        reference: Snapshot | None = None,
        renamed: Mapping[str, str] = MappingProxyType({}),
        require: Required | Literal["none"] | None = None,
        full_follows: bool = False,
        emit: Emit = None,
    ) -> Verdict:
        """Check a changed tree against its baseline. `CheckRequest` explains the arguments.

        With less evidence than `require`, or than the setting asks for, a full check fails.
        """
        require = require or self._settings.require
        required = None if require == "none" else require
        request = CheckRequest(
            reference or tree.base,
            full=full,
            goals=goals,
            reported=reported,
            starts=starts,
            renaming=Renaming(renamed),
            evidence=self._settings.evidence or bool(required),
            full_follows=full_follows,
            announce=_announcer(emit),
        )
        verdict = self._check(tree, request, cancel)
        return held_to(verdict, required) if full and tree.overlay else verdict

    def check_syntax(self, tree: Snapshot, cancel: CancelToken) -> Verdict:
        """Check only that the changed files still parse."""
        whole = self._subfolder.whole_tree(tree)
        checklist = Checklist(whole, CheckRequest(whole.base), cancel)
        checklist.run([SyntaxCheck(self._parsers)])
        verdict = self._subfolder.inner_verdict(checklist.verdict(confined=False))
        return ONLY_SYNTAX if verdict.green else verdict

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
            evidence=self._settings.evidence,
            announce=_announcer(emit),
        )
        return self._check(tree, request, cancel)

    def format_change(self, tree: Snapshot, cancel: CancelToken) -> Formatted:
        """Return what the project's formatters make of the files that the tree changes."""
        found = self._formatting.run(self._subfolder.whole_tree(tree), cancel)
        prefix = self._subfolder.prefix
        contents = {path.removeprefix(prefix): data for path, data in found.contents.items()}
        return Formatted(contents, found.problems)

    def suspects(self, tree: Snapshot, tests: Collection[str], cancel: CancelToken) -> list[Span]:
        """Return the statements most likely to make these pytest tests fail, likeliest first."""
        return self.fault_locator(tree, tests, cancel).suspects()

    def fault_locator(
        self, tree: Snapshot, tests: Collection[str], cancel: CancelToken
    ) -> FaultLocator:
        return FaultLocator(self._cache, self._subfolder, tree, tests, cancel)

    def compiler_accepts(self, tree: Snapshot, cancel: CancelToken, path: str, text: str) -> bool:
        """Check whether a real tool accepts a file's new text, which tree-sitter rejects."""
        whole, prefix = self._subfolder.whole_tree(tree), self._subfolder.prefix
        return self._parsers.accept(whole, prefix + path, text, cancel)

    def commands(self, tree: Snapshot) -> list[str]:
        """Return the commands of the project's checks, for the user to trust."""
        project = self._cache.project(self._subfolder.whole_tree(tree))
        runners = [r for r in project.runners if not (r.package and r.package.optional)]
        gates = [gate.spelled for gate in project.gates]
        return list(dict.fromkeys([*gates, *(runner.spelled for runner in runners)]))

    def setup_commands(self, old: Snapshot, new: Snapshot) -> list[str]:
        """Return what the user must run for their environment to match the change."""
        layer = self._sandbox.layer_of(self._subfolder.whole_tree(new)) if new.layer else Layer()
        return setup_commands(old, new, layer)

    def describe(self, tree: Snapshot) -> list[SetupNote]:
        """Return the lines that `doctor` prints about the checks."""
        return setup_notes(self._cache.project(self._subfolder.whole_tree(tree)), self._settings)

    def close(self) -> None:
        self._closed = True
        self._await_start()
        self._evidence.close()
        self._cache.clear()
        self._servers.close()

    def _will_compile(self, tree: Snapshot, path: str) -> bool:
        return self._diagnostics.will_compile(self._cache.project(tree), path)

    def _check(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> Verdict:
        """Run the checks on a tree of the folder, which may be part of a larger project."""
        try:
            self._require_folder(tree)
            whole = self._subfolder.whole_tree(tree)
            verdict = self._check_whole(whole, self._subfolder.outer_request(request), cancel)
        finally:
            # Whatever was found or raised after the folder had gone is not the change's fault.
            self._require_folder(tree)
        return self._subfolder.inner_verdict(verdict)

    def _check_whole(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> Verdict:
        checklist = Checklist(tree, request, cancel)
        checklist.run([SyntaxCheck(self._parsers)] if tree.overlay else [])
        checklist.run([self._script_check] if self._script_check.applies(tree) else [])
        if any(error.source == "syntax" for error in checklist.total.errors):
            return checklist.verdict(confined=self._sandbox.confined)
        self._await_start()
        with self._evidence.collector(tree, request, cancel) as collector:
            return self._run_tools(tree, request, checklist, collector, cancel)

    def _run_tools(
        self,
        tree: Snapshot,
        request: CheckRequest,
        checklist: Checklist,
        collector: EvidenceCollector,
        cancel: CancelToken,
    ) -> Verdict:
        plan = CheckPlan(tree, request, self._cache, self._imports)
        self._await_baseline(tree, request, plan, cancel)
        collector.run_ahead(plan.suites)
        checklist.run(plan.before_the_tests())
        checklist.total.notes += not_rechecked(request.reported, {g.name for g in plan.gates})
        with collector.measuring():
            results = checklist.run(plan.suites)
        _require_a_runner(plan.suites, results, request.goals, checklist.total)
        if not checklist.total.errors:
            checklist.run(self._diagnostics.after(checklist.ran, tree, request))
        if not checklist.total.errors:
            checklist.run(StartCheck.needed(tree, request, self._executor))
        if request.has_baseline:
            require_declared_packages(tree, checklist.total.errors)
        self._add_what_is_missing(tree, request, plan, checklist)
        verdict = checklist.verdict(confined=self._sandbox.confined)
        return collector.added_to(verdict, plan.suites, results)

    def _await_baseline(
        self, tree: Snapshot, request: CheckRequest, plan: CheckPlan, cancel: CancelToken
    ) -> None:
        baseline = self._cache.baseline(tree.base, cancel)
        if request.has_baseline:
            request.announce("Checking the project as it was")
            baseline.start([], [s.old_runner for s in plan.suites if s.old_runner], cancel)
            baseline.wait(cancel, patient=not tree.overlay and ALL_TESTS in request.goals)
            return
        if baseline.checked_alone:
            self._cache.forget(tree)
        self._cache.of(tree).checked_alone = True
        request.announce("Checking the project as it is")
        self._cache.of(tree).wait(cancel, patient=True)

    def _add_what_is_missing(
        self, tree: Snapshot, request: CheckRequest, plan: CheckPlan, checklist: Checklist
    ) -> None:
        """Add what no single check can know: unmet goals, weakened checks and unread files."""
        total = checklist.total
        if not total.errors and not total.inconclusive_reasons:
            total.findings += unmet_goals(request.goals, total.runs, tree)
        if not request.full:
            if plan.suites and not total.runs:
                total.found_tests += 1  # They exist, and are left to the full checks.
            return
        itemised = bool(total.runs) and all(run.itemised for run in total.runs)
        total.approvals += weakenings(request.reference, tree, itemised=itemised)
        if plan.new is not plan.old:
            total.approvals += edited_definitions(self._cache.project(request.reference), plan.new)
        if not total.not_set_up:
            total.not_run += plan.tests_not_run(bool(total.found_tests))
        checklist.others_have_tests = plan.has_other_tests
        # An earlier error cuts later checks short, so only a green result is known in full.
        if not total.errors:
            checklist.unchecked = plan.unchecked(
                checklist.ran, bool(total.found_tests or total.not_run or total.not_set_up)
            )
        if checklist.unchecked:
            total.not_run.insert(0, unchecked_note(checklist.unchecked, plan.new))

    def _require_folder(self, tree: Snapshot) -> None:
        if not tree.root.is_dir():
            raise SetupError(
                f"The project's folder {tree.root} was moved or deleted during the run. "
                "Move it back and resume, or start again in its new place."
            )

    def _start(self, base: Snapshot, cancel: CancelToken, busy: Callable[[], bool]) -> None:
        if len(base.paths) > _LARGE_TREE:
            while not self._needed.wait(_HEAD_START) and busy():
                pass
        if self._closed or cancel.cancelled:
            return
        with suppress(StepstackError, OSError):  # The first verdict meets these again.
            base = self._subfolder.whole_tree(base)
            project = self._cache.project(base)
            # With several packages, only the change can tell which of them need a baseline.
            is_single = len({runner.folder for runner in project.runners}) <= 1
            ruff = [gate for gate in project.gates[:1] if gate.name == "ruff"]
            runners = project.runners if is_single else []
            self._cache.baseline(base, cancel).start(ruff, runners, cancel)

    def _await_start(self) -> None:
        self._needed.set()
        if self._starting:
            self._starting.join()


def _require_a_runner(
    suites: Sequence[SuiteCheck],
    results: Sequence[CheckResult],
    goals: Sequence[str],
    total: CheckResult,
) -> None:
    """Stop if no test runner could start, or if a goal needs one that could not."""
    tests = [
        (s, r) for s, r in zip(suites, results, strict=True) if s.runner.kind != "check_command"
    ]
    unready = [reason for result in results for reason in result.not_set_up]
    # A build that we found by ourselves and cannot run must not keep anything from delivery.
    is_optional = bool(tests) and all(s.runner.kind in ("cmake", "make", "mvn") for s, _ in tests)
    if unready and all(result.not_set_up for _, result in tests) and not is_optional:
        raise SetupError(unready[0])
    passed = {test for run in total.runs for test in run.having("passed")}
    unproved = [g for g in goals if g == ALL_TESTS or not any(meets(test, g) for test in passed)]
    if unproved and (reasons := [reason for _, result in tests for reason in result.not_set_up]):
        which = "Every test" if ALL_TESTS in unproved else some_of(unproved)
        total.inconclusive_reasons.append(f"{which} must pass, but {reasons[0]}")


def _announcer(emit: Emit) -> Callable[[str], None]:
    return lambda text: emit(Activity(text)) if emit else None
