"""Searches for a small edit with which the tests that run the edited code pass."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from stepstack.checks.discovery.runners import Runner
from stepstack.checks.tests.execution import Executor, TestRunOptions
from stepstack.checks.tests.fault_ranking import Ranking
from stepstack.checks.tests.line_traces import Line, LineTraces
from stepstack.checks.tests.suite_run import TestSelection
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Span
from stepstack.syntax.mutations import Mutator
from stepstack.syntax.outline import Definition, definitions, walk
from stepstack.workspace.snapshot import Snapshot

SECONDS = 30.0
_MOST_STATEMENTS = 40
_MOST_IN_A_FUNCTION = 20
_MOST_EDITS = 1500
_MOST_PASSING = 4
_MOST_OTHER_TESTS = 60
_LONGEST_STATEMENT = 8
_LONGEST_TEST = 3.0


class LineEdit(NamedTuple):
    span: Span
    lines: tuple[str, ...]
    """They take the place of the span's lines."""


@dataclass(frozen=True)
class PassingEdit:
    span: Span
    lines: tuple[str, ...]
    is_decisive: bool
    """No other edit as small passes, and the tests call the function more than once."""


@dataclass(frozen=True)
class EditSearch:
    """What it finds has yet to pass the real checks."""

    tree: Snapshot
    runner: Runner
    traces: LineTraces
    executor: Executor
    cancel: CancelToken

    def passing_mutations(self, ranking: Ranking) -> list[PassingEdit]:
        """Return a few mutations of the suspect statements that pass, likeliest first."""
        suspects = ranking.leaders(_MOST_STATEMENTS, _MOST_IN_A_FUNCTION)
        spans = [
            span
            for span in suspects
            if span.last - span.first < _LONGEST_STATEMENT and self.tree.visible(span.path)
            if self._failing_through(span) >= self._failing_through(suspects[0])
        ]
        mutator = cache(lambda path: Mutator(self.tree.peek_text(path)))
        found = [
            (place, mutation)
            for place, span in enumerate(spans)
            for mutation in mutator(span.path).mutations(span.first, span.last)
        ]
        found.sort(key=lambda each: (each[0] + 4) * each[1].cost ** 2)
        trials = [(place, LineEdit(spans[place], mutation.lines)) for place, mutation in found]
        calls = self._calls_of_passing(spans, trials, _MOST_PASSING)
        passed = sorted(calls, key=lambda number: found[number][1].cost)
        costs = [found[number][1].cost for number in passed]
        alone = len(passed) < _MOST_PASSING and costs[:1] != costs[1:2]
        return [
            PassingEdit(*trials[number][1], alone and number == passed[0] and calls[number] > 1)
            for number in passed
        ]

    def first_passing(self, body: Span, edits: Sequence[LineEdit]) -> LineEdit | None:
        """Return the first edit of a function's body that passes, in more than one call of it."""
        if not self._failing_through(body):
            return None
        passed = self._calls_of_passing([body], [(0, edit) for edit in edits], 1)
        return next((edits[number] for number, calls in passed.items() if calls > 1), None)

    def _calls_of_passing(
        self, spans: Sequence[Span], trials: Sequence[tuple[int, LineEdit]], most: int
    ) -> dict[int, int]:
        """Try each edit on the tests of its span. Map those that pass to their function's calls."""
        if not trials:
            return {}
        outline = cache(lambda path: list(walk(definitions(path, self.tree.peek_text(path)))))
        places = [self._place(span, outline(span.path)) for span in spans]
        edits = [
            {"place": place, "first": span.first, "last": span.last, "lines": lines}
            for place, (span, lines) in trials[:_MOST_EDITS]
        ]
        job = {"places": places, "edits": edits, "most_passing": most}
        tests = TestSelection.of({test for place in places for test, _ in place["tests"]})
        options = TestRunOptions(tests, timeout=SECONDS, edit_trials=job)
        events = self.executor.run_with_events(self.tree, self.runner, options, self.cancel)[1]
        return {each["number"]: each["calls"] for each in events if each["event"] == "edit"}

    def _place(self, span: Span, outline: Sequence[Definition]) -> dict[str, Any]:
        """Describe a span to the probe, with its tests and the seconds that each may take."""
        starts = [e.first for e in outline if e.kind != "class" and e.first < span.first <= e.last]
        seconds = self.traces.seconds
        passing = _through(span, self.traces.passing)[:_MOST_OTHER_TESTS]
        failing = sorted(self._failing_through(span), key=lambda test: (seconds[test], test))
        tests = [(e, min(0.2 + 2 * seconds[e], _LONGEST_TEST)) for e in (*failing, *passing)]
        function = (span.path, starts[:1])
        return {"path": span.path, "starts": starts, "function": function, "tests": tests}

    def _failing_through(self, span: Span) -> set[str]:
        return set(_through(span, self.traces.failing))


def _through(span: Span, runs: Mapping[str, Collection[Line]]) -> list[str]:
    """Return the tests that ran a line of the span."""
    own = [(span.path, line) for line in range(span.first, span.last + 1)]
    return [test for test, lines in runs.items() if any(each in lines for each in own)]
