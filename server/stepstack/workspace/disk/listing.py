"""What is on disk at one moment: the files, their stamps, and what was left out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.workspace.disk.ignore import IgnoreRules

LARGEST_HASHED = 2_000_000
"""Larger files are known by their stamps alone, so that data sets are never read to name a tree."""

VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".jj"})
CACHES = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"})
ALWAYS_IGNORED = VERSION_CONTROL | CACHES | {"node_modules", ".DS_Store"}
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
CACHE_MARK = "CACHEDIR.TAG"
STAGED_PREFIX = ".stepstack-"
STAGED_FILE = re.compile(re.escape(STAGED_PREFIX) + r"[0-9a-f]{16}\.(?:new|old)")
"""The temporary files of a delivery, which another run must not take for the user's."""


@dataclass(slots=True, eq=False)
class FileVersion:
    """One version of one file. Listings share the entries of files that did not change."""

    signature: int
    size: int
    executable: bool
    hash: bytes | None = None
    """Filled in when the content is first needed."""
    needs_hash: bool = False
    """It was listed so soon after a write that its signature may equal the next version's."""
    settled: bool = True

    @property
    def stamp(self) -> str:
        if self.needs_hash and self.hash:
            return f"{self.signature:x}:{self.hash.hex()}"
        return f"{self.signature:x}"


@dataclass(slots=True)
class ScannedFolder:
    """The files, links and ignored paths directly in one folder."""

    rules: IgnoreRules
    files: dict[str, FileVersion] = field(default_factory=dict)
    links: tuple[tuple[str, str], ...] = ()
    ignored: tuple[str, ...] = ()


@dataclass(eq=False)
class DiskListing:
    root: Path
    folders: Mapping[str, ScannedFolder]
    """By prefix: "" for the root, else the path and a slash."""
    whole: bool = True
    """False when only some named files were listed."""
    files: dict[str, FileVersion] = field(init=False, default_factory=dict)
    links: dict[str, str] = field(init=False, default_factory=dict)
    ignored: set[str] = field(init=False, default_factory=set)
    """The topmost ignored files and folders."""
    checksum: int | None = field(init=False, default=None)
    """The listing's part of a snapshot's digest, once it is known."""

    def __post_init__(self) -> None:
        for folder in self.folders.values():
            self.files.update(folder.files)
            self.links.update(folder.links)
            self.ignored.update(folder.ignored)

    def ignores(self, path: str) -> bool:
        """Check whether a path is ignored. The path need not exist."""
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
