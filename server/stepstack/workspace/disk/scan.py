"""Walks a project into a listing, reusing what an earlier listing knew."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from stepstack.core.errors import UsageError
from stepstack.workspace.disk.ignore import IgnoreRules, inherited_rules
from stepstack.workspace.disk.listing import (
    ALWAYS_IGNORED,
    CACHE_MARK,
    ENVIRONMENT_MARKS,
    LARGEST_HASHED,
    STAGED_FILE,
    DiskListing,
    FileVersion,
    ScannedFolder,
)
from stepstack.workspace.disk.reading import (
    content_hash,
    is_just_written,
    is_real_folder,
    read_bytes,
    signature,
)

MAX_FILES = 100_000
MAX_BYTES = 5_000_000_000

FOLDER_MARKS = ENVIRONMENT_MARKS | {CACHE_MARK}
"""A folder that holds one of these is left out even where no `.gitignore` says so."""


def scan(root: Path, earlier: DiskListing | None, entering: Callable[[str], object]) -> DiskListing:
    """List the whole project.

    `entering` is called before each folder is read, so that a watcher misses nothing.
    """
    before = earlier.folders if earlier else {}
    folders: dict[str, ScannedFolder] = {}
    pending = [("", inherited_rules(root))]
    base = os.path.join(root, "")
    count = 0
    while pending:
        prefix, rules = pending.pop()
        entering(prefix)
        items = _items_in(base, prefix)
        if prefix and not FOLDER_MARKS.isdisjoint(items):
            folders[prefix[: prefix.rfind("/", 0, -1) + 1]].ignored += (prefix[:-1],)
            continue
        if ".gitignore" in items:
            rules = rules.plus(prefix, base + prefix + ".gitignore")
        folders[prefix], children = _list_folder(prefix, items, rules, before)
        pending += [(child, rules.within(child)) for child in children]
        count += len(folders[prefix].files)
        if max(count, len(folders)) > MAX_FILES:
            raise _too_large(root, folders, f"{MAX_FILES:,} files", lambda _: 1)
    return _within_limits(DiskListing(root, folders))


def rescan(earlier: DiskListing, prefixes: Iterable[str]) -> DiskListing:
    """List again some folders in which files changed, but no subfolder and no ignore rule."""
    folders = dict(earlier.folders)
    for prefix in prefixes:
        if prefix in folders:
            items = _items_in(os.path.join(earlier.root, ""), prefix)
            folder, children = _list_folder(prefix, items, folders[prefix].rules, earlier.folders)
            folder.ignored += tuple(child[:-1] for child in children if child not in folders)
            folders[prefix] = folder
    return _within_limits(DiskListing(earlier.root, folders))


def scan_only(root: Path, paths: Sequence[str], earlier: DiskListing | None) -> DiskListing:
    """List only the named files."""
    folder = ScannedFolder(IgnoreRules())
    for path in paths:
        file = os.path.join(root, path)
        if os.path.isfile(file):
            known = earlier.files.get(path) if earlier else None
            folder.files[path] = _file_version(file, os.stat(file), known)
    return DiskListing(root, {"": folder}, whole=False)


def _items_in(base: str, prefix: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(base + prefix) as items:
            return {item.name: item for item in items}
    except OSError as error:
        if prefix:
            return {}
        raise UsageError(
            f"Cannot read the project folder {base}: {error.strerror}. Name one that exists."
        ) from None


def _list_folder(
    prefix: str,
    items: Mapping[str, os.DirEntry[str]],
    rules: IgnoreRules,
    before: Mapping[str, ScannedFolder],
) -> tuple[ScannedFolder, list[str]]:
    """Return one folder's listing, and the subfolders that are still to be scanned."""
    earlier = before.get(prefix)
    known = earlier.files if earlier else {}
    same_rules = earlier is not None and earlier.rules == rules
    folder = ScannedFolder(rules)
    children, links, ignored = [], [], []
    for name, item in items.items():
        if name[0] == "." and STAGED_FILE.fullmatch(name):
            continue
        path = prefix + name
        try:
            is_folder = is_real_folder(item)
            cleared = same_rules and (path + "/" in before if is_folder else path in known)
            if not cleared and (
                name in ALWAYS_IGNORED or (rules.files and rules.ignores(path, folder=is_folder))
            ):
                ignored.append(path)
            elif is_folder:
                children.append(path + "/")
            elif item.is_symlink() or item.is_dir():
                links.append((path, os.readlink(item.path)))
            elif stat.S_ISREG((status := item.stat()).st_mode):
                folder.files[path] = _file_version(item.path, status, known.get(path))
        except OSError:
            continue  # It vanished while we looked.
    folder.links, folder.ignored = tuple(links), tuple(ignored)
    return (earlier if earlier and earlier == folder else folder), children


def _file_version(file: str, status: os.stat_result, known: FileVersion | None) -> FileVersion:
    mark = signature(status)
    if known and known.signature != mark:
        known = None
    if known and known.settled:
        return known
    executable = bool(status.st_mode & stat.S_IXUSR)
    fresh = is_just_written(status) and status.st_size <= LARGEST_HASHED
    if not fresh and not known:
        return FileVersion(mark, status.st_size, executable)
    digest = content_hash(read_bytes(file) or b"")
    if not known or known.hash != digest:
        known = FileVersion(mark, status.st_size, executable, digest, needs_hash=True)
    known.settled = not fresh
    return known


def _within_limits(listing: DiskListing) -> DiskListing:
    if sum(entry.size for entry in listing.files.values()) > MAX_BYTES:
        limit = f"{MAX_BYTES / 1e9:g} GB"
        raise _too_large(listing.root, listing.folders, limit, lambda entry: entry.size)
    return listing


def _too_large(
    root: Path,
    folders: Mapping[str, ScannedFolder],
    limit: str,
    weight: Callable[[FileVersion], int],
) -> UsageError:
    shares: Counter[str] = Counter()
    for folder in folders.values():
        for path, entry in folder.files.items():
            shares[path.partition("/")[0]] += weight(entry)
    largest = ", ".join(name for name, _ in shares.most_common(3)) or "its subfolders"
    return UsageError(
        f"{root} holds more than {limit}, not counting what is ignored; much of it is in "
        f"{largest}. Work in a smaller folder, or add data and build output to .gitignore."
    )
