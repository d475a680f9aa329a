"""The live project, from which snapshots are taken."""

import math
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from stepstack.core.changes import FileChange
from stepstack.workspace.base_files import AskedEditor, BaseFiles
from stepstack.workspace.disk.listing import DiskListing
from stepstack.workspace.disk.scan import FOLDER_MARKS, rescan, scan, scan_only
from stepstack.workspace.disk.watch import FolderWatcher, WatchEvent
from stepstack.workspace.snapshot import Snapshot
from stepstack.workspace.unsaved import UnsavedFiles

TRUSTED_SECONDS = 120
"""A write through another hard link raises no event, so we look at everything this often."""

_RULE_FILES = FOLDER_MARKS | {".gitignore"}


class Workspace:
    """A project's folder and its editor buffers. It is thread-safe.

    `only` restricts it to some files, for a file that was opened without a folder.
    """

    def __init__(
        self, root: Path, *, watch: bool = False, only: Sequence[str] | None = None
    ) -> None:
        self.root = root.resolve()
        self.editor: AskedEditor | None = None
        self.typed_at = -math.inf
        """When a buffer last changed, on the monotonic clock."""
        self._only = only
        self._watch = FolderWatcher(self.root, enabled=watch)
        self._listing: DiskListing | None = None
        self._scanned = 0.0
        self._unsaved = UnsavedFiles(self.root)
        # Two locks, so that a keystroke never waits for a scan.
        self._disk_lock = threading.Lock()
        self._editor_lock = threading.Lock()

    def snapshot(self) -> Snapshot:
        """Return the project as it is now."""
        with self._disk_lock:
            earlier, self._listing = self._listing, None  # A failed scan leaves nothing stale.
            listing = self._listing = self._list(earlier)
        with self._editor_lock:
            unsaved = self._unsaved.contents()
        if self.editor:
            unsaved.update(self.editor.known_unsaved())
        return Snapshot(BaseFiles(listing, unsaved, self.editor))

    def set_buffer(self, path: str, text: str | None, saved_as: int | None = None) -> None:
        """Record the editor's text for a file, or None when it is closed.

        An unmodified buffer has its file's signature in `saved_as`, and gives way to a newer file.
        """
        with self._editor_lock:
            self._unsaved.set_buffer(path, text, saved_as)
            self.typed_at = time.monotonic()

    def remember(self, changes: Iterable[FileChange]) -> None:
        """Record changes that an editor applied, until the disk or a buffer says otherwise."""
        with self._editor_lock:
            self._unsaved.remember(changes)

    def await_saving(self, paths: Iterable[str]) -> None:
        """Record that these files have just been changed in the editor, and not on disk."""
        with self._editor_lock:
            self._unsaved.await_saving(paths)

    def not_saved(self, paths: Iterable[str]) -> list[str]:
        with self._editor_lock:
            return self._unsaved.not_saved(paths)

    def close(self) -> None:
        with self._disk_lock:
            self._watch.close()

    def _list(self, earlier: DiskListing | None) -> DiskListing:
        if self._only is not None:
            return scan_only(self.root, self._only, earlier)
        touched = self._watch.touched()
        if earlier and touched is not None and self._only_files_changed(earlier, touched):
            return rescan(earlier, {item.prefix for item in touched}) if touched else earlier
        self._watch.restart()
        self._scanned = time.monotonic()
        return scan(self.root, earlier, self._watch.add)

    def _only_files_changed(self, earlier: DiskListing, touched: set[WatchEvent]) -> bool:
        return (
            time.monotonic() - self._scanned < TRUSTED_SECONDS
            and earlier.folders[""].rules.is_current()
            and not any(item.is_folder or item.name in _RULE_FILES for item in touched)
        )
