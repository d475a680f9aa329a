"""A delivery to an editor: all or nothing."""

import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError, StaleDelivery
from stepstack.core.phrases import headline
from stepstack.lsp.delivery.apply_edit import Receipt, is_current, send
from stepstack.lsp.delivery.rollback import take_back
from stepstack.lsp.delivery.routes import Routes, choose_routes
from stepstack.lsp.documents import Document, Documents
from stepstack.lsp.editor import Editor
from stepstack.lsp.folders import Folder
from stepstack.workspace.delivery import deliver_to_disk

_ONE_AT_A_TIME = threading.Lock()
_CURE = "Accept the run again, or save your files and run `stepstack accept` in a terminal."


def deliver(
    editor: Editor, documents: Documents, folder: Folder, changes: Sequence[FileChange], label: str
) -> None:
    """Raises StaleDelivery or DeliveryError, with every file as the user left it."""
    project = folder.project
    with _ONE_AT_A_TIME, ExitStack() as undoing:
        documents.settle()
        buffers = {change.path: documents.at(folder.root / change.path) for change in changes}
        tree = project.workspace.snapshot()
        for change in changes:
            if tree.read(change.path) != change.before:
                raise _stale(change.path)
        routes = choose_routes(changes, folder, buffers)
        for change in changes:
            if change.before is None:
                _make_folders(folder.root / change.path, undoing)
        if routes.to_disk:
            deliver_to_disk(folder.root, routes.to_disk, project.state_folder)
            back = [change.reversed() for change in routes.to_disk]
            undoing.callback(deliver_to_disk, folder.root, back, project.state_folder)
        _edit(editor, documents, folder, routes, buffers, label, undoing)
        undoing.pop_all()
        with documents.changed:
            project.workspace.remember(
                change
                for change in changes
                if change not in routes.to_disk
                and (change.after is None or not documents.at(folder.root / change.path))
            )


def _edit(
    editor: Editor,
    documents: Documents,
    folder: Folder,
    routes: Routes,
    buffers: dict[str, Document | None],
    label: str,
    undoing: ExitStack,
) -> None:
    # Removing a file cannot be taken back, so it waits for the rest to be confirmed, unless the
    # editor checks every version before it starts.
    handling = editor.capability("workspace.workspace_edit.failure_handling")
    together = handling in ("transactional", "textOnlyTransactional", "undo")
    first, second = (routes.operations, []) if together else ([], routes.operations)
    if routes.rewrites or first:
        receipt = send(editor, documents, routes.rewrites, first, label=label)
        undoing.callback(take_back, editor, documents, receipt.landings)
        _require(receipt, documents)
    if second:
        rewritten = {rewrite.path for rewrite in routes.rewrites}
        for name in routes.leaving:
            path = folder.root / name
            if path not in rewritten and documents.at(path) != buffers[name]:
                raise _stale(name)
        _require(send(editor, documents, [], second, label=label), documents)
    for name in routes.leaving:
        if os.path.lexists(folder.root / name):
            raise DeliveryError(f"The editor did not remove {name}. {_CURE}")


def _require(receipt: Receipt, documents: Documents) -> None:
    if receipt.right:
        return
    for landing in receipt.landings:
        if landing.outcome != "right" and not is_current(landing.rewrite, documents):
            raise _stale(landing.rewrite.path.name)
    reason = headline(receipt.refusal, 200) or "the text stayed the same"
    raise DeliveryError(f"The editor did not apply the change ({reason}). {_CURE}")


def _stale(name: str) -> StaleDelivery:
    return StaleDelivery(f"{name} changed while the edit was on its way.")


def _make_folders(path: Path, undoing: ExitStack) -> None:
    """Neovim could not save into a missing folder, nor Helix move a file there."""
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
