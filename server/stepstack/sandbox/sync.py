"""Brings the copy in line with a tree, writing only what differs.

A manifest says, for each file in the copy, what it was made from and how it looked once written.
A file that looks different now was written by a command, and is made again. Nothing is ever
hard-linked, since a write would go through.
"""

import marshal
import os
import shutil
import stat
import time
from contextlib import suppress

from stepstack.core.cancel import CancelToken
from stepstack.sandbox.layout import Layout
from stepstack.sandbox.place import Place, erase
from stepstack.sandbox.sources import Link, Mirror, Source, Written
from stepstack.workspace.files import drop_bytecode
from stepstack.workspace.listing import CACHE_MARK, CACHES, LARGEST_HASHED
from stepstack.workspace.modes import creation_mode, mode_on_disk, moved_modes
from stepstack.workspace.paths import parents_of
from stepstack.workspace.reading import read_bytes, signature
from stepstack.workspace.snapshot import Snapshot

_VERSION = 1
_SECOND = 1_000_000_000


def sync(tree: Snapshot, layout: Layout, place: Place, cancel: CancelToken) -> None:
    _Sync(tree, layout, place, cancel).run()


class _Sync:
    def __init__(self, tree: Snapshot, layout: Layout, place: Place, cancel: CancelToken) -> None:
        self._tree, self._layout, self._place, self._cancel = tree, layout, place, cancel
        self._base = os.path.join(place.copy, "")
        self._moved = moved_modes(tree.root, tree.changes())
        self._created, self._manifest = _load_manifest(place)
        self._is_new = not self._manifest

    def run(self) -> None:
        wanted = self._wanted()
        folders = {path.rpartition("/")[0] for path in wanted} | self._layout.folders
        for folder in list(folders):
            while (folder := folder.rpartition("/")[0]) not in folders:
                folders.add(folder)
        if self._is_new:
            erase(self._place.copy)
        self._place.copy.mkdir(parents=True, exist_ok=True)
        intact, present = self._sweep(wanted, folders)
        for folder in sorted(folders - present):
            os.mkdir(self._base + folder)
        outdated = [path for path in wanted if path not in intact]
        gone = self._manifest.keys() - wanted.keys()
        for path in gone:
            del self._manifest[path]
        try:
            for path in outdated:
                self._cancel.check()
                self._write(path)
        finally:
            if outdated or gone:
                state = (_VERSION, self._created, self._manifest)
                self._place.manifest.write_bytes(marshal.dumps(state, 2))

    def _wanted(self) -> dict[str, str]:
        """The stamp of each file that the copy should hold."""
        tree = self._tree
        wanted = {path: source.stamp for path, source in self._layout.extras.items()}
        wanted.update((path, tree.stamp(path)) for path in tree.paths)
        for path, content in {**tree.unsaved, **tree.overlay}.items():
            if content is None:
                wanted.pop(path, None)
            elif path in wanted:
                wanted[path] = tree.stamp(path)
        for path in (*tree.unsaved, *tree.overlay):
            if path in wanted:
                for parent in parents_of(path):
                    wanted.pop(parent, None)
        return wanted

    def _sweep(self, wanted: dict[str, str], folders: set[str]) -> tuple[set[str], set[str]]:
        """Removes what does not belong. Returns the files that are right and the folders found."""
        intact, present, pending = set(), {""}, [""]
        while pending:
            self._cancel.check()
            prefix = pending.pop()
            for item in self._items_in(prefix):
                path = prefix + item.name
                if item.is_dir(follow_symlinks=False):
                    if path in folders:
                        present.add(path)
                        pending.append(path + "/")
                    elif path in wanted or not _is_cache(item):
                        erase(item.path)
                elif path not in wanted:
                    erase(item.path)
                    drop_bytecode(item.path)
                elif self._manifest.get(path, ())[:2] == (wanted[path], _look(item)):
                    intact.add(path)
        return intact, present

    def _items_in(self, prefix: str) -> list[os.DirEntry[str]]:
        folder = self._base + prefix
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(folder, 0o755)
        with os.scandir(folder) as items:
            return list(items)

    def _write(self, path: str) -> None:
        file, tree = self._base + path, self._tree
        edited = path in tree.overlay or path in tree.unsaved
        source: Source | None = None if edited else self._layout.extras.get(path)
        original = os.path.join(tree.root, path)
        if source is None and not edited and tree.size(path) > LARGEST_HASHED:
            written = self._copy(path, original)
        elif source is None:
            content = tree.peek(path)
            written = content is not None and self._fill(path, content, original, edited)
        elif isinstance(source, Mirror):
            written = self._copy(path, source.file, latest=self._created)
        elif isinstance(source, Written):
            written = self._fill(path, source.content, None, edited=True)
        else:
            written = self._link(file, source)
        if written:
            status = os.lstat(file)
            stamp = source.stamp if source else tree.stamp(path)
            self._manifest[path] = (stamp, signature(status), status.st_mtime_ns)
        else:
            erase(file)

    def _fill(self, path: str, content: bytes, original: str | None, edited: bool) -> bool:
        file = self._base + path
        mode = self._moved.get(path) or (mode_on_disk(original) if original else None)
        if not self._is_new:
            if self._holds(path, content, mode):
                return True  # Its time stays, and with it the tools' caches.
            self._clear(file)
        initial = creation_mode(content)
        with open(file, "xb", opener=lambda name, flags: os.open(name, flags, initial)) as stream:
            stream.write(content)
        if mode is not None:
            os.chmod(file, mode)
        self._date(path, original if self._is_new and not edited else None)
        return True

    def _holds(self, path: str, content: bytes, mode: int | None) -> bool:
        file = self._base + path
        if path not in self._manifest or not os.path.lexists(file):
            return False
        status = os.lstat(file)
        untouched = signature(status) == self._manifest[path][1] and stat.S_ISREG(status.st_mode)
        same_mode = mode in (None, stat.S_IMODE(status.st_mode))
        return untouched and same_mode and read_bytes(file) == content

    def _copy(self, path: str, original: str, latest: int | None = None) -> bool:
        file = self._base + path
        self._clear(file)
        if not os.access(original, os.R_OK):
            return False
        shutil.copy(original, file)
        if latest is None:
            self._date(path, original if self._is_new else None)
        else:
            # The user's build output must never look newer than a source that we have edited.
            moment = min(os.stat(original).st_mtime_ns, latest)
            os.utime(file, ns=(moment, moment))
        return True

    def _link(self, file: str, link: Link) -> bool:
        self._clear(file)
        target = os.path.join(os.path.dirname(file), link.target)
        try:
            os.symlink(link.target, file, target_is_directory=os.path.isdir(target))
        except OSError:
            if os.name != "nt":
                raise
            return False  # Windows lets only some users make links.
        return True

    def _clear(self, file: str) -> None:
        if not self._is_new:
            erase(file)
            drop_bytecode(file)

    def _date(self, path: str, like: str | None) -> None:
        """Each version of a file gets a later second: caches such as mypy's look no closer."""
        moment = time.time_ns()
        if like is not None:
            with suppress(OSError):
                moment = os.stat(like).st_mtime_ns
        elif path in self._manifest:
            moment = max(moment, (self._manifest[path][2] // _SECOND + 1) * _SECOND + 1)
        os.utime(self._base + path, ns=(moment, moment))


def _look(item: os.DirEntry[str]) -> int:
    return signature(item.stat(follow_symlinks=False))


def _is_cache(item: os.DirEntry[str]) -> bool:
    tagged = os.path.exists(os.path.join(item.path, CACHE_MARK))
    is_venv = os.path.exists(os.path.join(item.path, "pyvenv.cfg"))
    return item.name in CACHES or (tagged and not is_venv)


def _load_manifest(place: Place) -> tuple[int, dict[str, tuple[str, int, int]]]:
    """When the copy was made, and each file's stamp, signature and time."""
    with suppress(OSError, ValueError, EOFError, TypeError):
        version, created, files = marshal.loads(place.manifest.read_bytes())
        if version == _VERSION and files:
            return created, files
    return time.time_ns(), {}
