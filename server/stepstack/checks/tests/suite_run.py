"""What one run of a test runner showed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from stepstack.checks.evidence.line_coverage import LineCoverage
from stepstack.core.errors import Cancelled
from stepstack.core.findings import Finding

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class CaseResult:
    status: Status
    finding: Finding | None = None
    uncollected: bool = False
    """The id is a file or folder whose tests could not be loaded."""
    missing_module: str = ""
    text: str = ""
    """What the failure said, or the reason for the skip."""
    own_server: bool = False
    """It could not connect to a port that the tests had taken themselves."""
    subtests: Mapping[str, Finding] = field(default_factory=dict)
    """The failing subtests, by their parameters."""
    subtests_entered: int = 0
    """For a runner that stops at the first failing subtest, how many it began."""


@dataclass(frozen=True)
class TestSelection:
    """Part of a suite. A runner that cannot select runs the whole."""

    files: frozenset[str]
    tests: frozenset[str] | None = None
    """None is every test in `files`."""
    without: frozenset[str] = frozenset()
    """Tests that need not run."""

    @staticmethod
    def of(tests: set[str]) -> "TestSelection":
        return TestSelection(frozenset(map(file_of, tests)), frozenset(tests))

    def covers(self, test: str) -> bool:
        is_named = self.tests is None or test in self.tests
        return file_of(test) in self.files and is_named and test not in self.without


@dataclass(frozen=True)
class SuiteRun:
    results: Mapping[str, CaseResult] = field(default_factory=dict)
    pending: frozenset[str] = frozenset()
    """Tests that were found and not reached."""
    selection: TestSelection | None = None
    selectable: bool = False
    itemised: bool = True
    """False when the runner does not name its passing tests."""
    counted: int | None = None
    """For such a runner, how many tests its summary says it ran."""
    silent: bool = False
    stopped: Finding | None = None
    """Why the results are incomplete: a time-out, a crash, an early exit."""
    unexplained: Finding | None = None
    """A failing exit status that no failing test accounts for."""
    placed: tuple[Finding, ...] = ()
    """The `file:line: message` lines of a check command that failed."""
    not_set_up: str = ""
    """Why the runner could not start, with the fix."""
    unfinished: tuple[str, ...] = ()
    """What a failure kept from running."""
    real_modules: tuple[str, ...] = ()
    """Files that were imported from the user's tree instead of the copy."""
    left_out: tuple[str, ...] = ()
    """Ignored paths that the copy had no room for."""
    installed_packages: frozenset[str] = frozenset()
    seconds: float = 0
    """Without the time of a test that hung."""
    memory: int = 0
    coverage: tuple[LineCoverage, ...] = ()
    """What each coverage tool read, if the run was measured."""
    watched: object = None
    """The changed statements for which it was measured. Of other lines it may know nothing."""

    @property
    def tests(self) -> set[str]:
        return {*self.results, *self.pending}

    @property
    def failures(self) -> dict[str, Finding]:
        return {test: case.finding for test, case in self.results.items() if case.finding}

    def having(self, status: Status) -> set[str]:
        return {test for test, case in self.results.items() if case.status == status}

    def only(self, wanted: Callable[[str], bool]) -> "SuiteRun":
        """Return the run without the other tests. Files that did not load are kept."""
        results = {t: case for t, case in self.results.items() if case.uncollected or wanted(t)}
        return replace(self, results=results, pending=frozenset(filter(wanted, self.pending)))

    @property
    def hung(self) -> bool:
        return bool(self.stopped and self.stopped.code == "timeout")

    @property
    def red(self) -> bool:
        return bool(self.failures or self.stopped or self.unexplained)


class Interrupted(Cancelled):
    """A cancelled run, with what it had shown so far."""

    def __init__(self, partial: SuiteRun) -> None:
        super().__init__()
        self.partial = partial


def joined(steps: Sequence[tuple[str, bool, SuiteRun]]) -> SuiteRun:
    """Return one run for a runner's steps, each given with its command and whether it builds."""
    seconds = sum(run.seconds for _, _, run in steps)
    telling = [(text, run) for text, builds, run in steps if not builds or run.red]
    runs = [run for _, run in telling]
    if len(runs) <= 1:
        return replace(runs[0] if runs else SuiteRun(), seconds=seconds)
    if not any(run.itemised for run in runs):
        counts = [run.counted for run in runs if run.counted is not None]
        failure = next((run.unexplained for run in runs if run.unexplained), None)
        silent, counted = all(run.silent for run in runs), sum(counts) if counts else None
        return replace(
            runs[-1], counted=counted, unexplained=failure, silent=silent, seconds=seconds
        )
    results: dict[str, CaseResult] = {}
    for text, run in telling:
        for test, case in run.results.items():
            # Two steps may run one test, and a failure in either counts.
            if test not in results or results[test].status != "failed":
                results[test] = case
        if run.unexplained:
            finding = replace(run.unexplained, test=f"`{text}`")
            results[finding.test] = CaseResult(
                "failed", finding, uncollected=True, text=finding.detail
            )
    return SuiteRun(
        results,
        unfinished=tuple(each for run in runs for each in run.unfinished),
        real_modules=tuple(each for run in runs for each in run.real_modules),
        left_out=runs[0].left_out,
        installed_packages=frozenset().union(*(run.installed_packages for run in runs)),
        seconds=seconds,
        memory=max(run.memory for run in runs),
    )


def file_of(test: str) -> str:
    return test.partition("::")[0]


def without_parameters(test: str) -> str:
    path, separator, names = test.partition("::")
    return path + separator + names.partition("[")[0]


def is_within(test: str, container: str) -> bool:
    """Return whether `container` is the test itself, or its function, class, file or folder."""
    rest = test.removeprefix(container)
    return test.startswith(container) and (not rest or rest.startswith(("::", "[", "/")))
