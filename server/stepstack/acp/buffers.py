"""Reads files through the editor. ACP has no list of unsaved buffers, so each file is asked for."""

import threading
from dataclasses import dataclass
from pathlib import Path

from stepstack.acp.editor import Editor, EditorRefused
from stepstack.core.cancel import CancelToken
from stepstack.core.changes import Contents
from stepstack.core.text import Decoded, decode, is_binary, printable, with_lf
from stepstack.workspace.disk.reading import read_bytes
from stepstack.workspace.encodings import declared_encoding
from stepstack.workspace.secrets.file_names import is_secret_file
from stepstack.workspace.unsaved import as_saved

BOM = "\ufeff"


@dataclass(frozen=True)
class Buffer:
    """A file as the editor and the disk have it."""

    text: str | None
    """As the editor gave it. None if it has no usable text, and then the disk counts."""
    disk: bytes | None
    content: bytes | None
    """The bytes that saving would give."""

    @property
    def is_unsaved(self) -> bool:
        return self.content != self.disk


def plain(text: str) -> str:
    """Return the text without what editors may hide: the byte order mark and the line ends."""
    return with_lf(text.removeprefix(BOM))


class Buffers:
    """The workspace's `AskedEditor`."""

    def __init__(self, editor: Editor, root: Path) -> None:
        self.editor = editor
        self.root = root
        self.cancel = CancelToken()
        """That of the turn under way."""
        self._unsaved: set[str] = set()
        self._once_on_disk: dict[str, int] = {}
        """For each file, the hash of the editor's last text if the disk has had that text."""
        self._lock = threading.Lock()

    def unsaved(self, path: str) -> bytes | None:
        buffer = self.read(path, self.cancel)
        return buffer.content if buffer.is_unsaved else None

    def known_unsaved(self) -> Contents:
        with self._lock:
            paths = sorted(self._unsaved)
        return {path: data for path in paths if (data := self.unsaved(path)) is not None}

    def read(self, path: str, cancel: CancelToken) -> Buffer:
        text = self._text(path, cancel)
        disk = read_bytes(self.root / path)
        with self._lock:
            buffer = Buffer(None, disk, disk) if text is None else self._compare(path, text, disk)
            (self._unsaved.add if buffer.is_unsaved else self._unsaved.discard)(path)
        return buffer

    def note_deleted(self, path: str, buffer: Buffer) -> None:
        """Keep a buffer that stays open from bringing its deleted file back."""
        if buffer.text is not None:
            with self._lock:
                self._once_on_disk[path] = hash(buffer.text)

    def decoded(self, path: str, data: bytes) -> Decoded:
        return decode(data, path, declared_encoding(self.root, path))

    def _text(self, path: str, cancel: CancelToken) -> str | None:
        if not self.editor.can_read or is_secret_file(path):
            return None
        if is_binary(read_bytes(self.root / path) or b""):
            return None
        try:
            return printable(self.editor.read(path, cancel))
        except EditorRefused:
            return None

    def _compare(self, path: str, text: str, disk: bytes | None) -> Buffer:
        saved = self.decoded(path, disk or b"")
        if plain(text) == saved.readable:  # Some editors give a missing file as empty.
            self._once_on_disk[path] = hash(text)
            return Buffer(text, disk, disk)
        is_behind = self._once_on_disk.get(path) == hash(text)
        if is_behind or _is_misread(text, saved):
            return Buffer(None, disk, disk)
        self._once_on_disk.pop(path, None)
        whole = text if "\r" in text else text.replace("\n", saved.newline)
        return Buffer(text, disk, as_saved(self.root, path, whole, disk))


def _is_misread(text: str, saved: Decoded) -> bool:
    """Whether the editor took a file for UTF-8 that is not."""
    is_utf8 = saved.encoding == "utf-8" and printable(saved.text) == saved.text
    return not is_utf8 and any(mark in text and mark not in saved.text for mark in "\ufffd\0")
