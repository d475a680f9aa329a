"""Chooses how each change is delivered: as a text edit, a file operation or a write to the disk."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsprotocol import types

from stepstack.core.changes import FileChange
from stepstack.core.moves import moves_in
from stepstack.core.text import (
    decode_versions,
    has_one_line_end,
    is_binary,
    is_plain_text,
    readable,
    with_lf,
    with_line_ends_of,
)
from stepstack.lsp.delivery.apply_edit import FileOperation, Rewrite
from stepstack.lsp.delivery.rollback import deletion
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.open_documents import Document
from stepstack.workspace.disk.reading import read_bytes
from stepstack.workspace.encodings import declared_encoding


@dataclass
class DeliveryMethods:
    rewrites: list[Rewrite] = field(default_factory=list)
    operations: list[FileOperation] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """Paths that the operations remove."""
    to_disk: list[FileChange] = field(default_factory=list)


def choose_methods(
    changes: Sequence[FileChange],
    folder: WorkspaceFolder,
    buffers: dict[str, Document | None],
    operations: Collection[str],
) -> DeliveryMethods:
    """Choose the methods. A file operation that is not among `operations` is made on the disk."""
    methods, root = DeliveryMethods(), folder.root
    # Deleted here and unsaved there, a moved file would be nowhere on the disk.
    moves = {
        old: new
        for old, new in moves_in(changes).items()
        if (root / old).is_file() and not (root / new).exists()
    }
    edits: dict[str, FileChange] = {}
    for change in changes:
        path, document = root / change.path, buffers[change.path]
        needed = _operations_for(change, path, moved=change.path in moves.values())
        if needed <= {*operations} and not _is_for_the_disk(change, path, document):
            edits[change.path] = change
        else:
            gone = change.after is None  # Its unsaved text stays in the editor.
            methods.to_disk.append(replace(change, before=read_bytes(path)) if gone else change)
    for removal in [change for change in edits.values() if change.after is None]:
        del edits[removal.path]
        methods.removed.append(removal.path)
        uri = folder.uri_of(removal.path)
        if arrival := edits.pop(moves.get(removal.path, ""), None):
            edits[removal.path] = FileChange(removal.path, removal.before, arrival.after)
            methods.operations.append(types.RenameFile(uri, folder.uri_of(arrival.path)))
        else:
            methods.operations.append(deletion(uri))
    # Neovim checks only the first version and Helix stops at the first stale one, so the file
    # that was typed in last goes first.
    ordered = sorted(edits.values(), key=lambda each: _last_typed(buffers[each.path]), reverse=True)
    methods.rewrites = [
        _rewrite(change, folder, buffers[change.path])
        for change in ordered
        if change.before != change.after
    ]
    return methods


def _operations_for(change: FileChange, path: Path, *, moved: bool) -> set[str]:
    """Return the file operations that it takes to make the change, and to take it back."""
    if change.after is None:
        return {"delete"}
    if change.before is None and not os.path.lexists(path):
        return {"create", "delete", "rename"} if moved else {"create", "delete"}
    return set()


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


def _is_for_the_disk(change: FileChange, path: Path, document: Document | None) -> bool:
    """Return whether the file must be written directly.

    An editor changes other bytes when it saves a file that is not plain UTF-8 text, and never
    writes a new empty one.
    """
    on_disk = read_bytes(path)
    if on_disk != change.before:
        return False  # An earlier delivery is still unsaved.
    if document and not (is_binary(change.before or b"") or is_binary(change.after or b"")):
        # A buffer that is behind the disk may hold the new text already, and so get no edit.
        after = None if change.after is None else readable(change.after, change.path)
        return change.after != change.before and after == with_lf(document.text)
    if change.before == change.after:
        return True  # Only the mode changes.
    sides = [data for data in (change.before, change.after) if data]
    return (change.after == b"" and on_disk is None) or not all(map(is_plain_text, sides))
