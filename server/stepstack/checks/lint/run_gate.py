"""Runs one gate on one tree, in the private copy."""

import glob
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stepstack.checks.command_output import CommandOutput, clipped
from stepstack.checks.discovery.config_files import configuration, is_python
from stepstack.checks.discovery.gates import FORMATTERS, Gate
from stepstack.checks.discovery.programs import gate_program, how_to_install
from stepstack.checks.discovery.shell_commands import GATE_TOOLS, unquoted, without_options
from stepstack.checks.lint.gate_reports import read_findings, with_source_lines
from stepstack.checks.tests.execution import Executor
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding
from stepstack.sandbox.copy import Copy
from stepstack.workspace.snapshot import Snapshot

REAL_ERRORS = ("E9", "F63", "F7", "F82")
"""Ruff's rules for code that cannot work, as opposed to style."""

_MOST_ARGUMENTS = 100
_LONGEST_COMMAND = 30_000
_WRITING = (
    r"--(fix.*|write|apply.*|unsafe.*|diff|cache|color|show-fixes|exit-.*"
    r"|install-types|non-interactive)"
)
_REPORTING = (
    r"--(format|formatter|reporter|(output|message|out)-format|output(-file)?|cache-location)"
)
_RUFF_VALUES = r"--((extend-)?(select|ignore|exclude)|config|line-length|target-version)"
_OUR_ARGUMENTS = {
    "tsc": "--pretty false --listFiles",
    "vue-tsc": "--pretty false",
    "biome": "--reporter=github --max-diagnostics=5000",
    "oxlint": "--format=unix",
    "jshint": "--reporter=unix",
    "xo": "--reporter=unix",
    "shellcheck": "--format=gcc",
    "flake8": "--format=default",
    "pylint": "--output-format=text",
    "golangci-lint": "--max-issues-per-linter=0 --max-same-issues=0",
}


@dataclass(frozen=True)
class GateRun:
    findings: tuple[Finding, ...] = ()
    problem: str = ""
    """Why it could not run, with the fix."""
    stopped_early: bool = False
    """Its findings kept it from looking at the rest of the code."""
    files: frozenset[str] | None = None
    """The project's files that it read, if the tool lists them."""


def is_real_error(finding: Finding) -> bool:
    """Return whether the finding shows code that cannot work, as opposed to style or types."""
    if finding.source == "ruff":
        return finding.code.startswith((*REAL_ERRORS, "invalid-syntax"))
    return finding.source not in GATE_TOOLS


def run_gate(
    gate: Gate,
    tree: Snapshot,
    paths: Collection[str] | None,
    executor: Executor,
    cancel: CancelToken,
) -> GateRun:
    """Run the gate. `paths` narrows one that takes files, and None is everything that it covers."""
    python = (
        executor.python(tree, gate.folder)
        if gate.family == "python"
        else executor.python_if_any(tree, gate.folder)
    )
    program = gate_program(gate, tree.root, python)
    if program is None:
        fix = how_to_install(gate, python)
        return GateRun(problem=f"{gate.label} is configured but not installed. {fix}")
    files = _files(gate, tree, paths)
    if gate.takes_files and not files:
        return GateRun()
    timeout = max(executor.settings.test_timeout, 60)
    with (
        executor.sandbox.checkout(tree, cancel) as copy,
        tempfile.TemporaryDirectory(dir=copy.scratch) as folder,
    ):

        def run(command: Sequence[str]) -> CommandOutput:
            done = executor.start(copy, tree, command, gate.folder, dict(gate.env), timeout, cancel)
            roots = (copy.path, Path(copy.inside))
            return CommandOutput(
                gate.name, done.output, done.status, done.timed_out, tree, roots, gate.folder
            )

        for step in gate.builds:
            executor.start(copy, tree, step.text, step.folder, dict(step.env), timeout, cancel)
        report = Path(folder, "report.json")
        command = [program, *_arguments(gate, tree, python or "", copy, report)]
        found: list[Finding] = []
        for batch in _batches(files):
            output = run([*command, *batch])
            if "--output=json" in output.raw:  # mypy before 1.11 prints only text.
                output = run([word for word in (*command, *batch) if word != "--output=json"])
            text = report.read_text("utf-8") if report.exists() else ""
            more = list(read_findings(gate, output, text)) if output.status or gate.is_known else []
            if output.timed_out or (
                output.status and not any(f.path or gate.name == "ruff" for f in more)
            ):
                said = (
                    "it timed out"
                    if output.timed_out
                    else " ".join(output.finding().detail.split())
                )
                return GateRun(problem=f"{gate.label} could not run: {clipped(said, 300)}")
            found += (
                more if output.status or gate.name in (*FORMATTERS, "cargo clippy", "ruff") else []
            )
    found = [finding for finding in found if not finding.path.startswith(gate.excluded)]
    return GateRun(
        tuple(with_source_lines(found, tree)),
        stopped_early=_stopped_early(gate, output, found),
        files=_listed_files(output) if gate.name == "tsc" else None,
    )


def _files(gate: Gate, tree: Snapshot, paths: Collection[str] | None) -> list[str]:
    if not gate.takes_files:
        return []
    if gate.name == "ruff" and not gate.hook and (paths is None or len(paths) > _MOST_ARGUMENTS):
        paths = gate.targets or [gate.folder]
    elif paths is None:
        paths = list(filter(gate.covers, tree.paths))
    relative = (path.removeprefix(gate.folder) or "." for path in sorted(paths))
    return [f"./{path}" if path.startswith("-") else path for path in relative]


def _batches(files: list[str]) -> Iterator[list[str]]:
    """Yield the files in groups that fit on any system's command line."""
    batch, size = list[str](), 0
    for file in files:
        if size + len(file) > _LONGEST_COMMAND:
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += len(file) + 3
    yield batch


def _arguments(gate: Gate, tree: Snapshot, python: str, copy: Copy, report: Path) -> list[str]:
    if not gate.is_known and gate.hook and gate.hook.command:
        return gate.hook.command.words[1:]
    reporting = _REPORTING + ("|-[fo]" if gate.name in ("eslint", "shellcheck") else "")
    tokens = without_options(list(gate.arguments), _WRITING, reporting)
    own = [word for token in tokens if token for word in _expanded(token, copy.path / gate.folder)]
    match gate.name:
        case "ruff" | "ruff format":
            return _ruff_arguments(gate, own, report)
        case "mypy":
            return _mypy_arguments(gate, own, tree, python, copy)
        case "pyright":
            return ["--outputjson", "--pythonpath", python, *own]
        case "ty":
            return [
                "check",
                "--output-format=concise",
                "--python",
                python,
                *(w for w in own if w != "check"),
            ]
        case "makemigrations":
            return ["manage.py", "makemigrations", "--check", "--dry-run", "--noinput"]
        case "eslint":
            return [*own, "--format=json", f"--output-file={report}"]
        case "cargo clippy":
            # Denied warnings would stop the build at an old one, and hide the new ones behind it.
            lints = re.sub(r"(-D|--deny)[\0=]?warnings", "", "\0".join(own)).split("\0")
            return ["clippy", "--message-format=json", "--keep-going", *filter(None, lints)]
        case "flake8" if not gate.takes_files and gate.targets in ((), (gate.folder,)):
            # It knows no .gitignore, and would read the whole virtual environment.
            inner = (p[len(gate.folder) :] for p in tree.paths if gate.covers(p))
            tops = sorted({path.partition("/")[0] for path in inner})
            return [*(word for word in own if word != "."), "--format=default", *tops]
        case "gofmt":
            return ["-l", *(word for word in own if word not in ("-d", "-l"))]
        case "black" | "isort":
            return ["--check", *(word for word in own if word not in ("--check", "-q", "--quiet"))]
    return [*gate.name.split()[1:], *own, *_OUR_ARGUMENTS.get(gate.name, "").split()]


def _expanded(token: str, folder: Path) -> list[str]:
    """Return the words that a shell would make of a token."""
    matches = glob.glob(token, root_dir=folder) if "*" in token == unquoted(token) else []
    return sorted(matches) or [unquoted(token)]


def _ruff_arguments(gate: Gate, own: list[str], report: Path) -> list[str]:
    options = [
        word
        for before, word in zip(["", *own], own, strict=False)
        if re.fullmatch(_RUFF_VALUES, before) or re.match(_RUFF_VALUES + "|--preview", word)
    ]
    if gate.name == "ruff format":
        return ["format", "--check", "--no-cache", "--force-exclude", *options]
    arguments = ["check", "--no-cache", "--no-fix", "--no-fix-only", "--force-exclude", *options]
    arguments += ["--output-format=json", f"--output-file={report}"]
    if not gate.configured:
        # The newest target, so that no syntax or builtin is refused for being new.
        arguments += ["--isolated", "--target-version=py314", "--select=" + ",".join(REAL_ERRORS)]
    if gate.extra_rules:
        arguments.append("--extend-select=" + ",".join(gate.extra_rules))
    return arguments


def _mypy_arguments(
    gate: Gate, own: list[str], tree: Snapshot, python: str, copy: Copy
) -> list[str]:
    cache = copy.scratch / "mypy-cache" / gate.folder
    arguments = [*own, "--output=json", "--no-pretty", "--no-color-output", "--show-column-numbers"]
    arguments += [f"--cache-dir={cache}", f"--python-executable={python}"]
    config = str(configuration(tree, "mypy", gate.folder))
    named = any(
        w in ("-p", "-m", "--package")
        or is_python(w)
        or (w and (copy.path / gate.folder / w).is_dir())
        for w in own
    )
    if named or re.search(r"'(files|packages|modules)':", config):
        return arguments
    has_src = any(p.startswith(gate.folder + "src/") and is_python(p) for p in tree.paths)
    return [*arguments, "src" if has_src else "."]


def _listed_files(output: CommandOutput) -> frozenset[str]:
    return frozenset(
        line for line in output.text.replace("\\", "/").split("\n") if line in output.tree.paths
    )


def _stopped_early(gate: Gate, output: CommandOutput, found: list[Finding]) -> bool:
    if gate.name in ("tsc", "vue-tsc"):
        # Errors of syntax or of the configuration come alone: the types were not checked.
        return bool(found) and all(re.fullmatch(r"TS(1[01]|5\d)\d\d", f.code) for f in found)
    if gate.name == "cargo clippy":
        return any(re.fullmatch(r"error|E\d+", finding.code) for finding in found)
    return gate.name == "mypy" and output.status == 2
