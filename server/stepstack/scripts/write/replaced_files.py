"""Keeps a copy of each file that a saved script replaces, for a while."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

COPIES_KEPT = 20
DAYS_KEPT = 30


def keep_copy(file: Path, folder: Path) -> Path:
    """Copy a file to a new place under `folder` and return that place. Old copies are removed."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):  # Another process is pruning them too.
        _prune(folder)
    return Path(shutil.copy2(file, tempfile.mkdtemp(dir=folder)))


def _prune(folder: Path) -> None:
    newest_first = sorted(((each.stat().st_mtime, each) for each in folder.iterdir()), reverse=True)
    for place, (made, copy) in enumerate(newest_first, 1):
        if place >= COPIES_KEPT or made < time.time() - DAYS_KEPT * 86_400:
            shutil.rmtree(copy, ignore_errors=True)
