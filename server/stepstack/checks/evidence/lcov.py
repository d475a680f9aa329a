"""Measures with LCOV reports: those of Jest and Vitest, and any that a project writes itself."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.checks.evidence.line_coverage import (
    FileCoverage,
    LineCoverage,
    MeterOptions,
    MeterPaths,
)

_REPORT = re.compile(r"lcov\.(info|dat)|.*\.lcov|(cov|coverage)\.info")
_NO_REPORTS = {".git", "node_modules", ".venv", "venv", ".tox", "__pycache__"}


@dataclass(frozen=True)
class JestMeter:
    """Turns on the coverage of Jest or Vitest, for the changed files alone."""

    tool: str
    folder: str
    files: Sequence[str]
    is_passive: bool

    def prepare(self, paths: MeterPaths) -> MeterOptions:
        names = sorted({re.sub(r"[^\w.-]", "?", posixpath.basename(p)) for p in self.files})
        if self.tool == "jest":
            arguments = ["--coverage", "--coverageReporters=lcovonly", "--coverageThreshold={}"]
            arguments += [f"--coverageDirectory={paths.output}"]
            arguments += [f"--collectCoverageFrom=**/{name}" for name in names]
        else:
            arguments = ["--coverage.enabled", "--coverage.reporter=lcovonly"]
            arguments += ["--coverage.reportOnFailure"]
            arguments += [f"--coverage.reportsDirectory={paths.output / 'report'}"]
            arguments += [f"--coverage.include=**/{name}" for name in names]
        return MeterOptions({self.tool: arguments})

    def read(self, paths: MeterPaths) -> LineCoverage:
        return read_lcov(paths.output.rglob("lcov.info"), self.files, self.folder, paths)


@dataclass
class ProjectLcovMeter:
    """Reads the LCOV files that the project's own test command writes."""

    folder: str
    files: Sequence[str]
    is_passive = True
    _before: set[tuple[Path, int]] = field(default_factory=set)

    def prepare(self, paths: MeterPaths) -> MeterOptions:
        self._before = set(_reports(paths.copy))
        return MeterOptions()

    def read(self, paths: MeterPaths) -> LineCoverage:
        written = [report for report, _ in set(_reports(paths.copy)) - self._before]
        return read_lcov(written, self.files, self.folder, paths)


def read_lcov(
    reports: Iterable[Path], files: Sequence[str], folder: str, paths: MeterPaths
) -> LineCoverage:
    """Return the lines of `files`. A report names a file in full, or from the runner's folder."""
    counts = defaultdict[str, dict[int, bool]](dict)
    for report in reports:
        for record in report.read_text("utf-8", "replace").split("end_of_record"):
            named = re.search(r"^SF:(.*)", record, re.MULTILINE)
            file = os.path.join(paths.inside, folder, named[1].strip()) if named else ""
            if (path := project_path(file, paths)) in files:
                lines = counts[path]
                for line, count in re.findall(r"^DA:(\d+),(\d+)", record, re.MULTILINE):
                    lines[int(line)] = lines.get(int(line), False) or int(count) > 0
    return LineCoverage({path: file_coverage(lines) for path, lines in counts.items()})


def file_coverage(lines: dict[int, bool]) -> FileCoverage:
    ran = frozenset(line for line, has_run in lines.items() if has_run)
    return FileCoverage(ran, frozenset(lines) - ran)


def project_path(file: str, paths: MeterPaths) -> str:
    """Return a reported file's path in the project, or the empty string if it is outside."""
    path = Path(os.path.normpath(file))
    return path.relative_to(paths.inside).as_posix() if path.is_relative_to(paths.inside) else ""


def _reports(copy: Path) -> Iterator[tuple[Path, int]]:
    for parent, folders, names in os.walk(copy):
        folders[:] = [name for name in folders if name not in _NO_REPORTS]
        for path in (Path(parent, name) for name in names if _REPORT.fullmatch(name)):
            if path.is_file() and not path.is_symlink():
                yield path, path.stat().st_mtime_ns
