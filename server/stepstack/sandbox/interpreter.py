"""Finds the project's Python, without running any of the project's code."""

import base64
import hashlib
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.core.settings import Settings
from stepstack.core.text import readable
from stepstack.sandbox.environment import command_environment
from stepstack.sandbox.process import run_process
from stepstack.workspace.disk.listing import ENVIRONMENT_MARKS
from stepstack.workspace.disk.reading import read_bytes

_PROGRAMS = (
    ("Scripts/python.exe", "python.exe") if os.name == "nt" else ("bin/python", "bin/python3")
)
# The current folder leaves the path first, so that nothing is imported from the project.
_ASK = (
    "import sys; sys.path[:] = filter(None, sys.path); import importlib.util as u; "
    "print('\\n' + sys.executable if sys.version_info >= (3, 9) and u.find_spec('pytest') else '')"
)


def find_python(root: Path, settings: Settings) -> str:
    """Return the path of the project's Python.

    Links are not followed, since a virtual environment's Python links to one without its packages.
    """
    root = root.resolve()
    if settings.python:
        return _configured(root, settings.python)
    for environment in _environments(root):
        if python := _python_in(environment):
            return python
        if (environment / "pyvenv.cfg").is_file() and environment.parent == root:
            raise SetupError.of_setting(
                "python",
                f"The virtual environment {environment} has lost its Python.",
                "Create it again, or set STEPSTACK_PYTHON to another interpreter.",
            )
    return _on_path_with_pytest(root, os.environ.get("PATH", "")) or sys.executable


def is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in ENVIRONMENT_MARKS)


def editable_pointers(python: str) -> str:
    """Return the text of the files in which editable installs name their projects' folders."""
    prefix = Path(python).parent.parent
    folders = [*prefix.glob("lib/*/site-packages"), prefix / "Lib/site-packages"]
    patterns = ("*.pth", "_*editable*.py")
    return "\n".join(_text(file) for f in folders for name in patterns for file in f.glob(name))


def _configured(root: Path, choice: str) -> str:
    path = Path(os.path.abspath(root / os.path.expanduser(choice)))
    found = _python_in(path) or shutil.which(path) or shutil.which(choice)
    if found is None:
        raise SetupError.of_setting(
            "python",
            f"The Python interpreter {choice} does not exist or cannot be run.",
            "Correct STEPSTACK_PYTHON, or remove it to have one found.",
        )
    return os.path.abspath(found)


def _python_in(environment: Path) -> str | None:
    return next((str(environment / p) for p in _PROGRAMS if os.path.isfile(environment / p)), None)


def _environments(root: Path) -> Iterator[Path]:
    """Yield possible environments, with the project's own before the one that is active."""
    if name := os.environ.get("UV_PROJECT_ENVIRONMENT"):
        yield root / name
    active = [Path(p) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (p := os.environ.get(name))]
    yield from (folder for folder in active if folder.resolve().is_relative_to(root))
    yield from filter(is_environment, (root / ".venv", root / "venv", *sorted(root.glob("*/"))))
    yield root / ".pixi/envs/default"
    yield from _of_uv_workspace(root)
    yield from _of_poetry(root)
    yield from _of_pipenv(root)
    yield from _of_conda(root)
    # Conda activates its base in every shell, which says nothing about this project.
    yield from (folder for folder in active if not (folder / "condabin").exists())


def _of_uv_workspace(root: Path) -> Iterator[Path]:
    for folder in root.parents:
        if "[tool.uv.workspace]" in _text(folder / "pyproject.toml"):
            yield folder / ".venv"


def _of_poetry(root: Path) -> Iterator[Path]:
    if not (root / "poetry.lock").exists() and "[tool.poetry" not in _text(root / "pyproject.toml"):
        return
    from platformdirs import user_cache_path, user_config_path

    config = os.environ.get("POETRY_CONFIG_DIR") or user_config_path(
        "pypoetry", False, roaming=True
    )
    chosen = _toml(Path(config, "config.toml")) | _toml(root / "poetry.toml")
    cache = os.environ.get("POETRY_CACHE_DIR") or chosen.get("cache-dir")
    location = os.environ.get("POETRY_VIRTUALENVS_PATH") or chosen.get("virtualenvs.path")
    default_cache = user_cache_path("pypoetry", False)
    folder = Path(
        (location or "{cache-dir}/virtualenvs").replace("{cache-dir}", str(cache or default_cache))
    ).expanduser()
    digest = hashlib.sha256(os.fsencode(os.path.normcase(root))).digest()
    mark = base64.urlsafe_b64encode(digest).decode()[:8]
    for key, version in _toml(folder / "envs.toml").items():
        if key.endswith(f"-{mark}.minor"):
            yield folder / f"{key.removesuffix('.minor')}-py{version}"
    yield from sorted(folder.glob(f"*-{mark}-py*"), key=os.path.getmtime, reverse=True)


def _of_pipenv(root: Path) -> Iterator[Path]:
    if (root / "Pipfile").exists():
        home = os.environ.get("WORKON_HOME")
        for location in [home] if home else ["~/.local/share/virtualenvs", "~/.virtualenvs"]:
            for note in Path(location).expanduser().glob("*/.project"):
                if Path(_text(note).strip()) == root:
                    yield note.parent


def _of_conda(root: Path) -> Iterator[Path]:
    text = _text(root / "environment.yml") or _text(root / "environment.yaml")
    if name := re.search(r"^name:\s*[\"']?([\w.-]+)", text, re.MULTILINE):
        known = _text(Path(os.path.expanduser("~/.conda/environments.txt"))).splitlines()
        yield from (Path(line) for line in known if Path(line).name == name[1])


@lru_cache(maxsize=32)
def _on_path_with_pytest(root: Path, path: str) -> str | None:
    python = shutil.which("python", path=path) or shutil.which("python3", path=path)
    if python is None or Path(python).parent == Path(sys.executable).parent:
        return None
    # Asked in the project, where a version manager's shim finds the version to use.
    answer = run_process(
        [python, "-c", _ASK], cwd=root, env=command_environment(), timeout=20, cancel=CancelToken()
    )
    found = answer.output.strip().rpartition("\n")[2]
    return found if answer.status == 0 and os.path.isfile(found) else None


def _text(file: Path) -> str:
    return readable(read_bytes(file) or b"")


def _toml(file: Path) -> dict[str, str]:
    """Return the strings in the top two levels of a TOML file, by dotted key."""
    try:
        data = tomllib.loads(_text(file))
    except tomllib.TOMLDecodeError:
        return {}
    tables = ((name, table) for name, table in data.items() if isinstance(table, dict))
    flat = data | {f"{name}.{key}": value for name, table in tables for key, value in table.items()}
    return {key: value for key, value in flat.items() if isinstance(value, str)}
