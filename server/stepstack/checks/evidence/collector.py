"""Turns the test runs of a change that passed into its evidence."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.evidence.changed_code import ChangedCode, ParsedFiles
from stepstack.checks.evidence.groundwork import Groundwork
from stepstack.checks.evidence.line_counts import LineCounts, count_lines
from stepstack.checks.evidence.line_coverage import FileCoverage, LineCoverage, Meter
from stepstack.checks.evidence.measuring_executor import MeasuringExecutor
from stepstack.checks.evidence.meters import meters_for
from stepstack.checks.evidence.proof import Proof, Prover
from stepstack.checks.evidence.python_meter import PythonMeter
from stepstack.checks.result_cache import ResultCache
from stepstack.checks.tests.execution import TestRunOptions
from stepstack.checks.tests.suite_check import SuiteCheck
from stepstack.checks.tests.suite_run import SuiteRun
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.core.evidence import Evidence, Level
from stepstack.core.findings import Verdict
from stepstack.workspace.snapshot import Snapshot

_NOTHING_TO_RUN = "The change adds no line of code, so only a test that it fixes can be evidence."


class EvidenceCollectors:
    """Gives each check its collector, and hands the groundwork from one check to the next."""

    def __init__(self, cache: ResultCache, executor: MeasuringExecutor) -> None:
        self._cache, self._executor = cache, executor
        self._kept: list[Groundwork] = []
        self._parsed: ParsedFiles = {}

    @contextmanager
    def collector(
        self, tree: Snapshot, request: CheckRequest, cancel: CancelToken
    ) -> Iterator["EvidenceCollector"]:
        kept, self._kept, work = self._kept, [], None
        if request.evidence and request.has_baseline and tree.overlay:
            work = next((each for each in kept if each.is_for(tree, cancel)), None)
            work = work or Groundwork(tree, self._cache, self._parsed, cancel)
        for stale in (each for each in kept if each is not work):
            stale.close()
        collector = EvidenceCollector(tree, request, self._cache, self._executor, work, cancel)
        try:
            yield collector
        finally:
            if work and request.full_follows and collector.passed:
                self._kept.append(work)
            elif work:
                work.close()

    def close(self) -> None:
        while self._kept:
            self._kept.pop().close()


class EvidenceCollector:
    """Collects the evidence for one check of one tree. Without `work`, none is wanted."""

    def __init__(
        self,
        tree: Snapshot,
        request: CheckRequest,
        cache: ResultCache,
        executor: MeasuringExecutor,
        work: Groundwork | None,
        cancel: CancelToken,
    ) -> None:
        self._tree, self._request, self._cancel = tree, request, cancel
        self._cache, self._executor, self._work = cache, executor, work
        self.passed = False

    def run_ahead(self, suites: Sequence[SuiteCheck]) -> None:
        """Start the runs that a proof is likely to need, beside the checks."""
        request = self._request
        is_known = (self._tree.base.digest, *request.goals) in self._cache.of(self._tree).evidence
        if self._work and (request.full or request.full_follows) and not is_known:
            for suite in suites:
                self._prover(suite).run_ahead()

    def measuring(self) -> AbstractContextManager[None]:
        """Return a context in which the tree's test runs also record the changed lines."""
        if not self._work or not self._cache.project(self._tree).runners:
            return nullcontext()
        baseline = self._cache.of(self._tree.base)
        return self._executor.watching(self._tree, self._code.statements, baseline.known)

    def added_to(
        self, verdict: Verdict, suites: Sequence[SuiteCheck], results: Sequence[CheckResult]
    ) -> Verdict:
        """Return the verdict with its evidence. A check of some tests gets only their proof."""
        request, self.passed = self._request, verdict.green
        if not (self._work and verdict.green and (request.full or request.tests)):
            return verdict
        runs = {
            index: self._for_this_change(result.runs[-1]) if result.runs else None
            for index, result in enumerate(results)
            if suites[index].runner.kind != "check_command"
        }
        known, key = self._cache.of(self._tree).evidence, (self._tree.base.digest, *request.goals)
        evidence = known.get(key) if request.full else None
        try:
            evidence = evidence or self._evidence(suites, runs, verdict.outcome != "untested")
        except SetupError as error:  # Evidence never takes a pass away.
            return replace(verdict, evidence=Evidence(reason=str(error)))
        if request.full:
            known[key] = evidence
        return replace(verdict, evidence=evidence)

    @property
    def _code(self) -> ChangedCode:
        assert self._work
        return self._work.code

    def _for_this_change(self, run: SuiteRun) -> SuiteRun:
        """Return the run, without coverage that it has from a check against another baseline."""
        return run if run.watched == self._code.statements else replace(run, coverage=())

    def _prover(self, suite: SuiteCheck) -> Prover:
        assert self._work
        runs = self._work.runs(suite.runner)
        return Prover(suite, self._tree, self._request, runs, self._cancel)

    def _evidence(
        self, suites: Sequence[SuiteCheck], runs: Mapping[int, SuiteRun | None], has_tests: bool
    ) -> Evidence:
        code = self._code
        if code.is_empty:
            return Evidence("no-code")
        proofs = [self._proof(suites[index], run) for index, run in runs.items() if run]
        counts = LineCounts()
        if not has_tests:
            nothing = LineCoverage(dict.fromkeys(code.statements, FileCoverage()))
            counts = count_lines(code, {path: [[nothing]] for path in code.statements})
        elif self._request.full:
            counts = self._count([(suites[index], run) for index, run in runs.items()])
        fixed = tuple(sorted(test for proof in proofs for test in proof.fixed))
        has_lines = code.statements or code.unparsed
        return Evidence(
            _level(fixed, counts),
            fixed,
            tuple(sorted(counts.not_run)),
            len(counts.ran),
            pass_before=tuple(sorted(test for proof in proofs for test in proof.pass_before)),
            not_loaded=tuple(sorted(test for proof in proofs for test in proof.not_loaded)),
            flaky=tuple(sorted(test for proof in proofs for test in proof.flaky)),
            unmeasured=tuple(sorted(counts.unmeasured)),
            reason=next(
                iter(counts.unmeasured.values()), "" if has_lines or fixed else _NOTHING_TO_RUN
            ),
        )

    def _proof(self, suite: SuiteCheck, run: SuiteRun) -> Proof:
        if not run.results:
            return Proof()
        self._request.announce("Looking for tests that prove the change")
        return self._prover(suite).prove(run, self._code)

    def _count(self, runs: Sequence[tuple[SuiteCheck, SuiteRun | None]]) -> LineCounts:
        """Count the lines, with runs of their own for the files that the checks left unmeasured."""
        coverage = [self._with_gaps(run) for _, run in runs]

        def counted() -> LineCounts:
            by_file = {
                path: [
                    each
                    for (suite, _), each in zip(runs, coverage, strict=True)
                    if suite.covers(path)
                ]
                for path in self._code.statements
            }
            return count_lines(self._code, by_file)

        for index, (suite, run) in enumerate(runs):
            unmeasured = [path for path in counted().unmeasured if suite.covers(path)]
            if run and unmeasured and (meters := self._further_meters(suite, run)):
                self._request.announce("Measuring which changed lines run")
                options = TestRunOptions(run.selection, run)
                again = self._executor.measure(
                    self._tree, suite.runner, options, meters, self._cancel
                )
                if again.having("passed") >= run.having("passed") and not again.not_set_up:
                    coverage[index] += self._with_gaps(again)
        return counted()

    def _further_meters(self, suite: SuiteCheck, run: SuiteRun) -> list[Meter]:
        meters = meters_for(suite.runner, self._tree, self._code.statements)
        if not run.coverage:
            return meters
        further = [meter for meter in meters if not meter.is_passive]
        if suite.runner.kind == "pytest" and any(each.under_pytest_cov for each in run.coverage):
            python = (meter for meter in meters if isinstance(meter, PythonMeter))
            further += [replace(meter, without_pytest_cov=True) for meter in python]
        return further

    def _with_gaps(self, run: SuiteRun | None) -> list[LineCoverage]:
        """Return a run's coverage, marked as incomplete if some of the tests did not run."""
        if run is None:
            nothing = dict.fromkeys(self._code.statements, FileCoverage())
            return [LineCoverage(nothing, "A test command that reads it could not run.")]
        if run.stopped or run.unfinished:
            return [replace(each, gap="Not all of the tests ran.") for each in run.coverage]
        return list(run.coverage)


def _level(fixed: Sequence[str], counts: LineCounts) -> Level:
    if fixed:
        return "proved"
    if counts.not_run:
        return "unexercised"
    return "exercised" if counts.ran and not counts.unmeasured else "unknown"
