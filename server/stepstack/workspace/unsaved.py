"""What the editor holds and the disk does not: open buffers, and edits we delivered to it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from stepstack.core.changes import FileChange
from stepstack.core.errors import InvalidReply
from stepstack.core.text import decode, printable, readable, with_lf
from stepstack.workspace.disk.reading import read_bytes, signature_of
from stepstack.workspace.encodings import declared_encoding
from stepstack.workspace.paths import inside


@dataclass(frozen=True)
class _Delivered:
    content: bytes | None
    disk: bytes | None

    def is_still_unsaved(self, disk: bytes | None) -> bool:
        # Editors create a new file empty, and fill it only on saving.
        return disk == self.disk or (self.disk is None and disk == b"" and self.content is not None)


class UnsavedFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._buffers: dict[str, str] = {}
        self._saved_as: dict[str, int | None] = {}
        self._delivered: dict[str, _Delivered] = {}
        self._awaited: dict[str, int | None] = {}
        """The signature that each file had on disk when its buffer got a delivery."""

    def set_buffer(self, path: str, text: str | None, saved_as: int | None = None) -> None:
        self._delivered.pop(path, None)
        self._saved_as[path] = saved_as
        if text is None:
            self._buffers.pop(path, None)
        else:
            self._buffers[path] = text

    def remember(self, changes: Iterable[FileChange]) -> None:
        for change in changes:
            disk = read_bytes(self._root / change.path)
            text = self._buffers.get(change.path)
            behind = text is None or as_saved(self._root, change.path, text, disk) == (
                change.before or b""
            )
            if behind or change.after is None:
                self._buffers.pop(change.path, None)
                self._delivered[change.path] = _Delivered(change.after, disk)

    def contents(self) -> dict[str, bytes | None]:
        """Return the bytes of each file that the editor holds, or None for one that it deleted."""
        contents: dict[str, bytes | None] = {}
        for path, delivered in list(self._delivered.items()):
            if delivered.is_still_unsaved(read_bytes(self._root / path)):
                contents[path] = delivered.content
            else:
                del self._delivered[path]
        for path, text in self._buffers.items():
            is_outdated = self._saved_as[path] not in (None, signature_of(self._root / path))
            if not is_outdated and (real := inside(self._root, path)):
                contents[real] = as_saved(self._root, real, text, read_bytes(self._root / real))
        return contents

    def await_saving(self, paths: Iterable[str]) -> None:
        self._awaited.update({path: signature_of(self._root / path) for path in paths})

    def not_saved(self, paths: Iterable[str]) -> list[str]:
        """Return those of the paths whose delivered text the editor has not written yet."""
        root, awaited = self._root, self._awaited
        waiting = [p for p in paths if p in awaited and awaited[p] == signature_of(root / p)]
        held = self.contents() if waiting else {}
        return [path for path in waiting if held.get(path) not in (None, read_bytes(root / path))]


def signature_if_saved(file: Path, text: str) -> int | None:
    """Return the file's signature if it holds this text, which makes a buffer an unmodified one."""
    found = signature_of(file)
    return found if found is not None and _fingerprint(text) == _on_disk(file, found) else None


@lru_cache(maxsize=256)
def _on_disk(file: Path, _signature: int) -> int:
    """Return the fingerprint of a file, which is read once and not at each keystroke."""
    return _fingerprint(readable(read_bytes(file) or b"", file.name))


def _fingerprint(text: str) -> int:
    # Editors hide the BOM, choose the line ends, and may report a final one that the file lacks.
    return hash(with_lf(text).removeprefix("\ufeff").removesuffix("\n"))


def as_saved(root: Path, path: str, text: str, disk: bytes | None) -> bytes:
    """Return the bytes that saving would give. Editors hide the BOM and the encoding."""
    declared = declared_encoding(root, path)
    decoded = decode(disk or b"", path, declared)
    if disk is not None and printable(decoded.text) == text:
        return disk
    with suppress(InvalidReply):
        data = decoded.encode(text.removeprefix("\ufeff") if decoded.bom else text)
        # The guess for these bytes may be another, and then they would not read as the buffer.
        if not decoded.guessed or decode(data, path, declared).text == text:
            return data
    return printable(text).encode()
