"""Reads files safely, and tells one version of a file from the next."""

import hashlib
import os
import stat
import time
from pathlib import Path

_SECOND = 1_000_000_000


def content_hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def signature(status: os.stat_result) -> int:
    """Changes whenever a file is written, even if its time is put back."""
    if os.name == "nt":  # There a folder listing has no inode, and ctime is the time of creation.
        return hash((status.st_mtime_ns, status.st_size))
    return hash(
        (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino, status.st_mode)
    )


def is_fresh(status: os.stat_result) -> bool:
    """Might a second write still fall in the same tick of the file system's clock?"""
    written = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    tick = _SECOND // 25 if written % _SECOND else 2 * _SECOND
    return abs(time.time_ns() - written) < tick


def read_file(file: str | Path) -> tuple[bytes, int] | None:
    """The bytes and signature of a regular file; None for anything else or an unreadable one."""
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        with open(file, "rb", buffering=0, opener=lambda name, _: os.open(name, flags)) as stream:
            if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                return None
            return stream.read(), signature(os.fstat(stream.fileno()))
    except (OSError, ValueError):
        return None


def read_bytes(file: str | Path) -> bytes | None:
    found = read_file(file)
    return found[0] if found else None
