"""Writes single files into the copy. Nothing is hard-linked, since a write would go through."""

import os
import shutil
import stat
import sys
import time
from contextlib import suppress
from functools import cached_property

from stepstack.sandbox.copy_folders import CopyPaths, remove_path
from stepstack.sandbox.sync.layout import CopyLayout
from stepstack.sandbox.sync.manifest import Manifest
from stepstack.sandbox.sync.sources import CopiedFile, FileSource, GeneratedFile, Symlink
from stepstack.workspace.delivery.modes import (
    creation_mode,
    mode_on_disk,
    moved_modes,
    set_executable,
)
from stepstack.workspace.delivery.writing import drop_bytecode
from stepstack.workspace.disk.listing import LARGEST_HASHED
from stepstack.workspace.disk.reading import read_bytes, signature
from stepstack.workspace.snapshot import Snapshot

_SECOND = 1_000_000_000


class FileWriter:
    def __init__(
        self,
        tree: Snapshot,
        layout: CopyLayout,
        paths: CopyPaths,
        manifest: Manifest,
        *,
        is_new: bool = False,
    ) -> None:
        """`is_new` says that the copy is empty, so that nothing has to be cleared away."""
        self._tree, self._layout, self._manifest = tree, layout, manifest
        self._base = paths.copy_prefix
        self._is_new = is_new

    @cached_property
    def _moved(self) -> dict[str, int]:
        return moved_modes(self._tree.root, self._tree.changes())

    def write(self, path: str) -> None:
        """Make one path of the copy as it should be, and record that in the manifest."""
        file, tree = self._base + path, self._tree
        edited = path in tree.overlay or path in tree.unsaved
        source: FileSource | None = None if edited else self._layout.extras.get(path)
        original = os.path.join(tree.root, path)
        if source is None and not edited and tree.size(path) > LARGEST_HASHED:
            written = self._copy(path, original)
        elif source is None:
            content = tree.peek(path)
            written = content is not None and self._write_bytes(path, content, original, edited)
        elif isinstance(source, CopiedFile):
            written = self._copy(path, source.file, latest=self._manifest.created)
        elif isinstance(source, GeneratedFile):
            written = self._write_bytes(path, source.content, None, edited=True)
        else:
            written = self._link(file, source)
        if written:
            status = os.lstat(file)
            stamp = source.stamp if source else tree.stamp(path)
            self._manifest.files[path] = (stamp, signature(status), status.st_mtime_ns)
        else:
            remove_path(file)
            self._manifest.files.pop(path, None)

    def _write_bytes(self, path: str, content: bytes, original: str | None, edited: bool) -> bool:
        file = self._base + path
        mode = mode_on_disk(original) if original else None
        if mode is None and edited:
            mode = self._moved.get(path)
        executable = self._tree.executables.get(path)
        if not self._is_new:
            if executable is None and self._holds(path, content, mode):
                return True  # Its time stays, and with it the tools' caches.
            self._clear(file)
        initial = creation_mode(content)
        with open(file, "xb", opener=lambda name, flags: os.open(name, flags, initial)) as stream:
            stream.write(content)
        if mode is not None:
            os.chmod(file, mode)
        set_executable(file, executable)
        self._set_time(path, original if self._is_new and not edited else None)
        return True

    def _holds(self, path: str, content: bytes, mode: int | None) -> bool:
        file = self._base + path
        if path not in self._manifest.files or not os.path.lexists(file):
            return False
        status = os.lstat(file)
        untouched = signature(status) == self._manifest.files[path][1] and stat.S_ISREG(
            status.st_mode
        )
        same_mode = mode in (None, stat.S_IMODE(status.st_mode))
        if mode is None and self._manifest.files[path][0].endswith("x"):
            return False  # We had set its executable bit.
        return untouched and same_mode and read_bytes(file) == content

    def _copy(self, path: str, original: str, latest: int | None = None) -> bool:
        file = self._base + path
        self._clear(file)
        try:
            written = os.stat(original).st_mtime_ns
            shutil.copy(original, file)
        except OSError:
            if os.access(original, os.R_OK):
                raise
            return False  # It vanished meanwhile, or is not ours to read.
        if latest is None:
            self._set_time(path, original if self._is_new else None)
        else:
            # The user's build output must never look newer than a source that we have edited.
            moment = min(written, latest)
            os.utime(file, ns=(moment, moment))
        return True

    def _link(self, file: str, link: Symlink) -> bool:
        self._clear(file)
        target = os.path.join(os.path.dirname(file), link.target)
        try:
            os.symlink(link.target, file, target_is_directory=os.path.isdir(target))
        except OSError:
            if sys.platform == "win32":
                import _winapi

                # Only some users may make links there, but anyone may make a junction.
                if is_folder := os.path.isdir(target):
                    _winapi.CreateJunction(os.path.abspath(target), file)
                return is_folder
            raise
        return True

    def _clear(self, file: str) -> None:
        if not self._is_new:
            remove_path(file)
            drop_bytecode(file)

    def _set_time(self, path: str, like: str | None) -> None:
        """Give each version of a file a later second, as caches such as mypy's need."""
        moment = time.time_ns()
        if like is not None:
            with suppress(OSError):
                moment = os.stat(like).st_mtime_ns
        elif path in self._manifest.files:
            moment = max(moment, (self._manifest.files[path][2] // _SECOND + 1) * _SECOND + 1)
        os.utime(self._base + path, ns=(moment, moment))
