"""Notices a command that was started in a part of a project."""

import os
from pathlib import Path

_MARKERS = (
    ".git",
    "stepstack.toml",
    "pyproject.toml",
    "setup.py",
    "package.json",
    "go.mod",
    "Cargo.toml",
)


def enclosing_project(folder: Path) -> Path | None:
    """The project above a folder that shows no sign of being one itself."""
    home = Path(os.path.expanduser("~")).resolve()
    for place in (folder, *folder.parents):
        if place == home:  # A repository of dotfiles is nobody's project.
            break
        if any(os.path.exists(place / marker) for marker in _MARKERS):
            return None if place == folder else place
    return None
