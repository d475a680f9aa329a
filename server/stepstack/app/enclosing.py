"""Finds the project around the folder in which a command was started, and opens its checks."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stepstack.core.errors import StepstackError
from stepstack.core.settings import Settings
from stepstack.workspace.workspace import Workspace

if TYPE_CHECKING:
    from stepstack.checks.checker import Checker
    from stepstack.checks.text_checks import FindScriptErrors
    from stepstack.sandbox.sandbox import Sandbox

_ROOTS = (".git", "stepstack.toml")
_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "manage.py")
_WORKSPACES = {
    "package.json": r'"workspaces"\s*:',
    "pnpm-workspace.yaml": "packages",
    "Cargo.toml": r"\[workspace\]",
    "pyproject.toml": r"\[tool\.uv\.workspace\]",
    "go.work": "use",
}


def enclosing_project(folder: Path) -> Path | None:
    """Return the project above a folder that shows no sign of being one itself."""
    for place in _folders_up_from(folder):
        if _has(place, (*_ROOTS, *_MANIFESTS)):
            return None if place == folder else place
    return None


def open_checker(
    workspace: Workspace,
    settings: Settings,
    sandbox: "Sandbox",
    find_script_errors: "FindScriptErrors",
) -> "Checker":
    """Return the checker for the folder: its own, or that of the project that it is part of."""
    from stepstack.app.settings import load_settings
    from stepstack.checks.checker import Checker
    from stepstack.sandbox.sandbox import Sandbox

    folder = workspace.root
    root = _workspace_around(folder) or enclosing_project(folder)
    if root is None or not _is_checked_from(root, workspace, settings):
        return Checker(settings, sandbox, find_script_errors)
    outer = load_settings(root, {})
    settings = replace(
        settings,
        python=settings.python or outer.python,
        test_command=outer.test_command,
        check_commands=tuple(dict.fromkeys((*outer.check_commands, *settings.check_commands))),
        test_timeout=max(settings.test_timeout, outer.test_timeout),
    )
    return Checker(settings, Sandbox(root, settings), find_script_errors, folder)


def _workspace_around(folder: Path) -> Path | None:
    """Return the workspace above the folder, whose members share their dependencies."""
    for place in _folders_up_from(folder):
        files = ((place / name, mark) for name, mark in _WORKSPACES.items())
        if any(
            file.is_file() and re.search(mark.encode(), file.read_bytes()) for file, mark in files
        ):
            return None if place == folder else place
        if _has(place, _ROOTS):
            break
    return None


def _is_checked_from(root: Path, workspace: Workspace, settings: Settings) -> bool:
    from stepstack.checks.discovery.project_checks import ProjectChecks

    tree = workspace.snapshot()
    # A command that was given for this folder is meant to run here.
    if not tree.listing.whole or settings.test_command:
        return False
    # A repository may hold unrelated folders, each with its own tests.
    if (
        not _has(root, ("stepstack.toml", *_MANIFESTS, *_WORKSPACES))
        and ProjectChecks(tree, settings).runners
    ):
        return False
    try:
        folders = Workspace(root).snapshot().listing.folders
    except StepstackError:
        return False  # It is too large to be a project.
    return workspace.root.relative_to(root).as_posix() + "/" in folders


def _folders_up_from(folder: Path) -> list[Path]:
    """Return the folder and its parents up to the home folder, whose dotfiles are no project."""
    home, places = Path(os.path.expanduser("~")).resolve(), [folder, *folder.parents]
    return places[: places.index(home)] if home in places else places


def _has(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)
