"""The user's side of a snapshot: a listing of the disk under the editor's unsaved text.

Files are read when first needed, so one may have changed since it was listed. Whatever is then
read is kept and counts as the snapshot's content, so that no reader sees two versions. The same
goes for unsaved text that an `AskedEditor` gives when a file is first read.
"""

import hashlib
import os
import threading
from typing import Protocol

from stepstack.core.changes import Contents
from stepstack.workspace.disk.listing import LARGEST_HASHED, DiskListing
from stepstack.workspace.disk.reading import content_hash, read_bytes, read_file, signature

ABSENT = b"absent"


def content_id(data: bytes | None) -> bytes:
    """Return bytes that are equal for equal content."""
    return ABSENT if data is None else content_hash(data)


def file_digest(path: str, identity: bytes) -> int:
    """Return one file's part of a snapshot's digest.

    The parts are added up, so an edit changes a digest in constant time.
    """
    if identity == ABSENT:
        return 0
    return int.from_bytes(hashlib.sha256(os.fsencode(path) + b"\0" + identity).digest())


class AskedEditor(Protocol):
    """An editor that does not report its buffers, and has to be asked about each file."""

    def unsaved(self, path: str) -> bytes | None:
        """Return the bytes that saving the file would give, or None if the disk has them."""

    def known_unsaved(self) -> Contents:
        """Ask again about the files that were unsaved, and return those that still are."""


class BaseFiles:
    """The user's files, without our edits. Snapshots derived from one another share it."""

    def __init__(
        self, listing: DiskListing, unsaved: Contents, editor: AskedEditor | None = None
    ) -> None:
        self.listing = listing
        self.unsaved = unsaved
        """Replaced, and never changed in place, when `editor` turns out to hold more."""
        self._editor = editor
        self._asked = set(unsaved)
        self._asking = threading.Lock()
        self.changed_since: dict[str, bytes | None] = {}
        self.pinned: dict[str, bytes | None] = {}
        self._base = os.path.join(listing.root, "")

    def content(self, path: str) -> bytes | None:
        """Return a file's content. It is kept in memory only if it changed since the listing."""
        for layer in (self.unsaved, self.pinned, self.changed_since):
            if path in layer:
                return layer[path]
        entry = self.listing.files.get(path)
        if entry is None:
            return read_bytes(self._base + path) if self.listing.ignores(path) else None
        data, mark = read_file(self._base + path) or (None, None)
        if data is not None and mark == entry.signature:
            if entry.settled or entry.hash == content_hash(data):
                return data
        elif data is not None and entry.hash == content_hash(data):
            return data
        return self.changed_since.setdefault(path, data)

    def pin(self, path: str) -> bytes | None:
        """Return a file's content, and keep it so that later calls give the same answer."""
        if self._editor and path in self.listing.files:
            self._ask_once(self._editor, path)
        if path in self.unsaved:
            return self.unsaved[path]
        return self.pinned.setdefault(path, self.content(path))

    def _ask_once(self, editor: AskedEditor, path: str) -> None:
        with self._asking:
            if path in self._asked:
                return
            if (data := editor.unsaved(path)) is not None:
                self.unsaved = {**self.unsaved, path: data}
            self._asked.add(path)

    def knows(self, path: str) -> bool:
        """Check that a file's content can still be told, as it was when listed or first read."""
        entry = self.listing.files.get(path)
        if entry is None or entry.hash or path in self.unsaved or path in self.pinned:
            return True
        try:
            return signature(os.stat(self._base + path)) == entry.signature
        except OSError:
            return False

    def identity(self, path: str) -> bytes:
        """Return bytes that are equal only for equal content."""
        entry = self.listing.files.get(path)
        if entry is None or path in self.unsaved or path in self.changed_since:
            return content_id(self.content(path))
        if entry.hash is None:
            if entry.size > LARGEST_HASHED and path not in self.pinned:
                return entry.stamp.encode()
            identity = content_id(self.content(path))
            if path in self.changed_since:
                return identity
            entry.hash = identity
        return entry.hash

    def hash_files(self) -> None:
        """Compute the listing's checksum, which later snapshots of the same listing share."""
        listing = self.listing
        if listing.checksum is not None:
            return
        for path, entry in listing.files.items():
            if entry.hash is None and entry.size <= LARGEST_HASHED:
                found = read_file(self._base + path)
                intact = found is not None and found[1] == entry.signature
                # A version that is gone unread can equal no other.
                entry.hash = content_hash(found[0]) if found and intact else entry.stamp.encode()
        links = sum(
            file_digest(path, b"->" + os.fsencode(to)) for path, to in listing.links.items()
        )
        modes = sum(
            file_digest(path, b"+x") for path, entry in listing.files.items() if entry.executable
        )
        listing.checksum = links + modes + sum(map(self.listed_digest, listing.files))

    def listed_digest(self, path: str) -> int:
        """Return the part of the listing's checksum that comes from one file's content."""
        entry = self.listing.files.get(path)
        if entry is None:
            return 0
        small = entry.size <= LARGEST_HASHED
        return file_digest(path, entry.hash if entry.hash and small else entry.stamp.encode())
