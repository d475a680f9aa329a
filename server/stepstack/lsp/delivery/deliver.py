"""Delivers changes to an editor, either all of them or none."""

import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError, StaleDelivery
from stepstack.core.phrases import headline
from stepstack.lsp.delivery.apply_edit import EditResult, apply_edit, is_current
from stepstack.lsp.delivery.edit_support import edit_support
from stepstack.lsp.delivery.methods import DeliveryMethods, choose_methods
from stepstack.lsp.delivery.rollback import roll_back
from stepstack.lsp.editor.client import Editor
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.open_documents import Document, Documents
from stepstack.workspace.delivery import deliver_to_disk, set_executable

_ONE_AT_A_TIME = threading.Lock()
_HOW_TO_FIX = "Accept the run again, or save your files and run `stepstack accept` in a terminal."


def deliver(
    editor: Editor,
    documents: Documents,
    folder: WorkspaceFolder,
    changes: Sequence[FileChange],
    label: str,
) -> None:
    """Apply the changes in the editor.

    On failure, put every file back as the user left it, and raise StaleDelivery or DeliveryError.
    """
    project = folder.project
    with _ONE_AT_A_TIME, ExitStack() as undoing:
        documents.wait_for_keystrokes()
        buffers = {change.path: documents.at(folder.root / change.path) for change in changes}
        tree = project.workspace.snapshot()
        for change in changes:
            if tree.read(change.path) != change.before:
                raise _stale(change.path)
        methods = choose_methods(changes, folder, buffers, edit_support(editor).operations)
        for change in changes:
            if change.before is None:
                _make_folders(folder.root / change.path, undoing)
        if methods.to_disk:
            deliver_to_disk(folder.root, methods.to_disk, project.state_folder)
            back = [change.reversed() for change in methods.to_disk]
            undoing.callback(deliver_to_disk, folder.root, back, project.state_folder)
        _edit(editor, documents, folder, methods, buffers, label, undoing)
        for change in changes:
            _set_mode(folder.root / change.path, change, undoing)
        undoing.pop_all()
        on_disk = {change.path for change in methods.to_disk if change.after is not None}
        in_editor = [change for change in changes if change.path not in on_disk]
        with documents.changed:
            project.workspace.remember(
                change
                for change in in_editor
                if change.after is None or not documents.at(folder.root / change.path)
            )
        project.workspace.await_saving(change.path for change in in_editor)


def _edit(
    editor: Editor,
    documents: Documents,
    folder: WorkspaceFolder,
    methods: DeliveryMethods,
    buffers: dict[str, Document | None],
    label: str,
    undoing: ExitStack,
) -> None:
    # Removing a file cannot be taken back, so it waits for the rest to be confirmed, unless the
    # editor checks every version before it starts.
    handling = editor.capability("workspace.workspace_edit.failure_handling")
    together = handling in ("transactional", "textOnlyTransactional", "undo")
    first, second = (methods.operations, []) if together else ([], methods.operations)
    if methods.rewrites or first:
        sent = apply_edit(editor, documents, methods.rewrites, first, label=label)
        undoing.callback(roll_back, editor, documents, sent.files)
        _require(sent, documents)
    if second:
        rewritten = {rewrite.path for rewrite in methods.rewrites}
        for name in methods.removed:
            path = folder.root / name
            if path not in rewritten and documents.at(path) != buffers[name]:
                raise _stale(name)
        _require(apply_edit(editor, documents, [], second, label=label), documents)
    for name in methods.removed:
        if os.path.lexists(folder.root / name):
            raise DeliveryError(f"The editor did not remove {name}. {_HOW_TO_FIX}")


def _require(sent: EditResult, documents: Documents) -> None:
    """Raise StaleDelivery or DeliveryError unless the whole edit was applied correctly."""
    if sent.right:
        return
    for result in sent.files:
        if result.outcome != "right" and not is_current(result.rewrite, documents):
            raise _stale(result.rewrite.path.name)
    reason = headline(sent.refusal, 200) or "the text stayed the same"
    raise DeliveryError(f"The editor did not apply the change ({reason}). {_HOW_TO_FIX}")


def _stale(name: str) -> StaleDelivery:
    return StaleDelivery(f"{name} changed while the edit was on its way.")


def _set_mode(path: Path, change: FileChange, undoing: ExitStack) -> None:
    """Set the executable bit on disk. LSP has no request for it, and saving a buffer keeps it."""
    try:
        set_executable(path, change.executable)
    except OSError as error:
        raise DeliveryError(f"Cannot change the mode of {path}: {error.strerror}.") from None
    undoing.callback(set_executable, path, change.was_executable)


def _make_folders(path: Path, undoing: ExitStack) -> None:
    """Create a new file's missing folders, which Neovim and Helix would not do."""
    for folder in reversed(path.parents):
        if not folder.is_dir():
            try:
                folder.mkdir()
            except OSError as error:
                raise DeliveryError(f"Cannot make the folder {folder}: {error.strerror}.") from None
            undoing.callback(_remove_if_empty, folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
