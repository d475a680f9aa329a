"""Linters and type checkers: which ones a project uses, and what they find."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stepstack.checks.command_output import CommandOutput, clipped
from stepstack.checks.discovery.config_files import configuration, is_python
from stepstack.checks.tests.execution import Executor
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding, Span
from stepstack.sandbox.copy import Copy
from stepstack.workspace.snapshot import Snapshot

REAL_ERRORS = ("E9", "F63", "F7", "F82")
"""Ruff's rules for code that cannot work, as opposed to style."""

_TYPE_CHECKERS = ("mypy", "pyright", "ty")
_MOST_ARGUMENTS = 100
_TEXT_LINE = re.compile(
    r"^(?P<path>.+?):(?P<line>\d+):(?:(?P<column>\d+):)?(?:\d+:\d+:)? "
    r"error(?:\[(?P<rule>[\w-]+)\]|:) "
    r"(?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Gate:
    name: str
    configured: bool = True
    """False for ruff in a project that does not use it, where only real errors count."""
    extra_rules: tuple[str, ...] = ()

    @property
    def spelled(self) -> str:
        return {"ruff": "ruff check", "ty": "ty check"}.get(self.name, self.name)


@dataclass(frozen=True)
class GateRun:
    findings: tuple[Finding, ...] = ()
    problem: str = ""
    """Why it could not run, with the fix."""


def gates_of(tree: Snapshot) -> list[Gate]:
    if not any(map(is_python, tree.paths)):
        return []
    types = [Gate(name) for name in _TYPE_CHECKERS if configuration(tree, name)]
    return [Gate("ruff", configured=bool(configuration(tree, "ruff"))), *types]


def is_real_error(finding: Finding) -> bool:
    """As opposed to a matter of style or of types."""
    if finding.source in _TYPE_CHECKERS:
        return False
    return finding.source != "ruff" or finding.code.startswith((*REAL_ERRORS, "invalid-syntax"))


def own_program(name: str, python: str) -> str | None:
    """The one that is installed beside the project's interpreter."""
    folder = Path(python).parent
    return shutil.which(name, path=os.pathsep.join([str(folder), str(folder / "Scripts")]))


def program_for(gate: Gate, python: str) -> str | None:
    if gate.name != "ruff":
        return own_program(gate.name, python) or shutil.which(gate.name)
    from ruff.__main__ import find_ruff_bin

    return (gate.configured and own_program("ruff", python)) or str(find_ruff_bin())


def run_gate(
    gate: Gate,
    tree: Snapshot,
    paths: Collection[str] | None,
    executor: Executor,
    cancel: CancelToken,
) -> GateRun:
    """`paths` narrows ruff, which reads each file alone. None is the whole project."""
    python = executor.python(tree)
    program = program_for(gate, python)
    if program is None:
        fix = f"Run `{python} -m pip install {gate.name}`."
        return GateRun(problem=f"{gate.name} is configured but not installed. {fix}")
    with (
        executor.sandbox.checkout(tree, cancel) as copy,
        tempfile.TemporaryDirectory(dir=copy.scratch) as folder,
    ):
        report = Path(folder, "report.json")
        if gate.name == "ruff":
            arguments = _ruff_arguments(gate, paths, report)
        else:
            arguments = _type_arguments(gate.name, tree, python, copy)
        timeout = max(executor.settings.test_timeout, 60)
        result = copy.run([program, *arguments], timeout=timeout, cancel=cancel)
        if "--output=json" in result.output:  # mypy before 1.11 prints only text.
            arguments.remove("--output=json")
            result = copy.run([program, *arguments], timeout=timeout, cancel=cancel)
        roots = (copy.path, Path(copy.inside))
        output = CommandOutput(
            gate.name, result.output, result.status, result.timed_out, tree, roots
        )
        found = list(_ruff(report, output) if gate.name == "ruff" else _types(output))
    if result.timed_out or (result.status and not found):
        said = "it timed out" if result.timed_out else " ".join(output.finding().detail.split())
        return GateRun(problem=f"{gate.name} could not run: {clipped(said, 300)}")
    return GateRun(tuple(_quoting(found, tree)))


def _ruff_arguments(gate: Gate, paths: Collection[str] | None, report: Path) -> list[str]:
    arguments = ["check", "--no-cache", "--no-fix", "--no-fix-only", "--force-exclude"]
    arguments += ["--output-format=json", f"--output-file={report}"]
    if not gate.configured:
        # The newest target, so that no syntax or builtin is refused for being new.
        arguments += ["--isolated", "--target-version=py314", "--select=" + ",".join(REAL_ERRORS)]
    if gate.extra_rules:
        arguments.append("--extend-select=" + ",".join(gate.extra_rules))
    few = paths is not None and len(paths) <= _MOST_ARGUMENTS
    return [*arguments, "--", *(sorted(paths or ()) if few else ["."])]


def _type_arguments(name: str, tree: Snapshot, python: str, copy: Copy) -> list[str]:
    if name == "pyright":
        return ["--outputjson", "--pythonpath", python]
    if name == "ty":
        return ["check", "--output-format=concise", "--python", python]
    arguments = ["--output=json", "--no-pretty", "--no-color-output", "--show-column-numbers"]
    arguments += [f"--cache-dir={copy.scratch / 'mypy-cache'}", f"--python-executable={python}"]
    has_targets = re.search(r"'(files|packages|modules)':", str(configuration(tree, "mypy")))
    has_src = any(path.startswith("src/") and is_python(path) for path in tree.paths)
    return arguments if has_targets else [*arguments, "src" if has_src else "."]


def _ruff(report: Path, output: CommandOutput) -> Iterator[Finding]:
    for entry in json.loads(report.read_text("utf-8") or "[]") if report.exists() else ():
        yield Finding(
            output.project_path(entry["filename"]) or "",
            entry["location"]["row"],
            entry["code"] or "invalid-syntax",
            entry["message"],
            source="ruff",
            column=entry["location"]["column"],
        )


def _types(output: CommandOutput) -> Iterator[Finding]:
    def finding(path: str, line: int, column: int, code: str | None, message: str) -> Finding:
        file, words = output.project_path(path) or "", " ".join(output.clean(message).split())
        return Finding(file, line, code or "type-error", words, source=output.runner, column=column)

    for value in json_values(output.raw):
        if value.get("severity") == "error":
            place = value["file"], value["line"], value["column"] + 1
            yield finding(*place, value["code"], value["message"])
        for entry in value.get("generalDiagnostics", ()):
            if entry["severity"] == "error" and "range" in entry:
                start = entry["range"]["start"]
                place = entry["file"], start["line"] + 1, start["character"] + 1
                yield finding(*place, entry.get("rule"), entry["message"])
    for found in _TEXT_LINE.finditer(output.text):
        place = found["path"], int(found["line"]), int(found["column"] or 0)
        yield finding(*place, found["code"] or found["rule"], found["message"])


def json_values(text: str) -> Iterator[Any]:
    """Yield the JSON objects that start a line, and pass over the text between them."""
    decoder, position = json.JSONDecoder(), 0
    for start in re.finditer(r"^\{", text, re.MULTILINE):
        if start.start() >= position:
            with suppress(ValueError, RecursionError):
                value, position = decoder.raw_decode(text, start.start())
                yield value


def _quoting(findings: list[Finding], tree: Snapshot) -> Iterator[Finding]:
    """Adds each one's line, and drops those outside the project."""
    lines = {path: tree.peek_text(path).split("\n") for path in {f.path for f in findings} if path}
    for finding in findings:
        if finding.path:
            source = "".join(lines[finding.path][finding.line - 1 : finding.line]).strip()
            place = Span(finding.path, finding.line, finding.line)
            detail = f"{finding.path}:{finding.line}\n  {clipped(source, 200)}\n{finding.message}"
            yield replace(finding, detail=detail, frames=(place,))
