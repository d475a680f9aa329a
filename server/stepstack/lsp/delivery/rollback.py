"""Rolls back an edit that the editor applied only in part."""

from collections.abc import Sequence
from dataclasses import replace

from lsprotocol import types

from stepstack.core.errors import DeliveryError
from stepstack.core.text import Decoded, with_lf
from stepstack.lsp.delivery.apply_edit import FileResult, Rewrite, apply_edit, normalised
from stepstack.lsp.delivery.merge_typing import merge_typing
from stepstack.lsp.editor.client import Editor
from stepstack.lsp.editor.open_documents import Documents

_ATTEMPTS = 5
_CLOSING_SECONDS = 1


def roll_back(editor: Editor, documents: Documents, files: Sequence[FileResult]) -> None:
    """Undo the applied edits, and keep what the user typed before and after them."""
    made = [result for result in files if result.outcome != "skipped"]
    documents.wait_for_keystrokes()
    unwanted = [each.rewrite for each in made if _is_untouched_new_file(each.rewrite, documents)]
    for result in made:
        if result.rewrite not in unwanted:
            _restore(editor, documents, result)
    if unwanted:
        apply_edit(editor, documents, [], [deletion(rewrite.uri) for rewrite in unwanted])
        _await_closing(documents, [rewrite.uri for rewrite in unwanted])


def deletion(uri: str) -> types.DeleteFile:
    # A file that was never saved may be missing from the disk.
    return types.DeleteFile(uri, options=types.DeleteFileOptions(ignore_if_not_exists=True))


def _await_closing(documents: Documents, uris: Sequence[str]) -> None:
    """Wait for deleted files' buffers to close, since until then snapshots still hold them."""
    with documents.changed:
        documents.changed.wait_for(lambda: not any(map(documents.get, uris)), _CLOSING_SECONDS)


def _is_untouched_new_file(rewrite: Rewrite, documents: Documents) -> bool:
    """Return whether we created the file and the user has neither edited nor saved it."""
    document = documents.at(rewrite.path)
    untouched = document is None or normalised(document.text) == normalised(rewrite.after)
    return (
        rewrite.create and untouched and not (rewrite.path.exists() and rewrite.path.stat().st_size)
    )


def _restore(editor: Editor, documents: Documents, result: FileResult) -> None:
    """Undo one file's edit.

    Files go one at a time, since Neovim checks only the first version in an edit.
    """
    rewrite, wrong, right = result.rewrite, result.became, result.was
    for _ in range(_ATTEMPTS):
        document = documents.at(rewrite.path)
        current = document.text if document else wrong
        if (target := _corrected(wrong, right, current)) is None:
            break
        version = document.version if document else None
        undoing = replace(rewrite, before=current, after=target, version=version, create=False)
        [result] = apply_edit(editor, documents, [undoing]).files
        if result.outcome == "right":
            return
        if result.outcome == "misplaced":
            if (target := _corrected(wrong, right, result.was)) is None:
                break
            wrong, right = result.became, target
        documents.wait_for_keystrokes()
    raise DeliveryError(
        f"The editor applied only part of the change, and {rewrite.path.name} could not be put "
        "back. Undo the last edit there, then accept the run again."
    )


def _corrected(wrong: str, right: str, current: str) -> str | None:
    text = merge_typing(with_lf(wrong), with_lf(right), with_lf(current))
    return text and text.replace("\n", Decoded(current).newline)
