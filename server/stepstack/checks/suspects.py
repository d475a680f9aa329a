"""Ranks lines by how much more the failing tests run them than the passing ones do."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from stepstack.checks.execution import Executor, Order
from stepstack.checks.layout import is_test_side, text_at
from stepstack.checks.pytest_report import Event
from stepstack.checks.results import Selection, SuiteRun, file_of, without_parameters
from stepstack.checks.runners import Runner
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Span
from stepstack.core.outline import Definition, definitions, walk
from stepstack.workspace.snapshot import Snapshot

Line = tuple[str, int]

_SECONDS = 12.0
_MOST_FAILING = 30
_MOST_FILES = 40
_MOST_SUSPECTS = 10
_STUB = re.compile(r"(pass|\.\.\.|return( None)?|raise NotImplementedError\b.*)\s*(#.*)?")


@dataclass(frozen=True)
class Spectrum:
    failing: Mapping[str, Mapping[Line, float]]
    """The lines that each test ran, with how late it last did so, from 0 to 1."""
    passing: Sequence[Collection[Line]]
    frames: Mapping[str, Sequence[Span]]
    """Each failure's traceback, deepest first."""


def trace(
    tree: Snapshot,
    runner: Runner,
    tests: Collection[str],
    known: SuiteRun | None,
    executor: Executor,
    cancel: CancelToken,
) -> Spectrum:
    """Runs the failing tests, then as many of their neighbours as time allows."""
    families: Counter[str] = Counter()

    def turn(test: str) -> int:
        families[without_parameters(test)] += 1
        return families[without_parameters(test)]

    failing = sorted(sorted(tests), key=turn)[:_MOST_FAILING]
    own = set(map(file_of, failing))
    others = {file_of(test) for test in known.tests} - own if known else set()
    nearest = sorted(others, key=lambda file: (-max(_shared(file, each) for each in own), file))
    selection = Selection(frozenset([*own, *nearest[:_MOST_FILES]])) if known else None
    order = Order(selection, trace=tuple(failing), timeout=_SECONDS)
    return _spectrum(*executor.run_with_events(tree, runner, order, cancel), set(tests))


def rank(spectrum: Spectrum, tree: Snapshot) -> list[Span]:
    """The likeliest line of each suspect function."""

    @cache
    def source(path: str) -> tuple[list[str], list[Definition]]:
        text = text_at(tree, path)
        found = walk(definitions(path, text))
        return text.split("\n"), [each for each in found if each.kind in ("function", "method")]

    def function_at(path: str, line: int) -> Definition | None:
        return next((d for d in reversed(source(path)[1]) if d.first <= line <= d.last), None)

    def words_of(test: str) -> set[str]:
        lines, functions = source(file_of(test))
        name = without_parameters(test).partition("::")[2].replace("::", ".")
        body = next((lines[d.first - 1 : d.last] for d in functions if d.qualified == name), [])
        return set(re.findall(r"\w+", " ".join(body)))

    failed = Counter(line for lines in spectrum.failing.values() for line in lines)
    passed = Counter(line for lines in spectrum.passing for line in lines if line in failed)
    mentions = Counter(word for test in spectrum.failing for word in words_of(test))
    total = len(spectrum.failing)
    best: dict[tuple[str, str], tuple[float, int]] = {}
    for (path, line), count in failed.items():
        function = function_at(path, line)
        if function is None:
            continue
        ochiai = count / math.sqrt(total * (count + passed[path, line]))
        lateness = sum(lines.get((path, line), 0) for lines in spectrum.failing.values()) / total
        raised_here = sum(
            1 / (1 + depth)
            for frames in spectrum.frames.values()
            for depth, frame in enumerate(frames[:3])
            if frame.path == path and function.first <= frame.first <= function.last
        )
        evidence = (
            1.0 * _is_stub(function, source(path)[0])
            + 0.2 * raised_here / total
            + 0.1 * mentions[function.name] / total
            + 0.02 * lateness
        )
        score = ochiai * (count / total) * (1 + evidence)
        key = path, function.qualified
        best[key] = max(best.get(key, (0, 0)), (score, line))
    ranked = sorted(best.items(), key=lambda item: (-item[1][0], item[0]))
    return [Span(path, line, line) for (path, _), (_, line) in ranked[:_MOST_SUSPECTS]]


def _spectrum(run: SuiteRun, events: Sequence[Event], wanted: set[str]) -> Spectrum:
    failing, passing = {}, []
    for event in (event for event in events if event["event"] == "trace"):
        test, case = event["id"], run.results.get(event["id"])
        lines = {
            (path, line): moment / event["events"]
            for path, visits in event["lines"].items()
            if not is_test_side(path)
            for line, moment in visits
        }
        if case and case.status == "passed":
            passing.append(lines)
        elif case and case.status == "failed" and test in wanted:
            failing[test] = lines
    frames = {test: run.failures[test].frames for test in failing}
    return Spectrum(failing, passing, frames)


def _is_stub(function: Definition, lines: list[str]) -> bool:
    body = "\n".join(lines[function.header : function.last])
    code = re.sub(r"""(?s)\A\s*r?("{3}|'{3}).*?\1""", "", body).strip()
    return bool(_STUB.fullmatch(code))


def _shared(one: str, other: str) -> int:
    """How many folders two paths have in common."""
    return len(set(one.split("/")[:-1]) & set(other.split("/")[:-1]))
