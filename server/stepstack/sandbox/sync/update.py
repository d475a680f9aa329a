"""Brings the copy in line with a tree, writing only what differs.

A file that no longer looks as the manifest says was written by a command, and is made again.
"""

import os
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from stepstack.core.cancel import CancelToken
from stepstack.sandbox.copy_folders import CopyPaths, remove_path
from stepstack.sandbox.sync.clean_folders import CleanFolderTracker
from stepstack.sandbox.sync.file_writer import FileWriter
from stepstack.sandbox.sync.layout import CopyLayout
from stepstack.sandbox.sync.manifest import Manifest
from stepstack.workspace.delivery.writing import drop_bytecode
from stepstack.workspace.disk.listing import CACHE_MARK, CACHES
from stepstack.workspace.disk.reading import is_real_folder, signature
from stepstack.workspace.paths import parents_of
from stepstack.workspace.snapshot import Snapshot


def sync(
    tree: Snapshot,
    layout: CopyLayout,
    paths: CopyPaths,
    tracker: CleanFolderTracker,
    cancel: CancelToken,
    *,
    keep_strays: bool = False,
) -> Manifest:
    """Make the copy hold the tree and the layout, and return the record of what it now holds.

    `keep_strays` leaves what commands have added, unless it is in the way.
    """
    manifest, trusted = Manifest.load(paths.manifest), tracker.take()
    is_new = not manifest.files and not keep_strays
    if is_new:
        remove_path(paths.copy)
        trusted.clear()
    paths.copy.mkdir(parents=True, exist_ok=True)
    writer, known = FileWriter(tree, layout, paths, manifest, is_new=is_new), manifest.files
    wanted = _stamps(tree, layout)
    folders = _folders_holding([*wanted, *(f"{folder}/" for folder in layout.folders)])
    gone = known.keys() - wanted.keys()
    unwanted = (folder[:-1] for folder in tracker.last_folders - folders)
    trusted = (trusted & folders) - set(map(_folder_of, (*gone, *unwanted)))
    signatures: dict[str, int] = {}
    for folder in sorted(folders - trusted):
        cancel.check()
        signatures.update(_remove_strays(paths, folder, wanted.keys(), folders, keep_strays))
    outdated = [
        path
        for path, stamp in wanted.items()
        if (entry := known.get(path)) is None
        or entry[0] != stamp
        or (signatures.get(path) != entry[1] and _folder_of(path) not in trusted)
    ]
    for path in gone:
        del known[path]
        file = paths.copy / path
        if keep_strays and os.path.realpath(file.parent) == str(file.parent) and not file.is_dir():
            remove_path(file)
    try:
        for path in outdated:
            cancel.check()
            writer.write(path)
    finally:
        if outdated or gone:
            manifest.save(paths.manifest)
    tracker.mark_clean(folders, trusted, len(wanted))
    return manifest


def _stamps(tree: Snapshot, layout: CopyLayout) -> dict[str, str]:
    """Return the stamp of each file that the copy should hold."""
    stamps = {path: source.stamp for path, source in layout.extras.items()}
    stamps.update(tree.stamps())
    for path, content in {**tree.unsaved, **tree.overlay}.items():
        if content is None:
            stamps.pop(path, None)
        elif path in stamps:
            stamps[path] = tree.stamp(path)
            for parent in parents_of(path):
                stamps.pop(parent, None)
    for path in layout.withheld:
        stamps.pop(path, None)
    return stamps


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _folders_holding(paths: Iterable[str]) -> set[str]:
    """Return every folder above the paths as a prefix, the root's included."""
    folders = {"", *map(_folder_of, paths)}
    for folder in list(folders):
        while (folder := _folder_of(folder[:-1])) not in folders:
            folders.add(folder)
    return folders


def _remove_strays(
    paths: CopyPaths, folder: str, files: Set[str], folders: Set[str], keep_strays: bool
) -> Iterator[tuple[str, int]]:
    """Remove what does not belong in one folder, and yield the signatures of the other files."""
    for item in items_in(paths.copy_prefix + folder):
        path = folder + item.name
        if keep_strays and path not in files and path + "/" not in folders:
            continue
        if is_real_folder(item):
            if path + "/" not in folders and (path in files or not _is_cache(item)):
                remove_path(item.path)
        elif path in files:
            yield path, signature(item.stat(follow_symlinks=False))
        else:
            remove_path(item.path)
            drop_bytecode(item.path)


def items_in(folder: str) -> list[os.DirEntry[str]]:
    """List a folder of the copy, which is first made, or made usable, if need be."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        with suppress(FileExistsError):
            os.mkdir(folder)
            return []
        os.chmod(folder, 0o755)
    with os.scandir(folder) as items:
        return list(items)


def _is_cache(item: os.DirEntry[str]) -> bool:
    tagged = os.path.exists(os.path.join(item.path, CACHE_MARK))
    is_venv = os.path.exists(os.path.join(item.path, "pyvenv.cfg"))
    return item.name in CACHES or (tagged and not is_venv)
