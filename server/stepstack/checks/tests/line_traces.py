"""Which lines the failing tests run, and which lines the passing ones do."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from stepstack.checks.discovery.runners import Runner
from stepstack.checks.tests.execution import Executor, TestRunOptions
from stepstack.checks.tests.pytest_report import ProbeEvent
from stepstack.checks.tests.suite_run import SuiteRun, TestSelection, file_of, without_parameters
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Span
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

Line = tuple[str, int]

_SECONDS = 12.0
_MOST_FAILING = 30
_MOST_FILES = 40


@dataclass(frozen=True)
class LineTraces:
    failing: Mapping[str, Mapping[Line, float]]
    """The lines that each test ran, with how late it last did so, from 0 to 1."""
    passing: Mapping[str, Collection[Line]]
    frames: Mapping[str, Sequence[Span]]
    """Each failure's traceback, deepest first."""
    seconds: Mapping[str, float]
    """How long each test took."""


def trace(
    tree: Snapshot,
    runner: Runner,
    tests: Collection[str],
    known: SuiteRun | None,
    executor: Executor,
    cancel: CancelToken,
) -> LineTraces:
    """Trace the failing tests, then as many of their neighbours as time allows."""
    families: Counter[str] = Counter()

    def turn(test: str) -> int:
        families[without_parameters(test)] += 1
        return families[without_parameters(test)]

    failing = sorted(sorted(tests), key=turn)[:_MOST_FAILING]
    own = set(map(file_of, failing))
    others = {file_of(test) for test in known.tests} - own if known else set()
    nearest = sorted(others, key=lambda file: (-max(_shared(file, each) for each in own), file))
    selection = TestSelection(frozenset([*own, *nearest[:_MOST_FILES]])) if known else None
    options = TestRunOptions(selection, known, trace=tuple(failing), timeout=_SECONDS)
    run, events = executor.run_with_events(tree, runner, options, cancel)
    # The tests after one that hung never ran, so their failures are news.
    unknown = known.pending if known and known.hung else ()
    return _traces(run, events, {*tests, *unknown})


def _traces(run: SuiteRun, events: Sequence[ProbeEvent], wanted: set[str]) -> LineTraces:
    failing, passing, seconds = {}, {}, {}
    for event in (event for event in events if event["event"] == "trace"):
        test, case = event["id"], run.results.get(event["id"])
        seconds[test] = event["seconds"]
        lines = {
            (path, line): moment / event["events"]
            for path, visits in event["lines"].items()
            if not is_test_file(path)
            for line, moment in visits
        }
        if case and case.status == "passed":
            passing[test] = lines
        elif case and case.status == "failed" and test in wanted:
            failing[test] = lines
    frames = {test: run.failures[test].frames for test in failing}
    return LineTraces(failing, passing, frames, seconds)


def _shared(one: str, other: str) -> int:
    """Return how many folders two paths have in common."""
    return len(set(one.split("/")[:-1]) & set(other.split("/")[:-1]))
