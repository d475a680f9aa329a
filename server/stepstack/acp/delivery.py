"""Delivers changes through the editor, either all of them or none.

ACP can only replace a file's text. So texts go to the editor first, one by one, and everything
else then goes to the disk in one transaction. If a part fails, the texts are put back.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from stepstack.acp.buffers import BOM, Buffer, Buffers, plain
from stepstack.acp.editor import EditorRefused
from stepstack.core.cancel import CancelToken
from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError, StaleDelivery, StepstackError
from stepstack.core.phrases import listed
from stepstack.core.text import is_binary, is_plain_text
from stepstack.workspace.delivery import deliver_to_disk
from stepstack.workspace.disk.reading import read_bytes


@dataclass
class _Write:
    change: FileChange
    old: Buffer
    sent: str
    result: Buffer | None = None
    """The file as it was read back, once the editor has confirmed the write."""


def deliver(buffers: Buffers, changes: Sequence[FileChange], state: Path) -> list[str]:
    """Apply the changes, and return notes for the user. Raises StaleDelivery or DeliveryError."""
    found = {change.path: _current(buffers, change) for change in changes}
    may_be_moves = any(change.after is None for change in changes)
    texts = [c for c in changes if _is_for_the_editor(buffers, c, found[c.path], may_be_moves)]
    others = [change for change in changes if change not in texts]
    writes: list[_Write] = []
    try:
        for change in texts:
            _write(buffers, change, writes)
        found = {change.path: _current(buffers, change) for change in others}
        direct = [replace(change, before=found[change.path].disk) for change in others]
        deliver_to_disk(buffers.root, [*direct, *map(_left_for_the_disk, writes)], state)
    except StepstackError as error:
        if kept := [w.change.path for w in reversed(writes) if not _put_back(buffers, w, state)]:
            raise DeliveryError(
                f"{error} The change could not be taken out of {listed(kept)} again. Use the "
                "editor's undo there, or accept the change again to get the rest of it."
            ) from None
        raise
    for change in others:
        if change.after is None:
            buffers.note_deleted(change.path, found[change.path])
    return _notes(writes)


def _current(buffers: Buffers, change: FileChange) -> Buffer:
    """Read the file again, and require it to be what the change was made from."""
    buffer = buffers.read(change.path, buffers.cancel)
    # The buffer of a deleted file may have stayed open, with the text that an undo brings back.
    is_left_open = change.before is None and buffer.disk is None and buffer.content == change.after
    if buffer.content != change.before and not is_left_open:
        raise StaleDelivery(f"{change.path} changed while the edit was on its way.")
    return buffer


def _is_for_the_editor(
    buffers: Buffers, change: FileChange, buffer: Buffer, may_be_moves: bool
) -> bool:
    editor, after = buffers.editor, change.after
    if after is None:
        return False
    if buffer.is_unsaved:
        if not editor.can_write or is_binary(after):
            raise DeliveryError(
                f"{change.path} has unsaved text, which this editor does not let Stepstack "
                "replace. Save it, and accept the change again."
            )
        return True
    # Without reading, a write could replace unsaved text. Other bytes may not survive a save.
    if not (editor.can_read and editor.can_write and after and is_plain_text(after)):
        return False
    if change.before is None:
        # An editor would not give a new file its folder or its mode.
        has_mode = may_be_moves or change.executable or after.startswith(b"#!/")
        return not has_mode and (buffers.root / change.path).parent.is_dir()
    return buffer.text is not None and change.before != after and is_plain_text(change.before)


def _write(buffers: Buffers, change: FileChange, writes: list[_Write]) -> None:
    old, new = _current(buffers, change), buffers.decoded(change.path, change.after or b"")
    # The text goes back in the form in which it came, since an editor restores what it hid.
    hides_line_ends = "\n" in (old.text or "") and "\r" not in (old.text or "")
    shows_bom = bool(new.bom) and (old.text or "").startswith(BOM)
    write = _Write(change, old, BOM * shows_bom + (new.readable if hides_line_ends else new.text))
    writes.append(write)
    try:
        buffers.editor.write(change.path, write.sent)
    except EditorRefused as refusal:
        raise _not_written(change.path, str(refusal)) from None
    write.result = buffers.read(change.path, CancelToken())
    if write.result.content == old.content != change.after:
        raise _not_written(change.path, "the text stayed the same")


def _not_written(path: str, reason: str) -> DeliveryError:
    return DeliveryError(
        f"The editor did not write {path} ({reason}). Let it write the file and accept the change "
        "again, or save your files and run `stepstack accept` in a terminal."
    )


def _left_for_the_disk(write: _Write) -> FileChange:
    """Return what the editor left undone: a new file's bytes, the line ends, or the mode."""
    change, result = write.change, write.result
    assert result is not None
    is_saved_as_sent = result.disk == write.sent.encode(errors="replace") != write.old.disk
    is_unsaved_new = write.old.disk is None and not result.disk
    # Bytes that we could not put in the file's encoding are the editor's to encode.
    is_ours = (is_saved_as_sent and is_plain_text(write.old.disk or b"")) or is_unsaved_new
    return replace(change, before=result.disk, after=change.after if is_ours else result.disk)


def _put_back(buffers: Buffers, write: _Write, state: Path) -> bool:
    """Undo a write, unless the user has typed in the file since. Return whether it is undone."""
    old, result, is_in_editor = write.old, write.result, False
    with suppress(StepstackError):  # Without the editor, the disk can still be put right.
        now = buffers.read(write.change.path, CancelToken())
        if now.text is not None and now.content != old.content:
            if not (now.text == result.text if result else _is_part(now.text, write.sent)):
                return False
            is_in_editor = now.is_unsaved
            buffers.editor.write(write.change.path, old.text or "")
            is_in_editor = False
    return _restore_disk(buffers, write, state) and not is_in_editor


def _restore_disk(buffers: Buffers, write: _Write, state: Path) -> bool:
    """Give the file its old bytes, if the editor has saved one of our texts over them."""
    path, old = write.change.path, write.old
    disk = read_bytes(buffers.root / path)
    if disk in (old.disk, old.content):
        return True
    text = buffers.decoded(path, disk or b"").text
    if not (_is_part(text, write.sent) or _is_part(text, old.text or "")):
        return False
    try:
        deliver_to_disk(buffers.root, [FileChange(path, disk, old.content)], state)
    except StepstackError:
        return False
    return True


def _is_part(text: str, sent: str) -> bool:
    """Whether this is the text that was sent, or the start of it that a failed write left."""
    return plain(sent).startswith(plain(text))


def _notes(writes: Sequence[_Write]) -> list[str]:
    altered, unsaved = [], []
    for write in writes:
        result = write.result
        if result and result.text is not None and plain(result.text) != plain(write.sent):
            altered.append(write.change.path)
        if result and result.is_unsaved and write.old.disk is not None:
            unsaved.append(write.change.path)
    notes = {
        "Changed again in the editor after the checks, perhaps by a formatter": altered,
        "Not saved yet": unsaved,
    }
    return [f"{what}: {listed(paths)}." for what, paths in notes.items() if paths]
