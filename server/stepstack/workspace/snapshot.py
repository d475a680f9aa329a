"""An immutable view of a project: the disk, the editor's unsaved text, and our edits on top."""

import os
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType

from stepstack.core.changes import Contents, Executables, FileChange
from stepstack.core.errors import InvalidReply
from stepstack.core.text import readable
from stepstack.syntax.notebooks import as_cell_text, is_notebook
from stepstack.workspace.base_files import BaseFiles, content_id, file_digest
from stepstack.workspace.disk.listing import DiskListing, FileVersion
from stepstack.workspace.disk.reading import signature
from stepstack.workspace.encodings import declared_encoding
from stepstack.workspace.paths import inside, parents_of, writable_path
from stepstack.workspace.secrets.file_names import is_secret_file


class Snapshot:
    def __init__(
        self,
        files: BaseFiles,
        overlay: Contents | None = None,
        base: "Snapshot | None" = None,
        executables: Executables | None = None,
        layer: str = "",
    ) -> None:
        self._files = files
        self._overlay = overlay or {}
        self._base = base
        self._executables = executables or {}
        self._layer = layer
        self._digest: tuple[Contents, str] | None = None

    @property
    def root(self) -> Path:
        return self._files.listing.root

    @property
    def listing(self) -> DiskListing:
        """Return what was on disk, links and ignored paths included."""
        return self._files.listing

    @property
    def base(self) -> "Snapshot":
        """Return this snapshot without our edits."""
        return self._base or self

    @property
    def overlay(self) -> Contents:
        """Return our edits: the new content by path, or None for a deleted file."""
        return MappingProxyType(self._overlay)

    @property
    def executables(self) -> Executables:
        """Return the executable bits that we have set. Each of these paths is in `overlay` too."""
        return MappingProxyType(self._executables)

    @property
    def layer(self) -> str:
        """Return the name of the packages installed for this work, or "" if there are none."""
        return self._layer

    @property
    def unsaved(self) -> Contents:
        """Return what the editor holds, which may differ from the disk."""
        return self._files.unsaved

    @cached_property
    def paths(self) -> Collection[str]:
        """Return the regular files that are not ignored, in no particular order."""
        layers = {**self._files.unsaved, **self._overlay}
        files = self.listing.files
        added = [
            path
            for path, data in layers.items()
            if data is not None
            and path not in files
            and (path in self._overlay or not self.listing.ignores(path))
        ]
        removed = {path for path, data in layers.items() if data is None and path in files}
        return _Paths(files, dict.fromkeys(added), removed) if added or removed else files.keys()

    def files_in(self, prefix: str) -> set[str]:
        """Return those of `paths` that lie directly in a folder: "" or a path and a slash."""
        listed = self.listing.folders.get(prefix)
        nearby = [*(listed.files if listed else ()), *self._files.unsaved, *self._overlay]
        return {p for p in nearby if p[: p.rfind("/") + 1] == prefix and p in self.paths}

    def read(self, path: str) -> bytes | None:
        """Return a file's bytes, or None. Snapshots derived from this one see the same bytes."""
        real = self._follow(path)
        if real is None:
            return None
        return self._overlay[real] if real in self._overlay else self._files.pin(real)

    def peek(self, path: str) -> bytes | None:
        """Return a file's bytes like `read`, but without keeping them in memory."""
        real = self._follow(path)
        if real is None:
            return None
        return self._overlay[real] if real in self._overlay else self._files.content(real)

    def text(self, path: str) -> str:
        """Return the file as a model sees it: with LF line ends, and a notebook as its cells.

        A missing file is empty.
        """
        return self.as_text(path, self.read(path) or b"")

    def peek_text(self, path: str) -> str:
        """Like `text`, but keeps nothing in memory."""
        return self.as_text(path, self.peek(path) or b"")

    def as_text(self, path: str, data: bytes) -> str:
        """Return some version of the file as `text` would, in the encoding declared for it."""
        text = readable(data, path, "" if data.isascii() else declared_encoding(self.root, path))
        return as_cell_text(text) if is_notebook(path) else text

    def stamp(self, path: str) -> str:
        """Return a string that changes when the file's content may have. No file is read."""
        for layer in (self._overlay, self._files.unsaved, self._files.changed_since):
            if path in layer:
                bit = {True: "+x", False: "-x", None: ""}[self._executables.get(path)]
                return "=" + content_id(layer[path]).hex() + bit
        if entry := self.listing.files.get(path):
            return entry.stamp
        try:
            return f"{signature(os.stat(self.root / path)):x}"
        except (OSError, ValueError):
            return ""

    def users_version(self, path: str) -> str:
        """Identify the file's content without our edits. Unlike a stamp, it outlasts a restart."""
        return self._files.identity(path).hex()

    def stamps(self) -> dict[str, str]:
        """Return the stamp of each of `paths`, faster than asking for each."""
        stamps = {path: entry.stamp for path, entry in self.listing.files.items()}
        for path in self._layered():
            if path in self.paths:
                stamps[path] = self.stamp(path)
            else:
                stamps.pop(path, None)
        return stamps

    def size(self, path: str) -> int:
        """Return a file's size in bytes, or 0 for a missing or ignored one. No file is read."""
        for layer in (self._overlay, self._files.unsaved, self._files.changed_since):
            if path in layer:
                return len(layer[path] or b"")
        entry = self.listing.files.get(path)
        return entry.size if entry else 0

    def visible(self, path: str) -> bool:
        """Check whether a model may see this file."""
        real = self._follow(path)
        if real is None or is_secret_file(path) or (real != path and is_secret_file(real)):
            return False
        ours = real in self._overlay and self._files.pin(real) is None
        return ours or not self.listing.ignores(real)

    def resolve(self, path: str) -> str:
        """Return the project path to write for a path that a model gave, or refuse it."""
        real = self._as_listed(writable_path(self.root, path))
        on_disk = real not in self._overlay and real not in self.listing.files
        if real in self.paths:
            return real
        below = any(p.startswith(real + "/") for p, data in self._overlay.items() if data)
        if below or os.path.isdir(self.root / real):
            raise InvalidReply(f"{real} is a folder. Name a file.")
        if on_disk and os.path.exists(self.root / real) and not os.path.isfile(self.root / real):
            raise InvalidReply(f"{real} is not a regular file. Leave it alone.")
        for parent in parents_of(real):
            unlisted = parent not in self._overlay and os.path.isfile(self.root / parent)
            if unlisted or parent in self.paths:
                raise InvalidReply(
                    f"{parent} is a file, so it cannot hold {real}. Choose another path."
                )
        if on_disk and not self.listing.whole and os.path.exists(self.root / real):
            raise InvalidReply(f"{real} is not part of this work, which covers only the open file.")
        return real

    def with_changes(
        self, contents: Contents, executables: Executables | None = None
    ) -> "Snapshot":
        """Return a snapshot with these edits on top of ours.

        `executables` sets the executable bit of some of the files in `contents`.
        """
        overlay, bits = dict(self._overlay), {**self._executables, **(executables or {})}
        for path, data in contents.items():
            if data is None or bits.get(path) == self._was_executable(path):
                bits.pop(path, None)
            if data == self._files.pin(path) and path not in bits:
                overlay.pop(path, None)
            else:
                overlay[path] = data
        return self._derived(overlay, bits, self._layer)

    def with_applied(self, changes: Collection[FileChange]) -> "Snapshot":
        """Return a snapshot in which each file is as its change leaves it."""
        bits = {c.path: c.executable for c in changes if c.executable is not None}
        return self.with_changes({change.path: change.after for change in changes}, bits)

    def with_layer(self, layer: str) -> "Snapshot":
        """Return these files with another set of installed packages."""
        same = layer == self._layer
        return self if same else self._derived(self._overlay, self._executables, layer)

    def with_unsaved(self, unsaved: Contents) -> "Snapshot":
        """Return the same disk under other unsaved text, without our edits."""
        return Snapshot(BaseFiles(self.listing, unsaved))

    def changes(self) -> tuple[FileChange, ...]:
        """Return our edits, each with the content that it replaces."""
        return self.base.changes_to(dict(sorted(self._overlay.items())), self._executables)

    def changes_to(self, contents: Contents, executables: Executables) -> tuple[FileChange, ...]:
        """Return what these edits would change here, in a form that can be reversed."""
        changes = []
        for path, data in contents.items():
            before = self._overlay[path] if path in self._overlay else self._files.pin(path)
            was, now = self._executables.get(path), executables.get(path)
            if data is not None and before is not None:
                was = self.is_executable(path)
                if now in (None, was):
                    was = now = None
            changes.append(FileChange(path, before, data, was, now))
        return tuple(change for change in changes if not change.is_empty)

    def is_executable(self, path: str) -> bool:
        """Check whether a file is executable. A new one is if it starts like a script."""
        bit = self._executables.get(path, self._was_executable(path))
        return (self.peek(path) or b"").startswith(b"#!/") if bit is None else bit

    def differing(self, other: "Snapshot") -> set[str]:
        """Return the paths whose content differs, or whose earlier content is no longer known."""
        changed_mode = {path for path, _ in self._executables.items() ^ other._executables.items()}
        if self._files is other._files:
            edited = {path for path, _ in self._overlay.items() ^ other._overlay.items()}
            return edited | changed_mode
        suspects = self._layered() | other._layered()
        relinked: set[str] = set()
        if self.listing is not other.listing:
            mine, theirs = self.listing.files, other.listing.files
            suspects.update(path for path, entry in mine.items() if theirs.get(path) is not entry)
            suspects.update(theirs.keys() - mine.keys())
            relinked = {
                path for path, _ in self.listing.links.items() ^ other.listing.links.items()
            }
        return (
            relinked | changed_mode | {path for path in suspects if not self._agrees(other, path)}
        )

    @property
    def digest(self) -> str:
        """Return a hash of the content. It is the same after saving, and in another process."""
        unsaved = self.unsaved
        if self._digest is None or self._digest[0] is not unsaved:
            self._digest = unsaved, self._hash()
        return self._digest[1]

    def _hash(self) -> str:
        self._files.hash_files()
        total = self.listing.checksum or 0
        for path in self._layered():
            total += file_digest(path, self._identity(path)) - self._files.listed_digest(path)
        for path, bit in self._executables.items():
            total += (bit - bool(self._was_executable(path))) * file_digest(path, b"+x")
        if self._layer:
            total += file_digest("", self._layer.encode())
        return f"{total % 2**128:032x}"

    def _derived(self, overlay: Contents, executables: Executables, layer: str) -> "Snapshot":
        if not (overlay or layer):
            return self.base
        return Snapshot(self._files, overlay, self.base, executables, layer)

    def _was_executable(self, path: str) -> bool | None:
        entry = self.listing.files.get(path)
        return entry.executable if entry else None

    def _layered(self) -> set[str]:
        unsaved = (path for path in self._files.unsaved if not self.listing.ignores(path))
        return {*self._overlay, *unsaved, *self._files.changed_since.copy()}

    def _identity(self, path: str) -> bytes:
        if path in self._overlay:
            return content_id(self._overlay[path])
        return self._files.identity(path)

    def _agrees(self, other: "Snapshot", path: str) -> bool:
        if self.stamp(path) == other.stamp(path) and (path in self.paths) == (path in other.paths):
            return True
        # Asking an old snapshot for a file it never read would give today's content.
        known = self._files.knows(path) or path in self._overlay
        known_too = other._files.knows(path) or path in other._overlay
        return known and known_too and self._identity(path) == other._identity(path)

    def _follow(self, path: str) -> str | None:
        if path in self.listing.files or path in self._overlay or path in self._files.unsaved:
            return path
        return inside(self.root, path)

    def _as_listed(self, path: str) -> str:
        """Return the spelling that a file has on disk, where the file system ignores case."""
        if path in self.listing.files or not os.path.isfile(self.root / path):
            return path
        alike = (name for name in self.listing.files if name.casefold() == path.casefold())
        return next((name for name in alike if (self.root / name).samefile(self.root / path)), path)


class _Paths(Collection[str]):
    def __init__(
        self, listed: Mapping[str, FileVersion], added: Collection[str], removed: Collection[str]
    ) -> None:
        self._listed, self._added, self._removed = listed, added, removed

    def __contains__(self, path: object) -> bool:
        return path in self._added or (path in self._listed and path not in self._removed)

    def __iter__(self) -> Iterator[str]:
        yield from (path for path in self._listed if path not in self._removed)
        yield from self._added

    def __len__(self) -> int:
        return len(self._listed) + len(self._added) - len(self._removed)
