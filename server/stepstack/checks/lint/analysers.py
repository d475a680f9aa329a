"""Linters and type checkers: which ones a project uses, and what they find."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stepstack.checks.discovery.layout import configuration, is_python, text_at
from stepstack.checks.output import Output
from stepstack.checks.tests.execution import Executor
from stepstack.checks.wording import clipped
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding, Span
from stepstack.sandbox.copy import Copy
from stepstack.workspace.snapshot import Snapshot

REAL_ERRORS = ("E9", "F63", "F7", "F82")
"""Ruff's rules for code that cannot work, as opposed to style."""

_TYPE_CHECKERS = ("mypy", "pyright", "ty")
_MOST_ARGUMENTS = 100
_DIAGNOSTIC = {
    "mypy": r"(?P<path>.+?):(?P<line>\d+):(?:(?P<column>\d+):)?(?:\d+:\d+:)? error: "
    r"(?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?",
    "pyright": r" *(?P<path>.+?):(?P<line>\d+):(?P<column>\d+) - error: "
    r"(?P<message>.*?(?:\n[ \xa0]*\xa0.*?)*)(?: \((?P<code>report\w+)\))?(?!\n[ \xa0]*\xa0)",
    "ty": r"(?P<path>.+?):(?P<line>\d+):(?P<column>\d+): error\[(?P<code>[\w-]+)\] (?P<message>.*)",
}


@dataclass(frozen=True)
class Analyser:
    name: str
    configured: bool = True
    """False for ruff in a project that does not use it, where only real errors count."""
    extra_rules: tuple[str, ...] = ()

    @property
    def spelled(self) -> str:
        return {"ruff": "ruff check", "ty": "ty check"}.get(self.name, self.name)


@dataclass(frozen=True)
class Analysis:
    findings: tuple[Finding, ...] = ()
    problem: str = ""
    """Why it could not run, with the cure."""


def analysers_of(tree: Snapshot) -> list[Analyser]:
    if not any(map(is_python, tree.paths)):
        return []
    types = [Analyser(name) for name in _TYPE_CHECKERS if configuration(tree, name)]
    return [Analyser("ruff", configured=bool(configuration(tree, "ruff"))), *types]


def is_real_error(finding: Finding) -> bool:
    """As opposed to a matter of style or of types."""
    if finding.source in _TYPE_CHECKERS:
        return False
    return finding.source != "ruff" or finding.code.startswith((*REAL_ERRORS, "invalid-syntax"))


def own_program(name: str, python: str) -> str | None:
    """The one that is installed beside the project's interpreter."""
    folder = Path(python).parent
    return shutil.which(name, path=os.pathsep.join([str(folder), str(folder / "Scripts")]))


def program_for(analyser: Analyser, python: str) -> str | None:
    if analyser.name != "ruff":
        return own_program(analyser.name, python) or shutil.which(analyser.name)
    from ruff.__main__ import find_ruff_bin

    return (analyser.configured and own_program("ruff", python)) or str(find_ruff_bin())


def analyse(
    analyser: Analyser,
    tree: Snapshot,
    paths: Collection[str] | None,
    executor: Executor,
    cancel: CancelToken,
) -> Analysis:
    """`paths` narrows ruff, which reads each file alone. None is the whole project."""
    python = executor.python(tree)
    program = program_for(analyser, python)
    if program is None:
        cure = f"Run `{python} -m pip install {analyser.name}`."
        return Analysis(problem=f"{analyser.name} is configured but not installed. {cure}")
    with (
        executor.sandbox.checkout(tree, cancel) as copy,
        tempfile.TemporaryDirectory(dir=copy.scratch) as folder,
    ):
        report = Path(folder, "report.json")
        if analyser.name == "ruff":
            arguments = _ruff_arguments(analyser, paths, report)
        else:
            arguments = _type_arguments(analyser.name, tree, python, copy)
        timeout = max(executor.settings.test_timeout, 60)
        result = copy.run([program, *arguments], timeout=timeout, cancel=cancel)
        roots = (copy.path, Path(copy.inside))
        output = Output(analyser.name, result.output, result.status, result.timed_out, tree, roots)
        found = list(_ruff(report, output) if analyser.name == "ruff" else _types(output))
    if result.timed_out or (result.status and not found):
        said = "it timed out" if result.timed_out else " ".join(output.finding().detail.split())
        return Analysis(problem=f"{analyser.name} could not run: {clipped(said, 300)}")
    return Analysis(tuple(_quoting(found, tree)))


def _ruff_arguments(analyser: Analyser, paths: Collection[str] | None, report: Path) -> list[str]:
    arguments = ["check", "--no-cache", "--no-fix", "--no-fix-only", "--force-exclude"]
    arguments += ["--output-format=json", f"--output-file={report}"]
    if not analyser.configured:
        # The newest target, so that no syntax or builtin is refused for being new.
        arguments += ["--isolated", "--target-version=py314", "--select=" + ",".join(REAL_ERRORS)]
    if analyser.extra_rules:
        arguments.append("--extend-select=" + ",".join(analyser.extra_rules))
    few = paths is not None and len(paths) <= _MOST_ARGUMENTS
    return [*arguments, "--", *(sorted(paths or ()) if few else ["."])]


def _type_arguments(name: str, tree: Snapshot, python: str, copy: Copy) -> list[str]:
    if name == "pyright":
        return ["--pythonpath", python]
    if name == "ty":
        return ["check", "--output-format=concise", "--python", python]
    arguments = ["--no-pretty", "--no-color-output", "--show-column-numbers"]
    arguments += [f"--cache-dir={copy.scratch / 'mypy-cache'}", f"--python-executable={python}"]
    has_targets = re.search(r"'(files|packages|modules)':", str(configuration(tree, "mypy")))
    has_src = any(path.startswith("src/") and is_python(path) for path in tree.paths)
    return arguments if has_targets else [*arguments, "src" if has_src else "."]


def _ruff(report: Path, output: Output) -> Iterator[Finding]:
    for entry in json.loads(report.read_text("utf-8") or "[]") if report.exists() else ():
        yield Finding(
            output.project_path(entry["filename"]) or "",
            entry["location"]["row"],
            entry["code"] or "invalid-syntax",
            entry["message"],
            source="ruff",
            column=entry["location"]["column"],
        )


def _types(output: Output) -> Iterator[Finding]:
    for found in re.finditer(f"^{_DIAGNOSTIC[output.runner]}$", output.text, re.MULTILINE):
        yield Finding(
            output.project_path(found["path"]) or "",
            int(found["line"]),
            found["code"] or "type-error",
            " ".join(found["message"].split()),
            source=output.runner,
            column=int(found["column"] or 0),
        )


def _quoting(findings: list[Finding], tree: Snapshot) -> Iterator[Finding]:
    """Adds each one's line, and drops those outside the project."""
    lines = {path: text_at(tree, path).split("\n") for path in {f.path for f in findings} if path}
    for finding in findings:
        if finding.path:
            source = "".join(lines[finding.path][finding.line - 1 : finding.line]).strip()
            place = Span(finding.path, finding.line, finding.line)
            detail = f"{finding.path}:{finding.line}\n  {clipped(source, 200)}\n{finding.message}"
            yield replace(finding, detail=detail, frames=(place,))
