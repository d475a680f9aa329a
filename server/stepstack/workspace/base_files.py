"""The user's side of a snapshot: a listing of the disk under the editor's unsaved text.

Files are read when first needed, so one may have changed since it was listed. Whatever is then
read is kept and counts as the snapshot's content, so that no reader sees two versions.
"""

import hashlib
import os

from stepstack.core.changes import Contents
from stepstack.workspace.listing import LARGEST_HASHED, Listing
from stepstack.workspace.reading import content_hash, read_bytes, read_file, signature

ABSENT = b"absent"


def identity_of(data: bytes | None) -> bytes:
    return ABSENT if data is None else content_hash(data)


def term(path: str, identity: bytes) -> int:
    """A file's share of a digest. Shares add up, so an edit changes a digest in constant time."""
    if identity == ABSENT:
        return 0
    return int.from_bytes(hashlib.sha256(os.fsencode(path) + b"\0" + identity).digest())


class Ground:
    def __init__(self, listing: Listing, unsaved: Contents) -> None:
        self.listing = listing
        self.unsaved = unsaved
        self.drifted: dict[str, bytes | None] = {}
        self.pinned: dict[str, bytes | None] = {}
        self._base = os.path.join(listing.root, "")

    def content(self, path: str) -> bytes | None:
        for layer in (self.unsaved, self.pinned, self.drifted):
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
        return self.drifted.setdefault(path, data)

    def pin(self, path: str) -> bytes | None:
        if path in self.unsaved:
            return self.unsaved[path]
        return self.pinned.setdefault(path, self.content(path))

    def knows(self, path: str) -> bool:
        """Can the content still be told, as it was when listed or first read?"""
        entry = self.listing.files.get(path)
        if entry is None or entry.hash or path in self.unsaved or path in self.pinned:
            return True
        try:
            return signature(os.stat(self._base + path)) == entry.signature
        except OSError:
            return False

    def identity(self, path: str) -> bytes:
        """Equal identities mean equal content."""
        entry = self.listing.files.get(path)
        if entry is None or path in self.unsaved or path in self.drifted:
            return identity_of(self.content(path))
        if entry.hash is None:
            if entry.size > LARGEST_HASHED and path not in self.pinned:
                return entry.stamp.encode()
            identity = identity_of(self.content(path))
            if path in self.drifted:
                return identity
            entry.hash = identity
        return entry.hash

    def hash_files(self) -> None:
        """Gives the listing its checksum, which later snapshots of the same listing share."""
        listing = self.listing
        if listing.checksum is not None:
            return
        for path, entry in listing.files.items():
            if entry.hash is None and entry.size <= LARGEST_HASHED:
                found = read_file(self._base + path)
                intact = found is not None and found[1] == entry.signature
                # A version that is gone unread can equal no other.
                entry.hash = content_hash(found[0]) if found and intact else entry.stamp.encode()
        links = sum(term(path, b"->" + os.fsencode(to)) for path, to in listing.links.items())
        modes = sum(term(path, b"+x") for path, entry in listing.files.items() if entry.executable)
        listing.checksum = links + modes + sum(map(self.listed_term, listing.files))

    def listed_term(self, path: str) -> int:
        entry = self.listing.files.get(path)
        if entry is None:
            return 0
        small = entry.size <= LARGEST_HASHED
        return term(path, entry.hash if entry.hash and small else entry.stamp.encode())
