"""Finds the interpreter and the programs that belong to a package."""

import os
import shutil
from pathlib import Path

from stepstack.checks.discovery.gates import Gate
from stepstack.checks.discovery.packages import folders_above
from stepstack.checks.own_ruff import own_ruff
from stepstack.core.settings import Settings
from stepstack.sandbox.interpreter import find_python

_OWN_ENVIRONMENT = (".venv/pyvenv.cfg", "venv/pyvenv.cfg", "poetry.lock", "Pipfile", ".pixi")
_CARGO_COMPONENTS = {"cargo clippy": "clippy", "cargo fmt": "rustfmt"}


def python_for(root: Path, folder: str, settings: Settings) -> str:
    """Return the interpreter of the nearest environment, unless the settings name one."""
    for above in () if settings.python else folders_above(folder):
        if above and any((root / above / name).exists() for name in _OWN_ENVIRONMENT):
            return find_python(root / above, settings)
    return find_python(root, settings)


def npm_program_folders(root: Path, folder: str) -> list[Path]:
    """Return the folders that npm puts on PATH for a package's scripts."""
    folders = (root / above / "node_modules" / ".bin" for above in folders_above(folder))
    return [each for each in folders if each.is_dir()]


def own_program(name: str, python: str) -> str | None:
    """Return the program if it is installed beside the project's interpreter."""
    folder = Path(python).parent
    return shutil.which(name, path=os.pathsep.join([str(folder), str(folder / "Scripts")]))


def find_program(name: str, root: Path, folder: str, python: str | None) -> str | None:
    """Return the package's own program of this name, or else the one on PATH."""
    from_npm = os.pathsep.join(map(str, npm_program_folders(root, folder)))
    found = shutil.which(name, path=from_npm) or (python and own_program(name, python))
    return found or shutil.which(name)


def gate_program(gate: Gate, root: Path, python: str | None) -> str | None:
    name = gate.name.split()[0]
    if gate.name == "makemigrations":
        return python
    if not gate.is_known and gate.hook and gate.hook.command:
        name = gate.hook.command.words[0]
        if (root / name).is_file():
            return str(root / name)
    if name == "ruff":
        return (gate.configured and python and own_program(name, python)) or own_ruff()
    return find_program(name, root, gate.folder, python)


def how_to_install(gate: Gate, python: str | None) -> str:
    if gate.family == "python":
        return f"Run `{python or 'python'} -m pip install {gate.name}`."
    if gate.family == "javascript":
        return f"Run `npm install` in {gate.folder or 'the project'}."
    if gate.name in _CARGO_COMPONENTS:
        return f"Run `rustup component add {_CARGO_COMPONENTS[gate.name]}`."
    return "Install it, and put it on PATH."
