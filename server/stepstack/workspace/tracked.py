"""The paths in git's index. Git never ignores a file that it tracks, whatever the patterns say."""

import os
import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from stepstack.workspace.reading import read_bytes, signature

_STAT_BYTES = 40
_EXTENDED = 0x4000


def git_folders(root: Path) -> tuple[Path, Path]:
    """The checkout's own and the shared one, which in a worktree are not `.git`."""
    own = _pointed_at(root / ".git", root / ".git")
    return own, _pointed_at(own / "commondir", own)


def index_signature(top: Path) -> int:
    try:
        return signature(os.stat(git_folders(top)[0] / "index"))
    except OSError:
        return 0


@lru_cache(maxsize=2)
def tracked_paths(top: Path, index_version: int) -> frozenset[str]:
    """Files, and their folders with a closing slash. `index_version` only keys the cache."""
    own, shared = git_folders(top)
    sha256 = re.search(rb"(?i)objectformat\s*=\s*sha256", read_bytes(shared / "config") or b"")
    try:
        paths = set(_names(read_bytes(own / "index") or b"", 32 if sha256 else 20))
    except (ValueError, IndexError, struct.error):
        return frozenset()
    for path in list(paths):
        while (path := path[: path.rfind("/", 0, -1) + 1]) and path not in paths:
            paths.add(path)
    return frozenset(paths)


def _pointed_at(pointer: Path, otherwise: Path) -> Path:
    text = os.fsdecode(read_bytes(pointer) or b"").removeprefix("gitdir:").strip()
    return (pointer.parent / text).resolve() if text else otherwise


def _names(index: bytes, hash_bytes: int) -> Iterator[str]:
    _, version, count = struct.unpack_from(">4sII", index)
    offset, name = 12, b""
    for _ in range(count):
        start = offset + _STAT_BYTES + hash_bytes
        (flags,) = struct.unpack_from(">H", index, start)
        start += 4 if flags & _EXTENDED else 2
        if version < 4:
            end = index.index(0, start)
            name, offset = index[start:end], end + 8 - (end - offset) % 8
        else:  # A name says how much of the previous one to drop.
            dropped = index[start] & 0x7F
            while index[start] & 0x80:
                start += 1
                dropped = (dropped + 1) << 7 | index[start] & 0x7F
            end = index.index(0, start + 1)
            name, offset = name[: len(name) - dropped] + index[start + 1 : end], end + 1
        yield os.fsdecode(name)
