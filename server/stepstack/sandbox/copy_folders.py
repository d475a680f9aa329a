"""The folders of one private copy, its lock, and the removal of old copies."""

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
from stepstack.workspace.disk.listing import CACHE_MARK
from stepstack.workspace.disk.reading import is_link, read_bytes

PROBE = Path(__file__).resolve().parents[1] / "probe"
KEPT_DAYS = 14
KEPT_COPIES = 12

_OWNER = "project"


@dataclass(frozen=True)
class CopyPaths:
    root: Path
    """The user's project."""
    folder: Path
    mounted: bool
    """Commands see the copy at the project's own path, which only bubblewrap can arrange."""

    @property
    def copy(self) -> Path:
        # Some tools take the project's name from its folder.
        return self.folder / ("confined" if self.mounted else "plain") / (self.root.name or "root")

    @cached_property
    def copy_prefix(self) -> str:
        """Return the copy's path as a string, which is faster in a loop over every file."""
        return os.path.join(self.copy, "")

    @property
    def manifest(self) -> Path:
        return self.copy.parent.with_suffix(".manifest")

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def caches(self) -> Path:
        """Return the folder for tools that cannot write to their usual cache."""
        return self.folder / "caches"

    @property
    def packages(self) -> Path:
        """Return the folder of the packages that commands installed. Both copies use it."""
        return self.folder.parent / "commands" / "packages"

    @contextmanager
    def locked(self, cancel: CancelToken) -> Iterator[None]:
        """Wait until no other thread or process uses the copy, and hold it."""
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

    def remove_old_copies(self) -> None:
        """Remove the copies of projects that are gone or have not been used lately."""
        from filelock import FileLock, Timeout

        for kind in ("sandbox", "proof", "commands", "servers"):
            used = {}
            for note in self.folder.parents[1].glob(f"*/{kind}/{_OWNER}"):
                with suppress(OSError):
                    used[note] = note.stat().st_mtime
            for rank, note in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
                orphaned = not os.path.isdir(read_bytes(note) or b"")
                old = rank >= KEPT_COPIES or time.time() - used[note] > KEPT_DAYS * 86_400
                if note.parent != self.folder and (orphaned or old):
                    with suppress(Timeout, OSError), FileLock(note.parent.with_suffix(".lock"), 0):
                        remove_path(note.parent)


def keep_newest(folder: Path, count: int) -> None:
    """Remove all but the `count` items of a folder that were used last."""
    for old in sorted(folder.iterdir(), key=os.path.getmtime, reverse=True)[count:]:
        remove_path(old)


def remove_path(path: str | Path) -> None:
    """Remove a file or folder, even one that is read-only. Links are never followed."""
    if not os.path.lexists(path):
        return
    if is_link(path) or not os.path.isdir(path):
        _make_writable(path)
        os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except OSError:
        _make_writable(path)
        for folder, folders, files in os.walk(path):
            folders[:] = [name for name in folders if not is_link(os.path.join(folder, name))]
            for name in folders + files:
                _make_writable(os.path.join(folder, name))
        shutil.rmtree(path)


def _make_writable(path: str | Path) -> None:
    if not is_link(path) and (os.name == "nt" or os.path.isdir(path)):
        os.chmod(path, stat.S_IRWXU)
