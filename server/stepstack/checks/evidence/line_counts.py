"""Compares the changed lines with the coverage of every runner that reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stepstack.checks.evidence.changed_code import ChangedCode
from stepstack.checks.evidence.line_coverage import FileCoverage, LineCoverage
from stepstack.core.evidence import SourceLine

NO_REPORT = (
    "The test command reports no coverage for it. Have it write an lcov.info, or for Vitest "
    "install @vitest/coverage-v8."
)
_NO_STATEMENT = "The changed lines hold no statement that coverage counts."


@dataclass
class LineCounts:
    ran: set[SourceLine] = field(default_factory=set)
    not_run: set[SourceLine] = field(default_factory=set)
    unmeasured: dict[str, str] = field(default_factory=dict)
    """Why each of these files could not be measured."""


def count_lines(
    code: ChangedCode, by_file: Mapping[str, Sequence[Sequence[LineCoverage]]]
) -> LineCounts:
    """Count the lines. `by_file` has, for each runner that reads a file, what its meters read.

    A line ran if any meter saw it run. It did not run only if every runner measured it in full.
    """
    counts = LineCounts(unmeasured=dict.fromkeys(code.unparsed, "Its language cannot be measured."))
    for path, statements in code.statements.items():
        runners = [[each for each in meters if path in each.files] for meters in by_file[path]]
        reports = [each.files[path] for meters in runners for each in meters]
        states = {line: {r.has_run(at) for r in reports} for line, at in statements.items()}
        ran = {line for line, state in states.items() if True in state}
        missed = {line for line, state in states.items() if False in state} - ran
        gaps = [min((each.gap for each in meters), default=NO_REPORT) for meters in runners]
        gap = next(filter(None, gaps), "") if runners else "No test command reads it."
        if gap and (missed or not ran):
            counts.unmeasured[path] = gap
        elif not ran and not missed:
            counts.unmeasured[path] = _NO_STATEMENT
        else:
            counts.ran.update(SourceLine(path, line) for line in ran)
            counts.not_run.update(SourceLine(path, line) for line in missed)
    if (
        counts.ran or counts.not_run
    ):  # Declarations and types do not make a measured change unknown.
        counts.unmeasured = {p: why for p, why in counts.unmeasured.items() if why != _NO_STATEMENT}
    return counts


def lines_run(code: ChangedCode, files: Mapping[str, FileCoverage]) -> set[SourceLine]:
    """Return the changed lines that ran, according to one report."""
    return {
        SourceLine(path, line)
        for path, report in files.items()
        for line, telling in code.statements.get(path, {}).items()
        if report.has_run(telling)
    }
