"""What a project's own runner and coverage tool show, without Stepstack."""

import difflib
import hashlib
import io
import json
import pickle
import re
import shlex
import subprocess
import sys
import tokenize
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.releases import Files, Project, written
from benchmarks.sdists import cache_folder

Lines = set[tuple[str, int]]

_NO_CODE = re.compile(rb"\s*(//.*|/?\*.*|([\s{}()\[\];,]|else|try|finally|do)*(//.*)?)")
_PYTHON = shlex.quote(sys.executable)
_COMMANDS = {
    "pytest": "-v --tb=no --continue-on-collection-errors",
    "node": "--test-reporter=tap",
    "mocha": "--reporter=json --reporter-option output=results.json",
    "jest": "--json --outputFile=results.json",
    "tape": "",
}


@dataclass(frozen=True)
class Shown:
    passed: set[str]
    failed: set[str]
    missed: Lines


def shown(project: Project, files: Files, scratch: Path, *, measured: bool) -> Shown:
    """Run the tests, with coverage.py or Istanbul if `measured`. What they print is cached."""
    command = f"{project.command} {_COMMANDS[project.runner]}"
    if project.runner == "pytest" and measured:
        coverage = f"{_PYTHON} -m coverage"
        command = f"{coverage} run --source=. -m {command}; {coverage} json -q -o measured.json"
        # A project's exclusions do not apply to evidence, and coverage.py's own defaults do.
        files = {name: data.replace(b"no cover", b"counts") for name, data in files.items()}
    elif project.runner == "pytest":
        command = f"{_PYTHON} -m {command}"
    elif measured and project.runner == "jest":
        command += " --coverage --coverageReporters=json"
    elif measured:
        command = f"nyc --all --reporter=json {command}"
        # A project's exclusions do not apply to evidence.
        files = {n: d.replace(b"istanbul ignore", b"istanbul counts") for n, d in files.items()}
    output, results, coverage = _run(command, files, scratch)
    outcomes = dict(_numbered(_outcomes(project.runner, output, results)))
    passed = {test for test, has_passed in outcomes.items() if has_passed}
    missed = set(_missed(json.loads(coverage), files, project)) if measured else set()
    return Shown(passed, outcomes.keys() - passed, missed)


def changed_lines(old: Files, new: Files) -> Lines:
    changed = set()
    for name, data in new.items():
        before, after = _lines(name, old.get(name, b"")), _lines(name, data)
        matcher = difflib.SequenceMatcher(None, [*before.values()], [*after.values()], False)
        for tag, _, _, start, stop in matcher.get_opcodes():
            changed |= {(name, line) for line in [*after][start:stop] if tag != "equal"}
    return changed


def _lines(name: str, source: bytes) -> dict[int, str]:
    """Return the lines by number, without blank ones and without Python's comments."""
    lines = dict(enumerate(source.decode(errors="replace").split("\n"), 1))
    for token in tokenize.tokenize(io.BytesIO(source).readline) if name.endswith(".py") else ():
        if token.type == tokenize.COMMENT:
            lines[token.start[0]] = lines[token.start[0]][: token.start[1]]
    return {number: line.rstrip() for number, line in lines.items() if line.strip()}


def as_counted(lines: Lines, files: Files) -> Lines:
    """Return each line of Python as the first of its statement, which is how coverage.py counts."""
    starts = {name: _statement_starts(files[name]) for name in dict(lines) if name.endswith(".py")}
    return {(name, starts[name].get(line, 0) if name in starts else line) for name, line in lines}


def _statement_starts(source: bytes) -> dict[int, int]:
    starts, first = {}, 0
    for token in tokenize.tokenize(io.BytesIO(source).readline):
        if token.type == tokenize.NEWLINE:
            first = 0
        elif token.string.strip() and token.type not in (tokenize.COMMENT, tokenize.ENCODING):
            first = first or token.start[0]
            starts |= dict.fromkeys(range(token.start[0], token.end[0] + 1), first)
    return starts


def _run(command: str, files: Files, scratch: Path) -> list[str]:
    """Return the command's output, its report and its coverage, with paths from the project."""
    key = hashlib.sha256(pickle.dumps((command, sorted(files.items())))).hexdigest()
    kept = cache_folder() / "own-tools" / f"{key}.json"
    if not kept.exists():
        root = written(files, scratch)
        done = subprocess.run(command, shell=True, cwd=root, capture_output=True, check=False)
        names = ("results.json", "measured.json", "coverage/coverage-final.json")
        results, *coverage = ((root / n).read_text() if (root / n).exists() else "" for n in names)
        texts = (done.stdout.decode(errors="replace"), results, "".join(coverage))
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps([text.replace(f"{root}/", "") for text in texts]))
    return list(json.loads(kept.read_text()))


def _outcomes(runner: str, output: str, results: str) -> Iterator[tuple[str, bool]]:
    if runner == "pytest":
        found = re.findall(r"^(\S+::.*?) (PASSED|XPASS|FAILED|ERROR)\b", output, re.M)
        yield from {test: "PASS" in status for test, status in found}.items()
    elif runner == "mocha":
        for test in json.loads(results)["tests"] if results else ():
            if "duration" in test or test["err"]:
                yield f"{test['file']}::{test['fullTitle']}", not test["err"]
    elif runner == "jest":
        for file in json.loads(results)["testResults"]:
            for test in file["assertionResults"]:
                yield f"{file['name']}::{test['fullName']}", test["status"] == "passed"
    else:
        title = ""
        for line in output.splitlines():
            if runner == "tape" and line.startswith("# "):
                title = f"{line[2:]}: "
            elif result := re.fullmatch(r" *(not )?ok \d+(?: -)? (.*)", line):
                yield title + result[2], not result[1]


def _numbered(outcomes: Iterator[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    seen = Counter[str]()
    for test, passed in outcomes:
        seen[test] += 1
        yield test if seen[test] == 1 else f"{test}[{seen[test]}]", passed


def _missed(report: dict[str, Any], files: Files, project: Project) -> Iterator[tuple[str, int]]:
    if project.runner == "pytest":
        for name, file in report["files"].items():
            yield from ((name, line) for line in file["missing_lines"])
        return
    for name, file in report.items():
        ranges = [file["statementMap"][key] for key, count in file["s"].items() if not count]
        for key, counts in file["b"].items():
            branch = file["branchMap"][key]
            if branch["type"] != "if":  # Its places are those of the whole statement.
                ranges += [at for at, n in zip(branch["locations"], counts, strict=True) if not n]
        ranges += [_whole(file["fnMap"][key]) for key, count in file["f"].items() if not count]
        for number, line in enumerate(files.get(name, b"").splitlines(), 1):
            start = number, len(line) - len(re.sub(rb"^[\s}]*(else )?", b"", line))
            if not _NO_CODE.fullmatch(line) and any(_holds(each, start) for each in ranges):
                yield name, number


def _whole(function: dict[str, Any]) -> dict[str, Any]:
    return {"start": function["decl"]["start"], "end": function["loc"]["end"]}


def _holds(span: dict[str, Any], place: tuple[int, int]) -> bool:
    start, end = span["start"], span["end"]
    last = end["line"], sys.maxsize if end["column"] is None else end["column"]
    return bool((start["line"], start["column"]) <= place < last)
