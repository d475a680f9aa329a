"""Reads files safely, and tells one version of a file from the next."""

import hashlib
import os
import stat
import time
from pathlib import Path

HAS_JUNCTIONS = os.name == "nt"

_SECOND = 1_000_000_000
_JUNCTION_TAG = 0xA0000003


def content_hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def signature(status: os.stat_result) -> int:
    """Return a number that changes whenever a file is written, even if its time is put back."""
    if os.name == "nt":  # There a folder listing has no inode, and ctime is the time of creation.
        return hash((status.st_mtime_ns, status.st_size))
    return hash(
        (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino, status.st_mode)
    )


def is_just_written(status: os.stat_result) -> bool:
    """Check whether a second write might still get the same time from the file system."""
    written = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    tick = _SECOND // 25 if written % _SECOND else 2 * _SECOND
    return abs(time.time_ns() - written) < tick


def is_link(path: str | Path) -> bool:
    """Check for a symbolic link or a Windows junction, which Python reports as a folder."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION_TAG


def is_real_folder(item: os.DirEntry[str]) -> bool:
    """Check that an item of a folder listing is a folder, and not a link to one."""
    return item.is_dir(follow_symlinks=False) and not (HAS_JUNCTIONS and is_link(item.path))


def read_file(file: str | Path) -> tuple[bytes, int] | None:
    """Return the bytes and signature of a readable regular file, or None for anything else."""
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        with open(file, "rb", buffering=0, opener=lambda name, _: os.open(name, flags)) as stream:
            if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                return None
            return stream.read(), signature(os.fstat(stream.fileno()))
    except (OSError, ValueError):
        return None


def signature_of(file: Path) -> int | None:
    """Return a file's signature, or None if there is no file."""
    try:
        return signature(file.stat())
    except (OSError, ValueError):
        return None


def read_bytes(file: str | Path) -> bytes | None:
    found = read_file(file)
    return found[0] if found else None
