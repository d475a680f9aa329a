"""Reads a git repository's settings and tracked paths, without running git.

Settings are parsed by dulwich. The index is not: dulwich cannot read a split index, and with its
import it takes six times as long on Django's (96 ms against 15), a third of a whole first scan.
"""

import os
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from stepstack.workspace.disk.reading import read_bytes, signature

if TYPE_CHECKING:
    from dulwich.config import ConfigFile

_STAT_BYTES = 40
_EXTENDED = 0x4000


@dataclass(frozen=True)
class IgnoreSettings:
    excludes_file: Path | None
    ignore_case: bool


def git_folders(root: Path) -> tuple[Path, Path]:
    """Return the checkout's own git folder and the shared one. They differ in a worktree."""
    own = _pointed_at(root / ".git", root / ".git")
    return own, _pointed_at(own / "commondir", own)


def read_config(file: Path, git_folder: Path | None = None) -> "ConfigFile":
    """Parse a git configuration file and those it includes. An unreadable one counts as empty.

    `git_folder` is the repository that the conditions of `includeIf` are tested on.
    """
    from dulwich.config import ConfigFile

    conditions = _include_conditions(file, git_folder) if git_folder else None
    with suppress(OSError, ValueError):
        if file.is_file():
            return ConfigFile.from_path(file, condition_matchers=conditions)
    return ConfigFile()


def ignore_settings(top: Path) -> IgnoreSettings:
    """Return `core.excludesFile` and `core.ignoreCase`, as git sees them in the checkout `top`."""
    own, shared = git_folders(top)
    files = [*_user_config_files(), shared / "config", own / "config.worktree"]
    core = {
        key.lower(): os.fsdecode(value)
        for file in files
        for key, value in read_config(file, own).items((b"core",))
    }
    named = core.get(b"excludesfile", str(_config_home() / "git/ignore"))
    ignore_case = core.get(b"ignorecase", "").lower() in ("true", "yes", "on", "1")
    return IgnoreSettings(top / os.path.expanduser(named) if named else None, ignore_case)


def index_signature(top: Path) -> int:
    """Return a number that changes whenever the index is written."""
    try:
        return signature(os.stat(git_folders(top)[0] / "index"))
    except OSError:
        return 0


@lru_cache(maxsize=2)
def tracked_paths(top: Path, index_version: int, lower_case: bool = False) -> frozenset[str]:
    """Return the tracked files, and their folders with a closing slash.

    `index_version` is only a key for the cache.
    """
    own, shared = git_folders(top)
    extensions = read_config(shared / "config").items((b"extensions",))
    sha256 = any((key.lower(), value) == (b"objectformat", b"sha256") for key, value in extensions)
    try:
        names = _index_names(own, 32 if sha256 else 20)
    except (ValueError, IndexError, struct.error):
        return frozenset()
    paths = {os.fsdecode(name.lower() if lower_case else name) for name in names if name}
    for path in list(paths):
        while (path := path[: path.rfind("/", 0, -1) + 1]) and path not in paths:
            paths.add(path)
    return frozenset(paths)


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))


def _user_config_files() -> list[Path]:
    """Return the system's and the user's files. A later one overrides an earlier one."""
    from dulwich.config import get_win_system_paths

    system = [*get_win_system_paths()] if os.name == "nt" else ["/etc/gitconfig"]
    user = [str(_config_home() / "git/config"), os.path.expanduser("~/.gitconfig")]
    if "GIT_CONFIG_SYSTEM" in os.environ:
        system = [os.environ["GIT_CONFIG_SYSTEM"]]
    if os.environ.get("GIT_CONFIG_NOSYSTEM", "").lower() not in ("", "0", "false", "no", "off"):
        system = []
    if "GIT_CONFIG_GLOBAL" in os.environ:
        user = [os.environ["GIT_CONFIG_GLOBAL"]]
    return [Path(file) for file in (*system, *user)]


def _include_conditions(file: Path, git_folder: Path) -> dict[str, Callable[[str], bool]]:
    """Return the tests for `includeIf`, which dulwich leaves to its caller."""
    from dulwich.config import match_glob_pattern

    def matches(value: str, pattern: str) -> bool:
        return match_glob_pattern(value, pattern + "**" if pattern.endswith("/") else pattern)

    def in_folder(pattern: str, fold: Callable[[str], str] = str) -> bool:
        if pattern.startswith("./"):
            pattern = file.parent.as_posix() + pattern[1:]
        pattern = os.path.expanduser(pattern).replace(os.sep, "/")
        anchored = pattern if re.match(r"/|\w:/", pattern) else "**/" + pattern
        return matches(fold(git_folder.as_posix()), fold(anchored))

    def on_branch(pattern: str) -> bool:
        head = os.fsdecode(read_bytes(git_folder / "HEAD") or b"").strip()
        return matches(head, "ref: refs/heads/" + pattern)

    return {
        "gitdir:": in_folder,
        "gitdir/i:": lambda pattern: in_folder(pattern, str.lower),
        "onbranch:": on_branch,
    }


def _pointed_at(pointer: Path, otherwise: Path) -> Path:
    text = os.fsdecode(read_bytes(pointer) or b"").removeprefix("gitdir:").strip()
    return (pointer.parent / text).resolve() if text else otherwise


def _index_names(git_folder: Path, hash_bytes: int) -> list[bytes]:
    """Return the names in the index. A split index adds to, and deletes from, a shared one."""
    index = read_bytes(git_folder / "index") or b""
    names, offset = _entries(index, hash_bytes)
    while offset + 8 <= len(index) - hash_bytes:
        kind, size = struct.unpack_from(">4sI", index, offset)
        offset += 8 + size
        link = index[offset - size : offset] if kind == b"link" else b""
        if any(link[:hash_bytes]):
            from dulwich.bitmap import EWAHBitmap

            shared = read_bytes(git_folder / f"sharedindex.{link[:hash_bytes].hex()}") or b""
            older, _ = _entries(shared, hash_bytes)
            deleted = EWAHBitmap(link[hash_bytes:], max_bit_count=len(older)).bits
            names += (name for position, name in enumerate(older) if position not in deleted)
    return names


def _entries(index: bytes, hash_bytes: int) -> tuple[list[bytes], int]:
    """Return the name of each entry, and the offset at which the extensions begin."""
    _, version, count = struct.unpack_from(">4sII", index)
    names, offset, name = [], 12, b""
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
        names.append(name)
    return names, offset
