"""Which lines a test run executed, in one form for every coverage tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class FileCoverage:
    ran: frozenset[int] = frozenset()
    missed: frozenset[int] | None = None
    """None stands for every other statement. Otherwise, a line in neither set cannot run."""

    def has_run(self, lines: Sequence[int]) -> bool | None:
        """Return whether a changed line ran, given the lines that tell. None if it cannot run."""
        if self.missed is None:
            return not self.ran.isdisjoint(lines)
        return next((n in self.ran for n in lines if n in self.ran or n in self.missed), None)


@dataclass(frozen=True)
class LineCoverage:
    files: Mapping[str, FileCoverage] = field(default_factory=dict)
    """A file that is absent was not measured."""
    gap: str = ""
    """Why more lines may have run than are recorded. Those that are recorded did run."""
    by_test: Mapping[str, Mapping[str, FileCoverage]] = field(default_factory=dict)
    under_pytest_cov: bool = False
    """The project's pytest-cov was on, so a run without it may show more."""


@dataclass(frozen=True)
class MeterPaths:
    output: Path
    """An empty folder for the tool's report."""
    copy: Path
    inside: Path
    """The copy, as commands see it."""


@dataclass(frozen=True)
class MeterOptions:
    arguments: Mapping[str, Sequence[str]] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)


class Meter(Protocol):
    """One coverage tool, applied to the changed files that one runner reads."""

    @property
    def is_passive(self) -> bool:
        """Whether it leaves the project's own checks as they are, so that it can run with them."""

    def prepare(self, paths: MeterPaths) -> MeterOptions:
        """Return what the test command needs in order to be measured."""

    def read(self, paths: MeterPaths) -> LineCoverage:
        """Read the report, after the tests have run."""
