"""Where one project's copy lives, and how old copies are cleared away."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.workspace.listing import CACHE_MARK
from stepstack.workspace.reading import read_bytes

PROBE = Path(__file__).resolve().parents[1] / "probe"
KEPT_DAYS = 14
KEPT_COPIES = 12

_OWNER = "project"


@dataclass(frozen=True)
class Place:
    root: Path
    """The user's project."""
    folder: Path
    confined: bool

    @property
    def copy(self) -> Path:
        # Some tools take the project's name from its folder.
        return self.folder / ("confined" if self.confined else "plain") / (self.root.name or "root")

    @cached_property
    def copy_prefix(self) -> str:
        """For loops over every file, where making a Path for each would take most of the time."""
        return os.path.join(self.copy, "")

    @property
    def manifest(self) -> Path:
        return self.copy.parent.with_suffix(".manifest")

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def caches(self) -> Path:
        """For tools that cannot write to their usual cache."""
        return self.folder / "caches"

    @contextmanager
    def occupied(self, cancel: CancelToken) -> Iterator[None]:
        """Waits until no other thread or process uses the copy."""
        from filelock import FileLock, Timeout

        self.folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder.with_suffix(".lock"))
        while not lock.is_locked:
            cancel.check()
            with suppress(Timeout):
                lock.acquire(timeout=0.2, poll_interval=0.01)
        try:
            self._prepare()
            yield
        finally:
            lock.release()

    def _prepare(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        (self.folder / _OWNER).write_bytes(os.fsencode(self.root))
        (self.folder / CACHE_MARK).write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
        self.scratch.mkdir(exist_ok=True)
        self.caches.mkdir(exist_ok=True)

    def clear_old_neighbours(self) -> None:
        from filelock import FileLock, Timeout

        used = {}
        for note in self.folder.parents[1].glob(f"*/{self.folder.name}/{_OWNER}"):
            with suppress(OSError):
                used[note] = note.stat().st_mtime
        for rank, note in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
            orphaned = not os.path.isdir(read_bytes(note) or b"")
            old = rank >= KEPT_COPIES or time.time() - used[note] > KEPT_DAYS * 86_400
            if note.parent != self.folder and (orphaned or old):
                with suppress(Timeout, OSError), FileLock(note.parent.with_suffix(".lock"), 0):
                    erase(note.parent)


def erase(path: str | Path) -> None:
    """Removes anything, also what a command made read-only. Never follows a link."""
    if not os.path.lexists(path):
        return
    if os.path.islink(path) or not os.path.isdir(path):
        _unlock(path)
        os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except OSError:
        _unlock(path)
        for folder, folders, files in os.walk(path):
            for name in folders + files:
                _unlock(os.path.join(folder, name))
        shutil.rmtree(path)


def _unlock(path: str | Path) -> None:
    if not os.path.islink(path) and (os.name == "nt" or os.path.isdir(path)):
        os.chmod(path, stat.S_IRWXU)
