"""How each change gets there: as a text edit, a file operation, or a write to the disk."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types

from stepstack.core.changes import FileChange
from stepstack.core.text import Decoded, decode, is_binary, printable, with_lf
from stepstack.lsp.delivery.apply_edit import FileOperation, Rewrite
from stepstack.lsp.delivery.rollback import deletion
from stepstack.lsp.documents import Document
from stepstack.lsp.folders import Folder


@dataclass
class Routes:
    rewrites: list[Rewrite] = field(default_factory=list)
    operations: list[FileOperation] = field(default_factory=list)
    leaving: list[str] = field(default_factory=list)
    """Paths that the operations remove."""
    to_disk: list[FileChange] = field(default_factory=list)


def choose_routes(
    changes: Sequence[FileChange], folder: Folder, buffers: dict[str, Document | None]
) -> Routes:
    routes = Routes()
    for change in changes:
        if not buffers[change.path] and _is_for_the_disk(change, folder.root / change.path):
            routes.to_disk.append(change)
    edits = [change for change in changes if change not in routes.to_disk]
    for removal in [change for change in edits if change.after is None]:
        edits.remove(removal)
        routes.leaving.append(removal.path)
        uri = folder.uri_of(removal.path)
        if arrival := _destination(removal, edits, folder.root):
            # Deleted here and unsaved there, a moved file would be nowhere on the disk.
            edits.remove(arrival)
            edits.append(FileChange(removal.path, removal.before, arrival.after))
            routes.operations.append(types.RenameFile(uri, folder.uri_of(arrival.path)))
        else:
            routes.operations.append(deletion(uri))
    # Neovim checks only the first version and Helix stops at the first stale one, so the file
    # that was typed in last goes first.
    edits.sort(key=lambda change: _urgency(buffers[change.path]), reverse=True)
    routes.rewrites = [
        _rewrite(change, folder, buffers[change.path])
        for change in edits
        if change.before != change.after
    ]
    return routes


def _urgency(document: Document | None) -> float:
    return document.changed_at if document else -1


def _rewrite(change: FileChange, folder: Folder, document: Document | None) -> Rewrite:
    path = folder.root / change.path
    before = document.text if document else decode(change.before or b"", change.path).text
    after = decode(change.after or b"", change.path).text
    if "\n" in before and _has_one_line_end(before):
        after = _with_line_ends_of(before, after)  # Helix would mix them.
    version = document.version if document else None
    create = change.before is None and not os.path.lexists(path)
    return Rewrite(path, folder.uri_of(change.path), before, after, version, create)


def _is_for_the_disk(change: FileChange, path: Path) -> bool:
    """An editor would change other bytes when it saves such a file, or never write an empty one."""
    on_disk = path.read_bytes() if path.is_file() else None
    if on_disk != change.before:
        return False  # An earlier delivery is still unsaved.
    sides = [data for data in (change.before, change.after) if data]
    return (change.after == b"" and on_disk is None) or not all(map(_is_plain_text, sides))


def _is_plain_text(data: bytes) -> bool:
    if is_binary(data):
        return False
    decoded = decode(data)
    text = decoded.text
    return decoded.encoding == "utf-8" and printable(text) == text and _has_one_line_end(text)


def _has_one_line_end(text: str) -> bool:
    return Decoded(text).newline != "\r" and _with_line_ends_of(text, text) == text


def _with_line_ends_of(model: str, text: str) -> str:
    return with_lf(text).replace("\n", Decoded(model).newline)


def _destination(removal: FileChange, others: list[FileChange], root: Path) -> FileChange | None:
    """The new file that has most of the removed one's lines."""
    lines = set((removal.before or b"").splitlines())

    def shared(change: FileChange) -> int:
        return len(lines.intersection((change.after or b"").splitlines()))

    created = [each for each in others if each.before is None and not (root / each.path).exists()]
    best = max(created, key=shared, default=None)
    moved = best and shared(best) * 2 > len(lines) and (root / removal.path).is_file()
    return best if moved else None
