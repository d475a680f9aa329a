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
from stepstack.lsp.delivery.keystrokes import merged
from stepstack.lsp.delivery.text_edits import edited, text_edits
from stepstack.lsp.documents import Document, Documents, Trails
from stepstack.lsp.editor import Editor, result_of

FileOperation = types.CreateFile | types.RenameFile | types.DeleteFile

_SILENCE_SECONDS = 5
_PAUSE_SECONDS = 1
_MOST_KEYSTROKES = 100


@dataclass(frozen=True)
class Rewrite:
    path: Path
    uri: str
    before: str
    after: str
    version: int | None = None
    """None for a file that is not open."""
    create: bool = False


@dataclass(frozen=True)
class Landing:
    rewrite: Rewrite
    outcome: Literal["right", "misplaced", "skipped"]
    was: str = ""
    became: str = ""
    """The text just before and just after the editor made the edit."""


@dataclass(frozen=True)
class Receipt:
    landings: list[Landing]
    refusal: str
    """Why the editor says that it failed; empty if it says that it did not."""

    @property
    def right(self) -> bool:
        return not self.refusal and all(each.outcome == "right" for each in self.landings)


def send(
    editor: Editor,
    documents: Documents,
    rewrites: Sequence[Rewrite],
    operations: Sequence[FileOperation] = (),
    *,
    label: str | None = None,
    save: bool = False,
) -> Receipt:
    """`operations` follow the text edits. With `save`, VS Code writes the files."""
    edits = [text_edits(each.before, each.after, editor.encoding) for each in rewrites]
    changes: list[types.TextDocumentEdit | FileOperation] = []
    places = []
    for rewrite, own in zip(rewrites, edits, strict=True):
        places.append(len(changes))
        changes += _changes(rewrite, own)
    params = types.ApplyWorkspaceEditParams(
        # Neovim takes `documentChanges` without saying so, and only they carry versions.
        types.WorkspaceEdit(document_changes=[*changes, *operations]),
        label,
        types.WorkspaceEditMetadata(is_refactoring=True) if save else None,
    )
    with documents.recording([rewrite.path for rewrite in rewrites]) as trails:
        if not all(is_current(rewrite, documents) for rewrite in rewrites):
            return Receipt([Landing(each, "skipped") for each in rewrites], "a file changed")
        reply = result_of(editor.request(types.WORKSPACE_APPLY_EDIT, params))
        applied = bool(reply and reply.applied)
        reached = len(changes) if applied else (reply and reply.failed_change) or 0
        _await_echoes(documents, rewrites, trails, _SILENCE_SECONDS if applied else _PAUSE_SECONDS)
    landings = [
        _landing(rewrite, own, trails[rewrite.path], place < reached, editor.encoding)
        for rewrite, own, place in zip(rewrites, edits, places, strict=True)
    ]
    return Receipt(landings, "" if applied else (reply and reply.failure_reason) or "it refused")


def is_current(rewrite: Rewrite, documents: Documents) -> bool:
    document = documents.at(rewrite.path)
    if rewrite.version is None:
        return document is None
    return document is not None and document.version == rewrite.version


def plain(text: str) -> str:
    """Without the kind of line end, which editors choose, and the blank lines at the end.

    Neovim misreports those when a last line is deleted after an empty one.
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


def _await_echoes(
    documents: Documents, rewrites: Sequence[Rewrite], trails: Trails, patience: float
) -> None:
    """Until each buffer has shown the new text, or has shown other text and then paused."""
    started = time.monotonic()
    with documents.changed:
        while missing := [each for each in rewrites if _is_awaited(each, trails[each.path])]:
            heard = [trails[each.path] for each in missing]
            deadline = started + patience
            if all(trail and trail[-1].changed_at for trail in heard):
                last = max(started, *(trail[-1].changed_at for trail in heard))
                deadline = min(deadline, last + _PAUSE_SECONDS)
            if not documents.changed.wait(deadline - time.monotonic()):
                return


def _is_awaited(rewrite: Rewrite, trail: list[Document]) -> bool:
    return not _is_unheard(rewrite, trail) and not _shows(rewrite, trail)


def _is_unheard(rewrite: Rewrite, trail: list[Document]) -> bool:
    """The editor reports nothing about a file that the server is not attached to."""
    return rewrite.version is None and not trail


def _shows(rewrite: Rewrite, trail: list[Document]) -> bool:
    wanted = plain(rewrite.after)
    return wanted == plain(rewrite.before) or any(
        plain(state.text) == wanted for state in reversed(trail)
    )


def _landing(
    rewrite: Rewrite,
    edits: list[types.TextEdit],
    trail: list[Document],
    claimed: bool,
    encoding: str,
) -> Landing:
    right = Landing(rewrite, "right", rewrite.before, rewrite.after)
    if _is_unheard(rewrite, trail):
        return right if claimed else Landing(rewrite, "skipped")
    if _shows(rewrite, trail):
        return right
    # Replays the edit on each text that the user typed, to find the one that it was made on.
    last_seen = {hash(plain(state.text)): number for number, state in enumerate(trail)}
    for number, state in enumerate(trail[:_MOST_KEYSTROKES]):
        became = plain(edited(state.text, edits, encoding))
        if (later := last_seen.get(hash(became), 0)) > number:
            outcome: Literal["right", "misplaced"]
            outcome = "right" if _intended(rewrite, state.text) == became else "misplaced"
            return Landing(rewrite, outcome, state.text, trail[later].text)
    if trail and _intended(rewrite, trail[-1].text) == plain(trail[-1].text):
        return right  # The edit and some typing were reported as one change.
    return Landing(rewrite, "skipped")


def _intended(rewrite: Rewrite, typed: str) -> str | None:
    return merged(plain(rewrite.before), plain(rewrite.after), plain(typed))
