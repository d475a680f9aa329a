"""Knows which folders of the copy nothing has touched since the last sync, to spare a look."""

from collections.abc import Set
from pathlib import Path

from stepstack.workspace.watch import Watch

WORTH_WATCHING = 1500
"""With fewer files, looking at them all costs less than setting up the watches."""


class Undisturbed:
    def __init__(self, copy: Path) -> None:
        self._watch = Watch(copy, enabled=True)
        self._is_settled = False
        self.last_folders: Set[str] = set()

    def take(self) -> set[str]:
        """The folders, by prefix. They are not offered again unless a sync ends well."""
        folders, touched = self.last_folders, self._watch.touched() if self._is_settled else None
        self._is_settled = False
        if touched is None:
            return set()
        replaced = {f"{item.prefix}{item.name}/" for item in touched if item.is_folder} & folders
        below = tuple(replaced)
        return {f for f in folders - {item.prefix for item in touched} if not f.startswith(below)}

    def settle(self, folders: Set[str], still_watched: Set[str], files: int) -> None:
        """Says that all `folders` are now as they should be."""
        if files < WORTH_WATCHING:
            return
        if not still_watched:
            self._watch.restart()
        for prefix in folders - still_watched:
            self._watch.add(prefix)
        self.last_folders = folders
        self._is_settled = self._watch.touched() is not None  # Passes over our own writes.
