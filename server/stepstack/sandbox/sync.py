"""Brings the copy in line with a tree, writing only what differs.

A file that no longer looks as the manifest says was written by a command, and is made again.
"""

import os
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from stepstack.core.cancel import CancelToken
from stepstack.sandbox.clean_folders import Undisturbed
from stepstack.sandbox.layout import Layout
from stepstack.sandbox.manifest import Manifest
from stepstack.sandbox.place import Place, erase
from stepstack.sandbox.writer import Writer
from stepstack.workspace.files import drop_bytecode
from stepstack.workspace.listing import CACHE_MARK, CACHES
from stepstack.workspace.paths import parents_of
from stepstack.workspace.reading import signature
from stepstack.workspace.snapshot import Snapshot


def sync(
    tree: Snapshot, layout: Layout, place: Place, undisturbed: Undisturbed, cancel: CancelToken
) -> None:
    manifest, trusted = Manifest.load(place.manifest), undisturbed.take()
    if not manifest.files:
        erase(place.copy)
        trusted.clear()
    place.copy.mkdir(parents=True, exist_ok=True)
    writer, known = Writer(tree, layout, place, manifest), manifest.files
    wanted = _stamps(tree, layout)
    folders = _folders_holding([*wanted, *(f"{folder}/" for folder in layout.folders)])
    gone = known.keys() - wanted.keys()
    unwanted = (folder[:-1] for folder in undisturbed.last_folders - folders)
    trusted = (trusted & folders) - set(map(_folder_of, (*gone, *unwanted)))
    looks: dict[str, int] = {}
    for folder in sorted(folders - trusted):
        cancel.check()
        looks.update(_sweep(place, folder, wanted.keys(), folders))
    outdated = [
        path
        for path, stamp in wanted.items()
        if (entry := known.get(path)) is None
        or entry[0] != stamp
        or (looks.get(path) != entry[1] and _folder_of(path) not in trusted)
    ]
    for path in gone:
        del known[path]
    try:
        for path in outdated:
            cancel.check()
            writer.write(path)
    finally:
        if outdated or gone:
            manifest.save(place.manifest)
    undisturbed.settle(folders, trusted, len(wanted))


def _stamps(tree: Snapshot, layout: Layout) -> dict[str, str]:
    """Of each file that the copy should hold."""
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
    """As prefixes, the root's included."""
    folders = {"", *map(_folder_of, paths)}
    for folder in list(folders):
        while (folder := _folder_of(folder[:-1])) not in folders:
            folders.add(folder)
    return folders


def _sweep(
    place: Place, folder: str, files: Set[str], folders: Set[str]
) -> Iterator[tuple[str, int]]:
    """Removes what does not belong in one folder, and gives the signatures of the other files."""
    for item in _items_in(place.copy_prefix + folder):
        path = folder + item.name
        if item.is_dir(follow_symlinks=False):
            if path + "/" not in folders and (path in files or not _is_cache(item)):
                erase(item.path)
        elif path in files:
            yield path, signature(item.stat(follow_symlinks=False))
        else:
            erase(item.path)
            drop_bytecode(item.path)


def _items_in(folder: str) -> list[os.DirEntry[str]]:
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
