"""The permission bits that a changed file should have."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from stepstack.core.changes import FileChange


def mode_on_disk(file: str | Path) -> int | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return stat.S_IMODE(status.st_mode) if stat.S_ISREG(status.st_mode) else None


def moved_modes(root: Path, changes: Sequence[FileChange]) -> dict[str, int]:
    """Return the mode that each moved file had, by its new path."""
    deleted = [change for change in changes if change.after is None]
    by_content = {change.before: change.path for change in deleted}
    by_name = {PurePosixPath(change.path).name: change.path for change in deleted}
    modes = {}
    for change in changes:
        if change.before is None and change.after is not None and deleted:
            origin = (
                by_content.get(change.after)
                or by_name.get(PurePosixPath(change.path).name)
                # A command says which of its files are executable, so that needs no guess.
                or (change.executable is None and _most_alike(change.after, deleted))
            )
            if origin and (mode := mode_on_disk(root / origin)) is not None:
                modes[change.path] = mode
    return modes


def with_executable(mode: int, executable: bool) -> int:
    """Return the mode made executable for everyone who may read, or for nobody."""
    if executable == bool(mode & stat.S_IXUSR):
        return mode
    return mode | stat.S_IXUSR | (mode & 0o044) >> 2 if executable else mode & ~0o111


def set_executable(file: str | Path, executable: bool | None) -> None:
    """Set or clear a file's executable bit. None, or a missing file, changes nothing."""
    if executable is not None and (mode := mode_on_disk(file)) is not None:
        os.chmod(file, with_executable(mode, executable))


def creation_mode(content: bytes) -> int:
    """Return a new file's mode, before the umask. A script is executable."""
    return 0o777 if content.startswith(b"#!/") else 0o666


def _most_alike(content: bytes, deleted: Sequence[FileChange]) -> str | None:
    lines = set(content.splitlines())

    def likeness(change: FileChange) -> float:
        old = set((change.before or b"").splitlines())
        return len(lines & old) / max(len(lines), len(old), 1)

    best = max(deleted, key=likeness)
    return best.path if likeness(best) >= 0.5 else None
