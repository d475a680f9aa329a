"""Searches the suspect statements for a small edit with which the tests that run them pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from stepstack.checks.discovery.runners import Runner
from stepstack.checks.tests.execution import Executor, TestRunOptions
from stepstack.checks.tests.fault_ranking import Ranking
from stepstack.checks.tests.line_traces import LineTraces
from stepstack.checks.tests.suite_run import TestSelection
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Span
from stepstack.syntax.mutations import Mutator
from stepstack.syntax.outline import definitions, walk
from stepstack.workspace.snapshot import Snapshot

SECONDS = 30.0
_MOST_STATEMENTS = 40
_MOST_IN_A_FUNCTION = 20
_MOST_EDITS = 1500
_MOST_PASSING = 4
_MOST_OTHER_TESTS = 60
_LONGEST_STATEMENT = 8
_LONGEST_TEST = 3.0


@dataclass(frozen=True)
class PassingEdit:
    span: Span
    lines: tuple[str, ...]
    is_decisive: bool
    """No other edit as small passes, and the tests call the function more than once."""


def search_edits(
    tree: Snapshot,
    runner: Runner,
    traces: LineTraces,
    ranking: Ranking,
    executor: Executor,
    cancel: CancelToken,
) -> list[PassingEdit]:
    """Return a few edits that pass, likeliest first. Each has yet to pass the real checks."""
    suspects = ranking.leaders(_MOST_STATEMENTS, _MOST_IN_A_FUNCTION)
    # An edit that nobody chose may do anything, such as delete the wrong path.
    if not (suspects and executor.sandbox.confined):
        return []
    needed = _failing_through(suspects[0], traces)
    spans = [
        span
        for span in suspects
        if span.last - span.first < _LONGEST_STATEMENT and tree.visible(span.path)
        if _failing_through(span, traces) >= needed
    ]
    mutator = cache(lambda path: Mutator(tree.peek_text(path)))
    found = [
        (place, mutation)
        for place, span in enumerate(spans)
        for mutation in mutator(span.path).mutations(span.first, span.last)
    ]
    edits = sorted(found, key=lambda each: (each[0] + 4) * each[1].cost ** 2)[:_MOST_EDITS]
    if not edits:
        return []
    places = [_place(tree, span, traces) for span in spans]
    trials = [{"place": place, "lines": mutation.lines} for place, mutation in edits]
    job = {"places": places, "edits": trials, "most_passing": _MOST_PASSING}
    tests = TestSelection.of({test for place in places for test, _ in place["tests"]})
    options = TestRunOptions(tests, timeout=SECONDS, edit_trials=job)
    events = executor.run_with_events(tree, runner, options, cancel)[1]
    passed = [(*edits[e["number"]], e["calls"]) for e in events if e["event"] == "edit"]
    passed.sort(key=lambda each: each[1].cost)
    costs = [mutation.cost for _, mutation, _ in passed]
    alone = len(passed) < _MOST_PASSING and costs[:1] != costs[1:2]
    return [
        PassingEdit(spans[place], mutation.lines, alone and not number and calls > 1)
        for number, (place, mutation, calls) in enumerate(passed)
    ]


def _place(tree: Snapshot, span: Span, traces: LineTraces) -> dict[str, Any]:
    """Describe a statement to the probe, with its tests and the seconds that each may take."""
    starts = _function_starts(tree.peek_text(span.path), span)
    passing = [test for test, lines in traces.passing.items() if any(e in lines for e in _of(span))]
    failing = sorted(_failing_through(span, traces), key=lambda test: (traces.seconds[test], test))
    tests = [
        (test, min(0.2 + 2 * traces.seconds[test], _LONGEST_TEST))
        for test in (*failing, *passing[:_MOST_OTHER_TESTS])
    ]
    where = {"path": span.path, "first": span.first, "last": span.last, "starts": starts}
    return {**where, "function": (span.path, starts[:1]), "tests": tests}


def _function_starts(text: str, span: Span) -> list[int]:
    found = (each for each in walk(definitions(span.path, text)) if each.kind != "class")
    return [each.first for each in found if each.first < span.first <= each.last]


def _failing_through(span: Span, traces: LineTraces) -> set[str]:
    return {test for test, lines in traces.failing.items() if any(e in lines for e in _of(span))}


def _of(span: Span) -> Iterator[tuple[str, int]]:
    return ((span.path, line) for line in range(span.first, span.last + 1))
