"""Single, durable operations on the user's files."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from stepstack.workspace.delivery.modes import creation_mode
from stepstack.workspace.disk.reading import is_link


def write_new(file: Path, content: bytes, mode: int | None, like: Path | None = None) -> None:
    """Write a file that nothing refers to yet, with the owner and attributes of `like`."""
    file.unlink(missing_ok=True)
    initial = creation_mode(content) if mode is None else 0o600
    with open(file, "xb", opener=lambda name, flags: os.open(name, flags, initial)) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    if like is not None and like.exists():
        _copy_ownership(like, file)
    if mode is not None:
        file.chmod(mode)


def replace(source: Path, target: Path) -> None:
    """Rename `source` to `target`, which may be a folder that has been emptied."""
    for folder, _, _ in os.walk(target, topdown=False):
        os.rmdir(folder)
    target.parent.mkdir(parents=True, exist_ok=True)
    _unprotect(target)
    os.replace(source, target)


def remove(file: Path) -> None:
    _unprotect(file)
    file.unlink(missing_ok=True)


def flush_folder(folder: Path) -> None:
    """Make the renames in a folder survive a power cut, where the system can."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def drop_bytecode(source: str | Path) -> None:
    """Delete a Python file's cached bytecode.

    Python and pytest take a source of the same size and second for unchanged.
    """
    folder, name = os.path.split(source)
    if not name.endswith(".py"):
        return
    cache = os.path.join(folder, "__pycache__")
    if os.path.isdir(cache) and not is_link(cache):
        with suppress(OSError):
            for compiled in os.listdir(cache):
                if compiled.startswith(name[:-2]):
                    os.unlink(os.path.join(cache, compiled))


def _unprotect(file: Path) -> None:
    if os.name == "nt" and file.exists():  # Windows will not replace a read-only file.
        file.chmod(stat.S_IWRITE)


def _copy_ownership(source: Path, target: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            status = source.stat()
            os.chown(target, status.st_uid, status.st_gid)
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(source):
                os.setxattr(target, name, os.getxattr(source, name))
