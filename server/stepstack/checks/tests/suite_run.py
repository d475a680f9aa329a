"""What one run of a test runner showed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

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
    blocked_by_sandbox: bool = False
    """It failed in the way that a sandbox makes tests fail."""


@dataclass(frozen=True)
class TestSelection:
    """Part of a suite. A runner that cannot select runs the whole."""

    files: frozenset[str]
    tests: frozenset[str] | None = None
    """None is every test in `files`."""

    @staticmethod
    def of(tests: set[str]) -> "TestSelection":
        return TestSelection(frozenset(map(file_of, tests)), frozenset(tests))

    def covers(self, test: str) -> bool:
        return file_of(test) in self.files and (self.tests is None or test in self.tests)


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
    not_set_up: str = ""
    """Why the runner could not start, with the fix."""
    real_modules: tuple[str, ...] = ()
    """Files that were imported from the user's tree instead of the copy."""
    left_out: tuple[str, ...] = ()
    """Ignored paths that the copy had no room for."""
    installed_packages: frozenset[str] = frozenset()
    seconds: float = 0
    """Without the time of a test that hung."""
    memory: int = 0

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
    def red(self) -> bool:
        return bool(self.failures or self.stopped or self.unexplained)


class Interrupted(Cancelled):
    """A cancelled run, with what it had shown so far."""

    def __init__(self, partial: SuiteRun) -> None:
        super().__init__()
        self.partial = partial


def file_of(test: str) -> str:
    return test.partition("::")[0]


def without_parameters(test: str) -> str:
    path, separator, names = test.partition("::")
    return path + separator + names.partition("[")[0]


def is_within(test: str, container: str) -> bool:
    """Return whether `container` is the test itself, or its function, class, file or folder."""
    rest = test.removeprefix(container)
    return test.startswith(container) and (not rest or rest.startswith(("::", "[", "/")))
