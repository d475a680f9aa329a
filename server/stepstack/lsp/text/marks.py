"""Attaches values to lines, and keeps them in place while the user types."""

import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from stepstack.core.diff import hunks, line_after_changes
from stepstack.lsp.editor.open_documents import Document

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Proposal:
    """Work that waits for review."""

    run: str
    request: str
    verified: bool
    """False if it is checked again when it is accepted."""
    files: int


@dataclass(frozen=True)
class ProposedLines:
    """The lines of one file that one hunk of a proposal would touch."""

    proposal: Proposal
    path: str
    hunk: str | None
    """Its id, or None if the file cannot be divided."""


@dataclass(frozen=True)
class Mark(Generic[Subject]):
    first: int
    """Counted from 0."""
    last: int
    subject: Subject


class Marks(Generic[Subject]):
    """Holds marks in groups, each of which is replaced as a whole."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: dict[Hashable, dict[Path, Sequence[Mark[Subject]]]] = {}

    def group(self, key: Hashable) -> list[Mark[Subject]]:
        with self._lock:
            return [mark for marks in self._groups.get(key, {}).values() for mark in marks]

    def replace(self, key: Hashable, marks: Mapping[Path, Sequence[Mark[Subject]]]) -> set[Path]:
        """Replace a group's marks, and return the files that had or now have some."""
        with self._lock:
            earlier = self._groups.pop(key, {})
            if marks:
                self._groups[key] = dict(marks)
        return {*earlier, *marks}

    def at(self, path: Path) -> list[Mark[Subject]]:
        with self._lock:
            return [mark for group in self._groups.values() for mark in group.get(path, ())]

    def follow(self, old: Document, new: Document) -> None:
        """Move a document's marks to where their lines are after an edit."""
        with self._lock:
            groups = [group for group in self._groups.values() if new.path in group]
            changed = hunks(old.lines, new.lines) if groups else []
            for group in groups:
                group[new.path] = [
                    Mark(
                        line_after_changes(mark.first, changed),
                        line_after_changes(mark.last, changed),
                        mark.subject,
                    )
                    for mark in group[new.path]
                ]
