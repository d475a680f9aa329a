"""Sends one workspace edit, then works out from the buffers what became of it.

The editor's own answer is not enough. Neovim says `applied` for an edit that it skipped as stale,
and checks only the first file's version, and no version 0: it then edits the wrong place.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lsprotocol import types

from stepstack.core.text import with_lf
from stepstack.lsp.delivery.edit_support import edit_support
from stepstack.lsp.delivery.merge_typing import merge_typing
from stepstack.lsp.delivery.text_edits import edited, text_edits
from stepstack.lsp.editor.client import Editor, result_of
from stepstack.lsp.editor.open_documents import Document, Documents, VersionHistory

FileOperation = types.CreateFile | types.RenameFile | types.DeleteFile

_SILENCE_SECONDS = 5
_PAUSE_SECONDS = 1
_MOST_KEYSTROKES = 100


@dataclass(frozen=True)
class Rewrite:
    """The old and the new text of one file."""

    path: Path
    uri: str
    before: str
    after: str
    version: int | None = None
    """None for a file that is not open."""
    create: bool = False


@dataclass(frozen=True)
class FileResult:
    """What the editor did with one file's edit."""

    rewrite: Rewrite
    outcome: Literal["right", "misplaced", "skipped"]
    was: str = ""
    became: str = ""
    """The text just before and just after the editor made the edit."""


@dataclass(frozen=True)
class EditResult:
    """What the editor did with a whole workspace edit."""

    files: list[FileResult]
    refusal: str
    """Why the editor says that it failed; empty if it says that it did not."""

    @property
    def right(self) -> bool:
        return not self.refusal and all(each.outcome == "right" for each in self.files)


def apply_edit(
    editor: Editor,
    documents: Documents,
    rewrites: Sequence[Rewrite],
    operations: Sequence[FileOperation] = (),
    *,
    label: str | None = None,
    save: bool = False,
) -> EditResult:
    """Send one workspace edit and return what became of it.

    `operations` follow the text edits. With `save`, VS Code writes the files.
    """
    edits = [text_edits(each.before, each.after, editor.encoding) for each in rewrites]
    changes: list[types.TextDocumentEdit | FileOperation] = []
    places = []
    for rewrite, own in zip(rewrites, edits, strict=True):
        places.append(len(changes))
        changes += _changes(rewrite, own)
    support = edit_support(editor)
    by_uri = {rewrite.uri: own for rewrite, own in zip(rewrites, edits, strict=True)}
    params = types.ApplyWorkspaceEditParams(
        types.WorkspaceEdit(
            changes=by_uri if support.plain else None,
            document_changes=[*changes, *operations] if support.versioned else None,
        ),
        label,
        types.WorkspaceEditMetadata(is_refactoring=True) if save else None,
    )
    with documents.recording([rewrite.path for rewrite in rewrites]) as histories:
        if not all(is_current(rewrite, documents) for rewrite in rewrites):
            return EditResult([FileResult(each, "skipped") for each in rewrites], "a file changed")
        reply = result_of(editor.request(types.WORKSPACE_APPLY_EDIT, params))
        applied = bool(reply and reply.applied)
        reached = len(changes) if applied else (reply and reply.failed_change) or 0
        _wait_for_changes(
            documents, rewrites, histories, _SILENCE_SECONDS if applied else _PAUSE_SECONDS
        )
    files = [
        _file_result(rewrite, own, histories[rewrite.path], place < reached, editor.encoding)
        for rewrite, own, place in zip(rewrites, edits, places, strict=True)
    ]
    return EditResult(files, "" if applied else (reply and reply.failure_reason) or "it refused")


def is_current(rewrite: Rewrite, documents: Documents) -> bool:
    document = documents.at(rewrite.path)
    if rewrite.version is None:
        return document is None
    return document is not None and document.version == rewrite.version


def normalised(text: str) -> str:
    """Return the text with LF line ends and no blank lines at the end, for comparison.

    Editors choose the line ends, and Neovim misreports final blank lines when a last line is
    deleted after an empty one.
    """
    return with_lf(text).rstrip("\n")


def _changes(
    rewrite: Rewrite, edits: list[types.TextEdit]
) -> list[types.TextDocumentEdit | FileOperation]:
    document = types.OptionalVersionedTextDocumentIdentifier(rewrite.uri, rewrite.version)
    edit = types.TextDocumentEdit(document, edits)
    if not rewrite.create:
        return [edit]
    # Without this option, Neovim and Helix empty a file that has appeared meanwhile.
    options = types.CreateFileOptions(ignore_if_exists=True)
    return [types.CreateFile(rewrite.uri, options=options), edit]


def _wait_for_changes(
    documents: Documents, rewrites: Sequence[Rewrite], histories: VersionHistory, timeout: float
) -> None:
    """Wait until each buffer has shown the new text, or has shown other text and paused."""
    started = time.monotonic()
    with documents.changed:
        while missing := [each for each in rewrites if _is_awaited(each, histories[each.path])]:
            heard = [histories[each.path] for each in missing]
            deadline = started + timeout
            if all(history and history[-1].changed_at for history in heard):
                last = max(started, *(history[-1].changed_at for history in heard))
                deadline = min(deadline, last + _PAUSE_SECONDS)
            if not documents.changed.wait(deadline - time.monotonic()):
                return


def _is_awaited(rewrite: Rewrite, history: list[Document]) -> bool:
    return not _is_unattached(rewrite, history) and not _shows(rewrite, history)


def _is_unattached(rewrite: Rewrite, history: list[Document]) -> bool:
    """Return whether the server is not attached to the file, and so hears nothing of it."""
    return rewrite.version is None and not history


def _shows(rewrite: Rewrite, history: list[Document]) -> bool:
    wanted = normalised(rewrite.after)
    return wanted == normalised(rewrite.before) or any(
        normalised(state.text) == wanted for state in reversed(history)
    )


def _file_result(
    rewrite: Rewrite,
    edits: list[types.TextEdit],
    history: list[Document],
    claimed: bool,
    encoding: str,
) -> FileResult:
    """Work out from a file's reported versions whether, and where, its edit was applied."""
    right = FileResult(rewrite, "right", rewrite.before, rewrite.after)
    if _is_unattached(rewrite, history):
        return right if claimed else FileResult(rewrite, "skipped")
    if _shows(rewrite, history):
        return right
    # Replays the edit on each text that the user typed, to find the one that it was made on.
    last_seen = {hash(normalised(state.text)): number for number, state in enumerate(history)}
    for number, state in enumerate(history[:_MOST_KEYSTROKES]):
        became = normalised(edited(state.text, edits, encoding))
        if (later := last_seen.get(hash(became), 0)) > number:
            outcome: Literal["right", "misplaced"]
            outcome = "right" if _intended(rewrite, state.text) == became else "misplaced"
            return FileResult(rewrite, outcome, state.text, history[later].text)
    if history and _intended(rewrite, history[-1].text) == normalised(history[-1].text):
        return right  # The edit and some typing were reported as one change.
    return FileResult(rewrite, "skipped")


def _intended(rewrite: Rewrite, typed: str) -> str | None:
    return merge_typing(normalised(rewrite.before), normalised(rewrite.after), normalised(typed))
