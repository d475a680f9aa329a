"""Sorts the paths that a command touched into edits to keep, and things that cannot be kept."""

import os
import stat
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from stepstack.core.errors import InvalidReply
from stepstack.sandbox.commands.ignored import IgnoredInCopy
from stepstack.workspace.paths import parents_of
from stepstack.workspace.secrets.file_names import is_secret_file
from stepstack.workspace.snapshot import Snapshot

MOST_NEW_FILES = 2_000
MOST_BYTES = 100_000_000

DropReason = Literal["ignored", "secret", "link", "name"]


class TooManyChanges(Exception):
    def __init__(self, limit: str, where: str) -> None:
        super().__init__(f"it went over the limit of {limit}, mostly in {where}")


@dataclass
class CommandChanges:
    contents: dict[str, bytes | None] = field(default_factory=dict)
    executables: dict[str, bool] = field(default_factory=dict)
    dropped: dict[str, DropReason] = field(default_factory=dict)
    """What is not part of the work. An ignored folder ends with a slash."""
    vanished: list[str] = field(default_factory=list)
    """Deleted paths that were not files of the work."""


def is_withheld(tree: Snapshot, path: str) -> bool:
    """Check for one of the user's secret files, which the model's copy lacks."""
    return is_secret_file(path) and path in tree.base.paths


def drop_reason(tree: Snapshot, copy: Path, path: str, ignored: IgnoredInCopy) -> DropReason | None:
    """Return why something that is in the copy cannot be part of the work, if it cannot."""
    if path.endswith("/") or (path not in tree.paths and ignored.covers(path)):
        return "ignored"
    if path in tree.listing.links or not stat.S_ISREG(os.lstat(copy / path).st_mode):
        return "link"
    is_ours = path in tree.paths and not is_withheld(tree, path)
    return "secret" if is_secret_file(path) and not is_ours else None


def sort_changes(
    tree: Snapshot, copy: Path, touched: Iterable[str], ignored: IgnoredInCopy
) -> CommandChanges:
    """Return how the touched paths differ from `tree`. Raises TooManyChanges past the limits."""
    found, written, limits = CommandChanges(), [], _Limits(tree)
    for path in touched:
        file = copy / path
        is_there = os.path.lexists(file) and os.path.realpath(file.parent) == str(file.parent)
        if is_there and (path.endswith("/") or file.is_symlink() or not file.is_dir()):
            if reason := drop_reason(tree, copy, path, ignored):
                found.dropped[path] = reason
            else:
                limits.add(path, os.path.getsize(file))
                written.append(path)
        elif path in tree.listing.links:
            found.dropped[path] = "link"
        elif path in tree.paths and not is_withheld(tree, path):
            limits.add(path, tree.size(path))
            found.contents[path] = None
        else:
            found.vanished.append(path)
    remaining = tree.with_changes(found.contents)
    for path in written:
        if _can_be_delivered(remaining, path):
            _add_file(found, tree, copy / path, path)
        else:
            found.dropped[path] = "name"
    _keep_sources_of_dropped_moves(found, tree, copy)
    return found


def _can_be_delivered(tree: Snapshot, path: str) -> bool:
    try:
        return path in tree.paths or tree.resolve(path) == path
    except InvalidReply:
        return False


def _add_file(found: CommandChanges, tree: Snapshot, file: Path, path: str) -> None:
    mode = file.stat().st_mode
    if not mode & stat.S_IRUSR:
        file.chmod(mode | stat.S_IRUSR)
    data, is_new = file.read_bytes(), path not in tree.paths
    executable = bool(mode & stat.S_IXUSR)
    if os.name != "nt" and (is_new or executable != tree.is_executable(path)):
        found.executables[path] = executable
    if is_new or path in found.executables or data != tree.peek(path):
        found.contents[path] = data


def _keep_sources_of_dropped_moves(found: CommandChanges, tree: Snapshot, copy: Path) -> None:
    """Cancel the deletion of a file that was moved to a name which cannot be delivered."""
    files = [copy / path for path, why in found.dropped.items() if why in ("secret", "name")]
    lost = {file.read_bytes() for file in files if file.stat().st_size <= MOST_BYTES}
    for path, data in list(found.contents.items()):
        if lost and data is None and tree.read(path) in lost:
            del found.contents[path]


class _Limits:
    def __init__(self, tree: Snapshot) -> None:
        self._tree = tree
        self._files: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()
        self._file_count = self._byte_count = 0

    def add(self, path: str, size: int) -> None:
        folders = [f"{parent}/" for parent in parents_of(path)]
        new_folders = [folder for folder in folders if folder not in self._tree.listing.folders]
        where = (new_folders or folders[-1:] or ["the project's root"])[0]
        is_new = path not in self._tree.paths
        self._files[where] += is_new
        self._bytes[path if size > MOST_BYTES / 2 and not new_folders else where] += size
        self._file_count += is_new
        self._byte_count += size
        if self._file_count > MOST_NEW_FILES:
            raise TooManyChanges(f"{MOST_NEW_FILES:,} new files", self._files.most_common(1)[0][0])
        if self._byte_count > MOST_BYTES:
            raise TooManyChanges(f"{MOST_BYTES / 1e6:g} MB", self._bytes.most_common(1)[0][0])
