"""Keeps the text of the files that are open in the editor."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.core.text import decode
from stepstack.lsp.text.positions import Lines, lines_of
from stepstack.lsp.uris import real_path

_HELD_BACK_SECONDS = 0.2
"""Neovim holds keystrokes back for 150 ms after it has reported one."""


@dataclass(frozen=True)
class Document:
    uri: str
    path: Path
    language: str
    version: int
    lines: Lines
    changed_at: float = field(default=0, compare=False)
    saved_as: int | None = field(default=None, compare=False)
    """The signature of the file that held this same text. None if the buffer is modified."""

    @property
    def text(self) -> str:
        return "".join(self.lines)


VersionHistory = dict[Path, list[Document]]
"""Every state of some files, oldest first."""


class Documents:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        """Held while a change is taken in, and notified afterwards."""
        self._open: dict[str, Document] = {}  # The one touched last comes last.
        self._recordings: dict[int, VersionHistory] = {}

    def get(self, uri: str) -> Document | None:
        if uri in self._open:
            return self._open.get(uri)
        path = real_path(uri)
        return self.at(path) if path else None

    def at(self, path: Path) -> Document | None:
        return next((document for document in self.recent() if document.path == path), None)

    def recent(self) -> list[Document]:
        """Return the open documents, with the one that was touched last first."""
        with self.changed:
            return list(reversed(self._open.values()))

    def lines(self, path: Path) -> Lines | None:
        """Return a file's lines from its buffer, or else the disk. None if there is no file."""
        if document := self.at(path):
            return document.lines
        try:
            return lines_of(decode(path.read_bytes()).text)
        except OSError:
            return None

    def put(self, document: Document) -> None:
        with self.changed:
            self._open.pop(document.uri, None)
            self._open[document.uri] = document
            for histories in self._recordings.values():
                if document.path in histories:
                    histories[document.path].append(document)
            self.changed.notify_all()

    def remove(self, document: Document) -> None:
        with self.changed:
            del self._open[document.uri]
            self.changed.notify_all()

    def wait_for_keystrokes(self) -> None:
        """Wait for keystrokes that the editor may not have reported yet."""
        last = max((document.changed_at for document in self.recent()), default=0)
        time.sleep(max(0, last + _HELD_BACK_SECONDS - time.monotonic()))

    @contextmanager
    def recording(self, paths: Collection[Path]) -> Iterator[VersionHistory]:
        """Collect every version of these files that the editor reports meanwhile."""
        histories: VersionHistory = {path: [] for path in paths}
        with self.changed:
            self._recordings[id(histories)] = histories
        try:
            yield histories
        finally:
            with self.changed:
                del self._recordings[id(histories)]
