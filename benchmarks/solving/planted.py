"""Repository tasks: a real release with one planted bug or one emptied function."""

import ast
import itertools
import json
import random
import zlib
from collections.abc import Iterator
from pathlib import Path

from benchmarks.sdists import cache_folder, fetch_sdist
from benchmarks.solving.faults import Fault, emptied, planted, wrong_operator, wrong_value
from benchmarks.solving.tasks import AIDER_SUBSET, FIX_REQUEST, Task, passes, run_tests

WITH_SHORT_FILES = {
    "sqlparse==0.5.3": "sqlparse/**/*.py",
    "tinydb==4.8.2": "tinydb/*.py",
    "h11==0.16.0": "h11/*.py",
    "voluptuous==0.15.2": "voluptuous/*.py",
}
RELEASES = WITH_SHORT_FILES | {
    "inflection==0.5.1": "inflection/*.py",
    "toolz==1.0.0": "toolz/*toolz.py",
    "parse==1.20.2": "parse.py",
    "schema==0.7.7": "schema.py",
    "pathspec==0.12.1": "pathspec/**/*.py",
    "addict==2.4.0": "addict/*.py",
}
KINDS = {"operator": wrong_operator, "value": wrong_value, "emptied": emptied}
SHORT_FILE = 5300
"""Bytes. Aider writes a file whole, and a longer one would not fit its reply."""
REPORTED = 30
FIRST_FOR_TUNING = 1000


def tasks(*, tuning: bool) -> Iterator[Task]:
    """Task N depends on N alone."""
    for number in itertools.count(FIRST_FOR_TUNING) if tuning else range(REPORTED):
        releases = WITH_SHORT_FILES if number < AIDER_SUBSET else RELEASES
        release, pattern = list(releases.items())[number % len(releases)]
        source, kind = fetch_sdist(release), list(KINDS)[number % len(KINDS)]
        kept = cache_folder() / "planted" / f"{number}.json"
        if not kept.exists():
            files = _plant(source, _faults(source, pattern, kind, number))
            kept.parent.mkdir(exist_ok=True)
            kept.write_text(json.dumps(files))
        name = f"{number}-{release.partition('=')[0]}-{kind}"
        if files := json.loads(kept.read_text()):
            yield Task(name, FIX_REQUEST, files, source)


def _faults(source: Path, pattern: str, kind: str, number: int) -> list[tuple[str, Fault]]:
    """Shuffled. A function's name decides whether it is for tuning or for the report."""
    faults = [
        (path.relative_to(source).as_posix(), fault)
        for path in sorted(source.glob(pattern))
        if number >= AIDER_SUBSET or path.stat().st_size <= SHORT_FILE
        for function in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(function, ast.FunctionDef)
        if (zlib.crc32(function.name.encode()) % 3 == 0) == (number >= FIRST_FOR_TUNING)
        for fault in KINDS[kind](function)
    ]
    random.Random(number).shuffle(faults)
    return faults


def _plant(source: Path, faults: list[tuple[str, Fault]]) -> dict[str, str]:
    """The first fault that the project's own tests notice, if there is one."""
    if not passes(clean := run_tests(source)):
        raise SystemExit(f"The tests of {source.name} fail as released:\n{clean.output[-2000:]}")
    for path, fault in faults:
        files = {path: planted((source / path).read_bytes(), fault)}
        if Task("", "", files, source).has_failing_tests():
            return files
    return {}
