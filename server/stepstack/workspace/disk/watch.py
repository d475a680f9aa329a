"""Reports what changed in some folders since it was last asked, or that it cannot tell.

watchdog's inotify binding is read on demand, without its observer threads. The kernel queues an
event before the write returns, so a question asked right after a write cannot miss it. Other
systems report late and make no such promise; there, callers always compare file stamps.
"""

import ctypes
import errno
import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_LOCAL_SYSTEMS = {"bcachefs", "btrfs", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_EVENT = struct.Struct("iIII")


class WatchEvent(NamedTuple):
    prefix: str
    name: str
    is_folder: bool


class FolderWatcher:
    def __init__(self, root: Path, *, enabled: bool) -> None:
        self._root = root
        self._enabled = enabled and sys.platform == "linux"
        self._queue: int | None = None
        self._prefixes: dict[int, str] = {}

    def __del__(self) -> None:
        self._release()

    def restart(self) -> None:
        """Forget all folders and events."""
        self._release()
        if not self._enabled or not _is_local(self._root):
            return
        from watchdog.observers.inotify_c import inotify_init

        queue = inotify_init()
        if queue >= 0:
            os.set_blocking(queue, False)
            os.set_inheritable(queue, False)
            self._queue = queue

    def add(self, prefix: str) -> None:
        """Watch one folder, without its subfolders."""
        if self._queue is None:
            return
        from watchdog.observers.inotify_c import InotifyConstants as Flag
        from watchdog.observers.inotify_c import inotify_add_watch

        writes = Flag.IN_MODIFY | Flag.IN_CLOSE_WRITE | Flag.IN_ATTRIB
        names = Flag.IN_CREATE | Flag.IN_DELETE | Flag.IN_MOVE | Flag.IN_MOVE_SELF
        folder = os.fsencode(os.path.join(self._root, prefix))
        watch = inotify_add_watch(self._queue, folder, writes | names)
        if watch >= 0:
            self._prefixes[watch] = prefix
        elif ctypes.get_errno() not in (errno.ENOENT, errno.EACCES):
            self.close()  # Out of watches. Give ours back: the editor needs them too.

    def touched(self) -> set[WatchEvent] | None:
        """Return the events since the last call, or None if anything may have changed."""
        if self._queue is None:
            return None
        from watchdog.observers.inotify_c import InotifyConstants as Flag

        touched = set()
        for watch, mask, name in _events(self._queue):
            if mask & (Flag.IN_Q_OVERFLOW | Flag.IN_UNMOUNT):
                return None
            prefix = self._prefixes[watch]
            if name:
                touched.add(WatchEvent(prefix, name, bool(mask & Flag.IN_ISDIR)))
            elif not prefix:
                return None  # The root itself changed. Other folders are reported by their parents.
        return touched

    def close(self) -> None:
        self._enabled = False
        self._release()

    def _release(self) -> None:
        if self._queue is not None:
            os.close(self._queue)
        self._queue, self._prefixes = None, {}


def _events(queue: int) -> Iterator[tuple[int, int, str]]:
    """Yield the events that are queued now. One read takes them all, so this always ends."""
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
    """Check for a local file system. Network mounts miss writes from the other side."""
    import psutil

    try:
        mounts = [m for m in psutil.disk_partitions(all=True) if root.is_relative_to(m.mountpoint)]
    except OSError:
        return False
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return innermost is not None and innermost.fstype in _LOCAL_SYSTEMS
