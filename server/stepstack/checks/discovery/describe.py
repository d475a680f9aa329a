"""What `doctor` says about the interpreter and the checks. Nothing is run."""

import re
import shutil

from stepstack.checks.discovery.runners import Runner, lacks_modules, runners_of
from stepstack.checks.lint.run_gate import Gate, gates_of, own_program, program_for
from stepstack.core.errors import SetupError
from stepstack.core.findings import SetupNote
from stepstack.core.settings import Settings
from stepstack.sandbox.interpreter import find_python
from stepstack.workspace.snapshot import Snapshot

_SHELL_WORDS = (".", "cd", "echo", "exec", "exit", "export", "for", "if", "set", "source")


def setup_notes(tree: Snapshot, settings: Settings) -> list[SetupNote]:
    runners, python = runners_of(tree, settings), None
    try:
        python = find_python(tree.root, settings)
        notes = [SetupNote("python", "ok", python)]
    except SetupError as error:
        needed = settings.python or any(runner.uses_pytest for runner in runners)
        notes = [SetupNote("python", "error" if needed else "warning", str(error))]
    notes += [_runner_note(runner, tree, python) for runner in runners]
    if all(runner.kind == "check_command" for runner in runners):
        fix = "If the project has tests, set `test_command` in stepstack.toml."
        notes.append(SetupNote("tests", "warning", "none found", fix))
    return notes + [_gate_note(each, python) for each in gates_of(tree) if python]


def _runner_note(runner: Runner, tree: Snapshot, python: str | None) -> SetupNote:
    topic, spelled = "checks" if runner.kind == "check_command" else "tests", runner.spelled(tree)
    if lacks_modules(runner, tree):
        return SetupNote(topic, "warning", f"{spelled}: no node_modules", "Run `npm install`.")
    if runner.kind in ("npm", "go", "cargo") and not shutil.which(runner.kind):
        return SetupNote(topic, "warning", f"{spelled}: not on PATH", f"Install {runner.kind}.")
    if isinstance(runner.command, str) and (program := _absent_program(spelled, tree, python)):
        fix = f"Install {program}, or fix the command."
        return SetupNote(topic, "warning", f"{spelled}: {program} is not on PATH", fix)
    return SetupNote(topic, "ok", spelled)


def _absent_program(command: str, tree: Snapshot, python: str | None) -> str | None:
    """Only a plain first word is judged; the shell knows the rest."""
    first = re.match(r"\s*([\w.-]+)(?:\s|$)", command)
    if first is None or first[1] in _SHELL_WORDS:
        return None
    name, npm_programs = first[1], tree.root / "node_modules" / ".bin"
    found = shutil.which(name) or shutil.which(name, path=npm_programs)
    return None if found or (python and own_program(name, python)) else name


def _gate_note(gate: Gate, python: str) -> SetupNote:
    topic = "lint" if gate.name == "ruff" else "types"
    if program_for(gate, python) is None:
        fix = f"Run `{python} -m pip install {gate.name}`."
        return SetupNote(topic, "warning", f"{gate.name} is configured, not installed", fix)
    rules = "with the project's configuration" if gate.configured else "for real errors only"
    return SetupNote(topic, "ok", f"{gate.name}, {rules}")
