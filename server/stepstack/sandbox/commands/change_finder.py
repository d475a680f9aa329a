"""Finds what changed in a folder since the last look, at a cost that follows the change.

On Linux the kernel says which folders were touched. Elsewhere every file's signature is compared.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from stepstack.sandbox.sync.update import items_in
from stepstack.workspace.disk.reading import is_real_folder, signature
from stepstack.workspace.disk.watch import FolderWatcher
from stepstack.workspace.paths import parents_of


class ChangeFinder:
    def __init__(self, folder: Path, *, watch: bool) -> None:
        self._base = os.path.join(folder, "")
        self._watcher = FolderWatcher(folder, enabled=watch)
        self._seen: dict[str, dict[str, int]] = {"": {}}
        """For each folder entered, the signature of each path in it. Folders end with a slash."""

    def changes(self, enters: Callable[[str], bool], *, everywhere: bool = False) -> Iterator[str]:
        """Yield each path that appeared, changed or vanished since the last call.

        A new folder for which `enters` is false is yielded whole, with a closing slash.
        """
        events = None if everywhere else self._watcher.touched()
        if events is None:
            self._watcher.restart()
            starts = {"": True}
        else:
            starts = dict.fromkeys((event.prefix for event in events), False)
            # A folder may have been swapped for another of the same name.
            starts |= {f"{e.prefix}{e.name}/": True for e in events if e.is_folder}
        # Outer folders go first, so that one that is now a link is forgotten before it is read.
        for start in sorted(starts):
            pending = [start] if start in self._seen else []
            while pending:
                yield from self._compare(pending.pop(), starts[start], enters, pending)

    def record(self, path: str) -> None:
        """Take note of a file that we wrote or removed ourselves."""
        prefix = ""
        for parent in parents_of(path):
            self._seen[prefix].pop(parent, None)
            if not os.path.isdir(self._base + parent):
                self._seen[prefix].pop(parent + "/", None)
                list(self._forget(parent + "/"))
                return
            self._seen[prefix][parent + "/"] = 0
            prefix = parent + "/"
            self._seen.setdefault(prefix, {})
            self._watcher.add(prefix)
        self._seen[prefix].pop(path, None)
        with suppress(OSError):
            self._seen[prefix][path] = signature(os.lstat(self._base + path))

    def _compare(
        self, prefix: str, deep: bool, enters: Callable[[str], bool], pending: list[str]
    ) -> Iterator[str]:
        self._watcher.add(prefix)
        before, now = self._seen.get(prefix, {}), self._list(prefix)
        self._seen[prefix] = now
        for path in before.keys() - now.keys():
            yield from self._forget(path)
        for path, mark in now.items():
            if not path.endswith("/"):
                if before.get(path) != mark:
                    yield path
            elif path in self._seen:
                pending += [path] if deep else []
            elif (deep or path not in before) and enters(path):
                pending.append(path)
            elif path not in before:
                yield path

    def _list(self, prefix: str) -> dict[str, int]:
        found = {}
        for item in items_in(self._base + prefix):
            if is_real_folder(item):
                found[f"{prefix}{item.name}/"] = 0
            else:
                found[prefix + item.name] = signature(item.stat(follow_symlinks=False))
        return found

    def _forget(self, path: str) -> Iterator[str]:
        """Yield a vanished path, or everything that was under it."""
        pending = [path]
        for each in pending:
            if each in self._seen:
                pending += self._seen.pop(each)
            else:
                yield each
