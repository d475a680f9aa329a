"""Tells which folders changed since the last snapshot, or admits that it cannot tell.

watchdog's inotify binding is read on demand, without its observer threads. The kernel queues an
event before the write returns, so a snapshot taken right after a write cannot miss it. Other
systems report late and make no such promise; there, every snapshot compares file stamps.
"""

import ctypes
import errno
import os
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from stepstack.workspace.scan import FOLDER_MARKS

TRUSTED_SECONDS = 30
"""Writes through a memory map or another hard link raise no event, so we look again this often."""

_LOCAL_SYSTEMS = {"bcachefs", "btrfs", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_RULE_FILES = FOLDER_MARKS | {".gitignore"}
_EVENT = struct.Struct("iIII")


class Watch:
    def __init__(self, root: Path, *, enabled: bool) -> None:
        self._root = root
        self._enabled = enabled and sys.platform == "linux"
        self._queue: int | None = None
        self._prefixes: dict[int, str] = {}
        self._started = 0.0

    def restart(self) -> None:
        """Forgets all folders; the scan that follows adds them again."""
        self._release()
        if not self._enabled or not _is_local(self._root):
            return
        from watchdog.observers.inotify_c import inotify_init

        queue = inotify_init()
        if queue >= 0:
            os.set_blocking(queue, False)
            os.set_inheritable(queue, False)
            self._queue, self._started = queue, time.monotonic()

    def add(self, prefix: str) -> None:
        if self._queue is None:
            return
        from watchdog.observers.inotify_c import InotifyConstants as Flag
        from watchdog.observers.inotify_c import inotify_add_watch

        files = Flag.IN_MODIFY | Flag.IN_ATTRIB | Flag.IN_CREATE | Flag.IN_DELETE | Flag.IN_MOVE
        folder = os.fsencode(os.path.join(self._root, prefix))
        watch = inotify_add_watch(self._queue, folder, files | Flag.IN_MOVE_SELF)
        if watch >= 0:
            self._prefixes[watch] = prefix
        elif ctypes.get_errno() not in (errno.ENOENT, errno.EACCES):
            self.close()  # Out of watches. Give ours back: the editor needs them too.

    def touched_folders(self) -> set[str] | None:
        """Prefixes of the folders whose files changed. None calls for a full scan."""
        if self._queue is None or time.monotonic() - self._started > TRUSTED_SECONDS:
            return None
        from watchdog.observers.inotify_c import InotifyConstants as Flag

        touched = set()
        for watch, mask, name in _events(self._queue):
            # An event without a name is about a folder itself, or says that the queue overflowed.
            if not name or name in _RULE_FILES or mask & Flag.IN_ISDIR:
                return None
            touched.add(self._prefixes[watch])
        return touched

    def close(self) -> None:
        self._enabled = False
        self._release()

    def _release(self) -> None:
        if self._queue is not None:
            os.close(self._queue)
        self._queue, self._prefixes = None, {}


def _events(queue: int) -> Iterator[tuple[int, int, str]]:
    """What is queued now. One read holds the whole queue, however busily files are written."""
    import fcntl
    import termios

    (waiting,) = struct.unpack("i", fcntl.ioctl(queue, termios.FIONREAD, bytes(4)))
    data = os.read(queue, waiting) if waiting else b""
    offset = 0
    while offset < len(data):
        watch, mask, _, length = _EVENT.unpack_from(data, offset)
        offset += _EVENT.size + length
        yield watch, mask, os.fsdecode(data[offset - length : offset].rstrip(b"\0"))


def _is_local(root: Path) -> bool:
    """Network and virtual-machine mounts accept watches but miss writes from the other side."""
    import psutil

    try:
        mounts = [m for m in psutil.disk_partitions(all=True) if root.is_relative_to(m.mountpoint)]
    except OSError:
        return False
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return innermost is not None and innermost.fstype in _LOCAL_SYSTEMS
