"""Ranks statements by how much more the failing tests run them than the passing ones do."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from stepstack.checks.tests.line_traces import Line, LineTraces
from stepstack.checks.tests.suite_run import file_of, without_parameters
from stepstack.core.findings import Span
from stepstack.syntax.clauses import Clause, clauses
from stepstack.syntax.outline import Definition, definitions, is_stub, walk
from stepstack.workspace.snapshot import Snapshot

_CLEAR_LEAD = 1.1


class _Statement(NamedTuple):
    path: str
    clause: Clause


class Ranking:
    def __init__(self, traces: LineTraces, tree: Snapshot) -> None:
        self._scores = _scores(traces, _ParsedFiles(tree))

    def leaders(self, most: int = 16, most_in_a_function: int = 6) -> list[Span]:
        """Return the most suspicious statements, likeliest first."""
        scores = self._scores
        taken: Counter[tuple[str, int]] = Counter()
        spans = []
        for path, clause in sorted(scores, key=lambda p: (-scores[p], p.path, p.clause.first)):
            taken[path, clause.function] += 1
            if taken[path, clause.function] <= most_in_a_function:
                spans.append(Span(path, clause.first, clause.last))
        return spans[:most]

    def has_clear_leader(self) -> bool:
        """Return whether one statement is well ahead of all the others."""
        first, second, *_ = [*sorted(self._scores.values(), reverse=True), 0, 0]
        return first > _CLEAR_LEAD * second


class _ParsedFiles:
    def __init__(self, tree: Snapshot) -> None:
        self._tree = tree
        self._outline, self._clauses = cache(self._outline_of), cache(self._clauses_of)

    def places(self, lines: Iterable[Line]) -> set[_Statement]:
        return {place for path, line in lines if (place := self.place(path, line))}

    def place(self, path: str, line: int) -> _Statement | None:
        return self._clauses(path).get(line)

    def function(self, place: _Statement) -> tuple[str, bool]:
        """Return the name of the function around a place, and whether it is a stub."""
        lines, functions = self._outline(place.path)
        around = [each for each in functions if each.first <= place.clause.function <= each.header]
        return (around[0].name, is_stub(around[0], lines)) if around else ("", False)

    def words_of(self, test: str) -> set[str]:
        lines, functions = self._outline(file_of(test))
        name = without_parameters(test).partition("::")[2].replace("::", ".")
        body = next((lines[d.first - 1 : d.last] for d in functions if d.qualified == name), [])
        return set(re.findall(r"\w+", " ".join([name.replace("_", " "), *body])))

    def _outline_of(self, path: str) -> tuple[list[str], list[Definition]]:
        text = self._tree.peek_text(path)
        found = walk(definitions(path, text))
        return text.split("\n"), [each for each in found if each.kind in ("function", "method")]

    def _clauses_of(self, path: str) -> dict[int, _Statement]:
        found = clauses(self._tree.peek_text(path))
        return {
            n: _Statement(path, each) for each in found for n in range(each.first, each.last + 1)
        }


def _scores(traces: LineTraces, sources: _ParsedFiles) -> dict[_Statement, float]:
    """Return Ochiai scores, adjusted to break ties between lines that always run together."""
    total = len(traces.failing)
    failed = Counter(p for lines in traces.failing.values() for p in sources.places(lines))
    run_by_failures = {line for lines in traces.failing.values() for line in lines}
    passed = Counter(
        place
        for lines in traces.passing.values()
        for place in sources.places(run_by_failures.intersection(lines))
    )
    ever_run = run_by_failures.union(*traces.passing.values())
    ochiai = {
        place: count / math.sqrt(total * (count + passed[place])) * count / total
        for place, count in failed.items()
    }
    mentions = Counter(word for test in traces.failing for word in sources.words_of(test))
    raisers = [
        [sources.place(frame.path, frame.first) for frame in frames[:3]]
        for frames in traces.frames.values()
    ]
    scores = {}
    for place, own in ochiai.items():
        path, clause = place
        name, stub = sources.function(place)
        chosen = [
            ochiai.get(each, 0) for each in sources.places((path, n) for n in clause.branches)
        ]
        evidence = (
            1.0 * stub
            + 0.5 * sum(_nearness(place, each) for each in raisers) / total
            + 0.1 * mentions[name] / total
            + 0.05 * any((path, line) not in ever_run for line in clause.branches[:1])
            + 0.04 * _lateness(place, traces.failing.values()) / total
        )
        # A branch that only failing tests take points to the condition that chose it.
        suspicion = max([own, *(1.02 * each for each in chosen)])
        scores[place] = suspicion * (1 + evidence) * (1 if clause.reads or stub else 0.9)
    return scores


def _nearness(place: _Statement, raisers: Sequence[_Statement | None]) -> float:
    """Return 1 for the statement that raised, and less for its callers and earlier lines."""
    return max(
        (_share(place.clause, raiser.clause) / (1 + depth / 3))
        if raiser and (raiser.path, raiser.clause.function) == (place.path, place.clause.function)
        else 0
        for depth, raiser in enumerate([*raisers, None])
    )


def _share(clause: Clause, raiser: Clause) -> float:
    if clause == raiser:
        return 1
    if clause.first > raiser.first:
        return 0.2
    guards = bool(clause.branches and clause.reads & raiser.reads)
    if raiser.first in clause.branches:
        return 0.9
    return 0.7 if guards or clause.writes & raiser.reads else 0.4


def _lateness(place: _Statement, runs: Iterable[Mapping[Line, float]]) -> float:
    lines = [(place.path, line) for line in range(place.clause.first, place.clause.last + 1)]
    return sum(max(run.get(line, 0) for line in lines) for run in runs)
