"""What is on disk at one moment: the files, their stamps, and what was left out."""

import hashlib
import os
import stat
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.workspace.ignore import Rules

LARGEST_HASHED = 2_000_000
"""Larger files are known by their stamps alone, so that data sets are never read to name a tree."""

VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".jj"})
CACHES = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"})
ALWAYS_IGNORED = VERSION_CONTROL | CACHES | {"node_modules", ".DS_Store"}
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
CACHE_MARK = "CACHEDIR.TAG"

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


@dataclass(slots=True, eq=False)
class Entry:
    """One version of one file. Listings share the entries of files that did not change."""

    signature: int
    size: int
    executable: bool
    hash: bytes | None = None
    """Filled in when the content is first needed."""
    born_fresh: bool = False
    """Seen so soon after a write that the signature alone does not tell it from the next."""
    settled: bool = True

    @property
    def stamp(self) -> str:
        if self.born_fresh and self.hash:
            return f"{self.signature:x}:{self.hash.hex()}"
        return f"{self.signature:x}"


@dataclass(slots=True)
class Folder:
    rules: Rules
    files: dict[str, Entry] = field(default_factory=dict)
    links: tuple[tuple[str, str], ...] = ()
    ignored: tuple[str, ...] = ()


@dataclass(eq=False)
class Listing:
    root: Path
    folders: Mapping[str, Folder]
    """By prefix: "" for the root, else the path and a slash."""
    whole: bool = True
    """False when only some named files were listed."""
    files: dict[str, Entry] = field(init=False, default_factory=dict)
    links: dict[str, str] = field(init=False, default_factory=dict)
    ignored: set[str] = field(init=False, default_factory=set)
    """The topmost ignored files and folders."""
    checksum: int | None = field(init=False, default=None)
    """The listing's share of a snapshot's digest, once it is known."""

    def __post_init__(self) -> None:
        for folder in self.folders.values():
            self.files.update(folder.files)
            self.links.update(folder.links)
            self.ignored.update(folder.ignored)

    def ignores(self, path: str) -> bool:
        """Answers for paths that do not exist, too."""
        if path in self.files:
            return False
        rules, prefix = self.folders[""].rules, ""
        for name in path.split("/"):
            here = prefix + name
            if name in ALWAYS_IGNORED or here in self.ignored:
                return True
            if rules.ignores(here, folder=here != path):
                return True
            prefix = here + "/"
            if prefix in self.folders:
                rules = self.folders[prefix].rules
        return False
