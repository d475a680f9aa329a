"""Reads the findings in a gate's output."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from stepstack.checks.command_output import CommandOutput, clipped
from stepstack.checks.discovery.gates import FORMATTERS, Gate
from stepstack.core.findings import Finding, Span
from stepstack.workspace.snapshot import Snapshot

_TYPE_ERROR = re.compile(
    r"^(?P<path>.+?):(?P<line>\d+):(?:(?P<column>\d+):)?(?:\d+:\d+:)? "
    r"error(?:\[(?P<rule>[\w-]+)\]|:) (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$",
    re.MULTILINE,
)
_TSC_ERROR = re.compile(
    r"^(?:(.+?)\((\d+),(\d+)\): )?error (TS\d+): (.*(?:\n  +\S.*)*)", re.MULTILINE
)
_PLACED_LINE = re.compile(
    r"^[ \t]*(?:vet: )?([^\s:][^:\n]*):(\d+):(?:(\d+):)? (?:([A-Z]+\d+):? )?(.+)", re.MULTILINE
)
_ANNOTATION = re.compile(
    r"^::(error|warning) title=([^,]*),file=(.*?),line=(\d+),.*?col=(\d+).*?::(.*)", re.MULTILINE
)
_UNFORMATTED = re.compile(
    r"(?:would reformat:? |\[warn\] |ERROR: |Diff in |\s*--> )?(.+?)"
    r"(?: Imports are .*| at line \d+:|(?::\d+)+:?)?",
    re.IGNORECASE,
)
_MIGRATION_STEP = re.compile(r"^    [-+~] (.+)", re.MULTILINE)


def read_findings(gate: Gate, output: CommandOutput, report: str) -> Iterator[Finding]:
    """Yield the gate's findings. `report` is the text of the file that it was told to write."""
    if gate.name == "ruff":
        return _ruff(report, output)
    if gate.name == "eslint":
        return _eslint(report, output, _denies_warnings(gate))
    if gate.name == "cargo clippy":
        return _clippy(output, _denies_warnings(gate))
    if gate.name == "biome":
        return _biome(output, _denies_warnings(gate))
    if gate.name in ("mypy", "pyright", "ty"):
        return _python_types(output)
    if gate.name in ("tsc", "vue-tsc"):
        return _tsc(output)
    if gate.name == "makemigrations":
        return _migrations(output)
    return _unformatted(output) if gate.name in FORMATTERS else placed_lines(output)


def json_values(text: str) -> Iterator[Any]:
    """Yield the JSON objects that start a line, and pass over the text between them."""
    decoder, position = json.JSONDecoder(), 0
    for start in re.finditer(r"^\{", text, re.MULTILINE):
        if start.start() >= position:
            with suppress(ValueError, RecursionError):
                value, position = decoder.raw_decode(text, start.start())
                yield value


def _finding(
    output: CommandOutput, path: str, line: int | str, column: int | str, code: str, message: str
) -> Finding:
    return Finding(
        output.project_path(path) or "",
        int(line or 0),
        code,
        " ".join(output.clean(message).split()),
        source=output.runner,
        column=int(column or 0),
    )


def _denies_warnings(gate: Gate) -> bool:
    text = " ".join([*gate.arguments, *(value for _, value in gate.env)])
    return bool(re.search(r"(-D|--deny)[ =]?warnings|--max-warnings|--error-on-warnings", text))


def _entries(report: str) -> list[Any]:
    try:
        return list(json.loads(report))
    except ValueError:
        return []  # The tool stopped before it wrote them, and its exit status says so.


def _ruff(report: str, output: CommandOutput) -> Iterator[Finding]:
    for entry in _entries(report):
        place = entry["filename"], entry["location"]["row"], entry["location"]["column"]
        yield _finding(output, *place, entry["code"] or "invalid-syntax", entry["message"])


def _eslint(report: str, output: CommandOutput, strict: bool) -> Iterator[Finding]:
    for file in _entries(report):
        for entry in file["messages"]:
            if entry["severity"] == 2 or (strict and entry.get("line")):
                place = file["filePath"], entry.get("line", 0), entry.get("column", 0)
                yield _finding(output, *place, entry.get("ruleId") or "eslint", entry["message"])


def _clippy(output: CommandOutput, strict: bool) -> Iterator[Finding]:
    found = []
    for value in json_values(output.raw):
        message = value.get("message") if value.get("reason") == "compiler-message" else None
        if message and message["level"] in ("error", "warning" if strict else ""):
            code = (message.get("code") or {}).get("code", "error")
            for span in [span for span in message["spans"] if span["is_primary"]][:1]:
                place = span["file_name"], span["line_start"], span["column_start"]
                found.append(_finding(output, *place, code, message["message"]))
    return iter(dict.fromkeys(found))  # A library is compiled once more for its tests.


def _biome(output: CommandOutput, strict: bool) -> Iterator[Finding]:
    for level, code, path, line, column, message in _ANNOTATION.findall(output.text):
        if level == "error" or strict:
            yield _finding(output, unquote(path), line, column, code, unquote(message))


def _python_types(output: CommandOutput) -> Iterator[Finding]:
    for value in json_values(output.raw):
        if value.get("severity") == "error":
            place = value["file"], max(value["line"], 0), value["column"] + 1
            yield _finding(output, *place, value["code"] or "type-error", value["message"])
        for entry in value.get("generalDiagnostics", ()):
            if entry["severity"] == "error" and "range" in entry:
                start = entry["range"]["start"]
                place = entry["file"], start["line"] + 1, start["character"] + 1
                yield _finding(output, *place, entry.get("rule", "type-error"), entry["message"])
    # ty prints text, and so does mypy for errors that stop it.
    for found in _TYPE_ERROR.finditer(output.text):
        code = found["code"] or found["rule"] or "type-error"
        yield _finding(
            output, found["path"], found["line"], found["column"], code, found["message"]
        )


def _tsc(output: CommandOutput) -> Iterator[Finding]:
    for path, line, column, code, message in _TSC_ERROR.findall(output.raw):
        yield _finding(output, path, line, column, code, message)


def _migrations(output: CommandOutput) -> Iterator[Finding]:
    for step in _MIGRATION_STEP.findall(output.text):
        message = f"A migration is missing: {step}. Run `python manage.py makemigrations`."
        yield _finding(output, "manage.py", 0, 0, "missing-migration", message)


def _unformatted(output: CommandOutput) -> Iterator[Finding]:
    named = (_UNFORMATTED.fullmatch(line) for line in output.text.split("\n") if len(line) < 500)
    paths = (output.project_path(found[1]) for found in named if found)
    for path in dict.fromkeys(filter(None, paths)):
        message = f"{path} is not formatted as {output.runner} would format it."
        yield Finding(path, 0, "unformatted", message, source=output.runner)


def placed_lines(output: CommandOutput) -> Iterator[Finding]:
    for path, line, column, code, message in _PLACED_LINE.findall(output.text):
        yield _finding(output, path, line, column, code or output.runner, message)


def with_source_lines(findings: list[Finding], tree: Snapshot) -> Iterator[Finding]:
    """Add each finding's line of source, and drop those outside the project."""
    lines = {path: tree.peek_text(path).split("\n") for path in {f.path for f in findings} if path}
    for finding in (each for each in findings if each.path):
        if not finding.line:
            yield replace(finding, detail=f"{finding.path}\n\n{finding.message}")
            continue
        source = "".join(lines[finding.path][finding.line - 1 : finding.line]).strip()
        detail = f"{finding.path}:{finding.line}\n  {clipped(source, 200)}\n{finding.message}"
        yield replace(
            finding, detail=detail, frames=(Span(finding.path, finding.line, finding.line),)
        )
