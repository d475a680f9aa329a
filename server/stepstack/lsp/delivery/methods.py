"""Chooses how each change is delivered: as a text edit, a file operation or a write to the disk."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types

from stepstack.core.changes import FileChange
from stepstack.core.text import (
    decode_versions,
    has_one_line_end,
    is_binary,
    is_plain_text,
    with_line_ends_of,
)
from stepstack.lsp.delivery.apply_edit import FileOperation, Rewrite
from stepstack.lsp.delivery.rollback import deletion
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.open_documents import Document
from stepstack.workspace.encodings import declared_encoding


@dataclass
class DeliveryMethods:
    rewrites: list[Rewrite] = field(default_factory=list)
    operations: list[FileOperation] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """Paths that the operations remove."""
    to_disk: list[FileChange] = field(default_factory=list)


def choose_methods(
    changes: Sequence[FileChange], folder: WorkspaceFolder, buffers: dict[str, Document | None]
) -> DeliveryMethods:
    methods = DeliveryMethods()
    edits: list[FileChange] = []
    for change in changes:
        binary = is_binary(change.before or b"") or is_binary(change.after or b"")
        in_buffer = buffers[change.path] and not binary
        direct = not in_buffer and _is_for_the_disk(change, folder.root / change.path)
        (methods.to_disk if direct else edits).append(change)
    for removal in [change for change in edits if change.after is None]:
        edits.remove(removal)
        methods.removed.append(removal.path)
        uri = folder.uri_of(removal.path)
        if arrival := _destination(removal, edits, folder.root):
            # Deleted here and unsaved there, a moved file would be nowhere on the disk.
            edits.remove(arrival)
            edits.append(FileChange(removal.path, removal.before, arrival.after))
            methods.operations.append(types.RenameFile(uri, folder.uri_of(arrival.path)))
        else:
            methods.operations.append(deletion(uri))
    # Neovim checks only the first version and Helix stops at the first stale one, so the file
    # that was typed in last goes first.
    edits.sort(key=lambda change: _last_typed(buffers[change.path]), reverse=True)
    methods.rewrites = [
        _rewrite(change, folder, buffers[change.path])
        for change in edits
        if change.before != change.after
    ]
    return methods


def _last_typed(document: Document | None) -> float:
    return document.changed_at if document else -1


def _rewrite(change: FileChange, folder: WorkspaceFolder, document: Document | None) -> Rewrite:
    path = folder.root / change.path
    sides = change.before or b"", change.after or b""
    old, new = decode_versions(sides, change.path, declared_encoding(folder.root, change.path))
    before, after = document.text if document else old.text, new.text
    if "\n" in before and has_one_line_end(before):
        after = with_line_ends_of(before, after)  # Helix would mix them.
    version = document.version if document else None
    create = change.before is None and not os.path.lexists(path)
    return Rewrite(path, folder.uri_of(change.path), before, after, version, create)


def _is_for_the_disk(change: FileChange, path: Path) -> bool:
    """Return whether the file must be written directly.

    An editor changes other bytes when it saves a file that is not plain UTF-8 text, and never
    writes a new empty one.
    """
    on_disk = path.read_bytes() if path.is_file() else None
    if on_disk != change.before:
        return False  # An earlier delivery is still unsaved.
    if change.before == change.after:
        return True  # Only the mode changes.
    sides = [data for data in (change.before, change.after) if data]
    return (change.after == b"" and on_disk is None) or not all(map(is_plain_text, sides))


def _destination(removal: FileChange, others: list[FileChange], root: Path) -> FileChange | None:
    """Return the new file that has most of the removed file's lines, if there is one."""
    lines = set((removal.before or b"").splitlines())

    def shared(change: FileChange) -> int:
        return len(lines.intersection((change.after or b"").splitlines()))

    created = [each for each in others if each.before is None and not (root / each.path).exists()]
    best = max(created, key=shared, default=None)
    moved = best and shared(best) * 2 > len(lines) and (root / removal.path).is_file()
    return best if moved else None
