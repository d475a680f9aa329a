"""What the editor holds and the disk does not: open buffers, and edits we delivered to it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stepstack.core.changes import FileChange
from stepstack.core.errors import InvalidReply
from stepstack.core.text import decode, printable
from stepstack.workspace.disk.reading import read_bytes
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
        self._delivered: dict[str, _Delivered] = {}

    def set_buffer(self, path: str, text: str | None) -> None:
        self._delivered.pop(path, None)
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
            if real := inside(self._root, path):
                contents[real] = as_saved(self._root, real, text, read_bytes(self._root / real))
        return contents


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
