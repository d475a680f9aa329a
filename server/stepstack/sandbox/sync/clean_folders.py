"""Tracks which folders of the copy are untouched since the last sync, so that it can skip them."""

from collections.abc import Set
from pathlib import Path

from stepstack.workspace.disk.watch import FolderWatcher

MIN_FILES_TO_WATCH = 1500
"""With fewer files, looking at them all costs less than setting up the watches."""


class CleanFolderTracker:
    def __init__(self, copy: Path, *, watch: bool = True) -> None:
        self._watch = FolderWatcher(copy, enabled=watch)
        self._is_clean = False
        self.last_folders: Set[str] = set()

    def take(self) -> set[str]:
        """Return the folders unchanged since the last sync, as prefixes.

        Later calls return none until `mark_clean` is called.
        """
        folders, touched = self.last_folders, self._watch.touched() if self._is_clean else None
        self._is_clean = False
        if touched is None:
            return set()
        replaced = {f"{item.prefix}{item.name}/" for item in touched if item.is_folder} & folders
        below = tuple(replaced)
        return {f for f in folders - {item.prefix for item in touched} if not f.startswith(below)}

    def mark_clean(self, folders: Set[str], still_watched: Set[str], files: int) -> None:
        """Record that all `folders` are now as they should be."""
        if files < MIN_FILES_TO_WATCH:
            return
        if not still_watched:
            self._watch.restart()
        for prefix in folders - still_watched:
            self._watch.add(prefix)
        self.last_folders = folders
        self._is_clean = self._watch.touched() is not None  # Passes over our own writes.
