"""Tells which folders changed since the last snapshot, or admits that it cannot tell.

watchdog's inotify binding is read on demand, with no thread between. The kernel queues an event
before the write returns, so a snapshot taken right after a write cannot miss it. Other systems
report with a delay and give no such promise; there, every snapshot compares file stamps.
"""

import os
import select
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from stepstack.workspace.scan import FOLDER_MARKS

if TYPE_CHECKING:
    from watchdog.observers.inotify_c import Inotify

TRUSTED_SECONDS = 30
"""Writes through a memory map or another hard link raise no event, so we look again this often."""
MOST_EVENTS = 2000
"""Well below the kernel's queue, whose overflow would lose events."""

_LOCAL_FILE_SYSTEMS = {
    "bcachefs",
    "btrfs",
    "ext3",
    "ext4",
    "f2fs",
    "overlay",
    "tmpfs",
    "xfs",
    "zfs",
}
_RULE_FILES = FOLDER_MARKS | {".gitignore"}


class Watch:
    def __init__(self, root: Path, *, enabled: bool) -> None:
        self._root = root
        self._enabled = enabled and sys.platform == "linux"
        self._inotify: Inotify | None = None
        self._started = 0.0

    def restart(self) -> None:
        """Forgets all folders; the scan that follows adds them again."""
        self._release()
        if not self._enabled or not _is_local(self._root):
            return
        from watchdog.observers.inotify_c import Inotify
        from watchdog.observers.inotify_c import InotifyConstants as Flag

        changes = Flag.IN_MODIFY | Flag.IN_ATTRIB | Flag.IN_CREATE | Flag.IN_DELETE | Flag.IN_MOVE
        mask = changes | Flag.IN_DELETE_SELF | Flag.IN_MOVE_SELF
        try:
            self._inotify = Inotify(os.fsencode(os.path.join(self._root, "")), event_mask=mask)
        except OSError:
            self.close()
        self._started = time.monotonic()

    def add(self, folder: str) -> None:
        if self._inotify is None:
            return
        try:
            self._inotify.add_watch(os.fsencode(folder))
        except (FileNotFoundError, NotADirectoryError):
            pass  # Its parent reports that it is gone.
        except OSError:
            self.close()  # Out of watches. Give ours back: the editor needs them too.

    def touched_folders(self) -> set[str] | None:
        """Prefixes of the folders whose files changed. None calls for a full scan."""
        if self._inotify is None or time.monotonic() - self._started > TRUSTED_SECONDS:
            return None
        base = os.path.join(self._root, "")
        queue = select.poll()
        queue.register(self._inotify.fd, select.POLLIN)
        touched: set[str] = set()
        count = 0
        while queue.poll(0):
            events = self._inotify.read_events()
            count += len(events)
            if not events or count > MOST_EVENTS:
                return None
            for event in events:
                folder, slash, name = os.fsdecode(event.src_path).removeprefix(base).rpartition("/")
                if event.is_directory or not event.name or name in _RULE_FILES:
                    return None
                touched.add(folder + slash)
        return touched

    def close(self) -> None:
        self._enabled = False
        self._release()

    def _release(self) -> None:
        if self._inotify is not None:
            inotify, self._inotify = self._inotify, None
            # Until its first read it assumes a reading thread, and leaves closing to that.
            inotify._is_reading = False
            inotify.close()


def _is_local(root: Path) -> bool:
    """Network and virtual-machine mounts accept watches but miss writes from the other side."""
    import psutil

    mounts = [m for m in psutil.disk_partitions(all=True) if root.is_relative_to(m.mountpoint)]
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return innermost is not None and innermost.fstype in _LOCAL_FILE_SYSTEMS
