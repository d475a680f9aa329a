"""Takes back the parts of an edit that landed when the whole did not."""

from collections.abc import Sequence
from dataclasses import replace

from lsprotocol import types

from stepstack.core.errors import DeliveryError
from stepstack.core.text import Decoded, with_lf
from stepstack.lsp.delivery.apply_edit import Landing, Rewrite, plain, send
from stepstack.lsp.delivery.keystrokes import merged
from stepstack.lsp.documents import Documents
from stepstack.lsp.editor import Editor

_ATTEMPTS = 5
_CLOSING_SECONDS = 1


def take_back(editor: Editor, documents: Documents, landings: Sequence[Landing]) -> None:
    """What the user typed before and after the edit stays."""
    made = [landing for landing in landings if landing.outcome != "skipped"]
    documents.settle()
    unwanted = [each.rewrite for each in made if _is_ours_alone(each.rewrite, documents)]
    for landing in made:
        if landing.rewrite not in unwanted:
            _restore(editor, documents, landing)
    if unwanted:
        send(editor, documents, [], [deletion(rewrite.uri) for rewrite in unwanted])
        _await_closing(documents, [rewrite.uri for rewrite in unwanted])


def deletion(uri: str) -> types.DeleteFile:
    # A file that was never saved may be missing from the disk.
    return types.DeleteFile(uri, options=types.DeleteFileOptions(ignore_if_not_exists=True))


def _await_closing(documents: Documents, uris: Sequence[str]) -> None:
    """Until its buffer closes, a deleted file is still in every snapshot."""
    with documents.changed:
        documents.changed.wait_for(lambda: not any(map(documents.get, uris)), _CLOSING_SECONDS)


def _is_ours_alone(rewrite: Rewrite, documents: Documents) -> bool:
    document = documents.at(rewrite.path)
    untouched = document is None or plain(document.text) == plain(rewrite.after)
    return (
        rewrite.create and untouched and not (rewrite.path.exists() and rewrite.path.stat().st_size)
    )


def _restore(editor: Editor, documents: Documents, landing: Landing) -> None:
    """One file at a time, since Neovim checks only the first version in an edit."""
    rewrite, wrong, right = landing.rewrite, landing.became, landing.was
    for _ in range(_ATTEMPTS):
        document = documents.at(rewrite.path)
        current = document.text if document else wrong
        if (target := _corrected(wrong, right, current)) is None:
            break
        version = document.version if document else None
        undoing = replace(rewrite, before=current, after=target, version=version, create=False)
        [result] = send(editor, documents, [undoing]).landings
        if result.outcome == "right":
            return
        if result.outcome == "misplaced":
            if (target := _corrected(wrong, right, result.was)) is None:
                break
            wrong, right = result.became, target
        documents.settle()
    raise DeliveryError(
        f"The editor applied only part of the change, and {rewrite.path.name} could not be put "
        "back. Undo the last edit there, then accept the run again."
    )


def _corrected(wrong: str, right: str, current: str) -> str | None:
    text = merged(with_lf(wrong), with_lf(right), with_lf(current))
    return text and text.replace("\n", Decoded(current).newline)
