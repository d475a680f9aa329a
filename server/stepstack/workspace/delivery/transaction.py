"""Writes changes to the user's disk: all of them or none, even if we are killed.

The delivery is recorded first. Then every new version is written beside its target, and every old
one is given a second name. Only then do renames put the new files in place, so a full disk stops
the delivery before anything has changed, and rolling back needs no space.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError, InvalidReply, StaleDelivery
from stepstack.workspace.delivery import writing
from stepstack.workspace.delivery.delivery_records import PendingDelivery, UndoHints
from stepstack.workspace.delivery.modes import (
    mode_on_disk,
    moved_modes,
    set_executable,
    with_executable,
)
from stepstack.workspace.disk.listing import STAGED_PREFIX
from stepstack.workspace.disk.reading import read_bytes
from stepstack.workspace.paths import parents_of, writable_path

_PENDING = "delivery.json"
_COMPLETED = "delivered.json"
_HINTS = "delivery-traces.json"


def deliver_to_disk(root: Path, changes: Sequence[FileChange], state: Path) -> None:
    """Write all the changes, or raise an error and leave the files as they were."""
    root = root.resolve()
    # Deletions go first, since a new folder may take a deleted file's name.
    ordered = sorted((c for c in changes if not c.is_empty), key=lambda c: c.after is not None)
    if not ordered:
        return
    try:
        with _locked(state):
            _recover(root, state)
            for change in ordered:
                _require_current(root, change)
            _deliver(root, ordered, state)
    except OSError as error:
        raise DeliveryError(
            f"Could not write the changes: {_cause(error)}. The files are as they were. "
            "Free some space or fix the permissions, then deliver again with `stepstack accept`."
        ) from error


def recover(root: Path, state: Path) -> str | None:
    """Clean up after a delivery that was killed, and return a sentence that says what was done."""
    if not (state / _PENDING).exists() and not (state / _COMPLETED).exists():
        return None
    with _locked(state):
        return _recover(root.resolve(), state)


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    from filelock import FileLock

    state.mkdir(parents=True, exist_ok=True)
    with FileLock(state / "delivery.lock"):
        yield


def _require_current(root: Path, change: FileChange) -> None:
    try:
        real = writable_path(root, change.path)
    except InvalidReply as refusal:
        raise DeliveryError(f"Nothing was delivered. {refusal}") from None
    file = root / real
    taken = change.before is None and file.exists() and not file.is_dir()
    if taken or read_bytes(file) != change.before:
        raise StaleDelivery(
            f"{change.path} changed while the work was under way, so nothing was delivered. "
            "Run `stepstack resume` to merge the two."
        )


def _deliver(root: Path, changes: Sequence[FileChange], state: Path) -> None:
    changes = [replace(c, path=writable_path(root, c.path)) for c in changes]
    old_modes = {c.path: m for c in changes if (m := mode_on_disk(root / c.path)) is not None}
    needed = {folder for c in changes if c.after is not None for folder in parents_of(c.path)}
    pending = PendingDelivery(
        tuple(changes), old_modes, sorted(f for f in needed if not (root / f).is_dir())
    )
    hints = UndoHints.load(state / _HINTS)
    modes = hints.deleted_modes | moved_modes(root, changes) | old_modes
    for change in changes:
        earlier, now = hints.deleted_modes.get(change.path, 0), old_modes.get(change.path)
        if change.executable and with_executable(earlier, False) == now:
            modes[change.path] = earlier  # This undoes the clearing of those very bits.
        if now is not None and (change.after is None or change.executable is False):
            hints.deleted_modes[change.path] = now
    empty = [f for f in needed if f not in pending.new_folders and not os.listdir(root / f)]
    hints.own_folders += empty
    hints.save(state / _HINTS)
    pending.save(state / _PENDING)
    try:
        for change in changes:
            _stage(root, pending, change, modes.get(change.path))
        for change in changes:
            _require_current(root, change)
            _put_in_place(root, pending, change)
        for folder in {(root / change.path).parent for change in changes}:
            writing.flush_folder(folder)
        os.replace(state / _PENDING, state / _COMPLETED)
    except BaseException:
        if (state / _PENDING).exists():
            _roll_back(root, pending, state)
        raise
    _clean_up(root, pending, state)


def _temporary_name(root: Path, pending: PendingDelivery, path: str, role: str) -> Path:
    """Return a temporary name in the nearest folder that stays, so that a rename is atomic."""
    lasting = takewhile(lambda folder: folder not in pending.changing_paths, parents_of(path))
    folder = max(lasting, key=len, default="")
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return root / folder / f"{STAGED_PREFIX}{name}.{role}"


def _stage(root: Path, pending: PendingDelivery, change: FileChange, mode: int | None) -> None:
    """Write the new version beside its target, and give the old version a second name."""
    file = root / change.path
    if change.after is not None:
        new = _temporary_name(root, pending, change.path, "new")
        writing.write_new(new, change.after, mode, like=file)
        set_executable(new, change.executable)
    if change.before is not None:
        old = _temporary_name(root, pending, change.path, "old")
        try:
            os.link(file, old)
        except OSError:  # Not every file system has hard links.
            writing.write_new(old, change.before, mode, like=file)


def _put_in_place(root: Path, pending: PendingDelivery, change: FileChange) -> None:
    file = root / change.path
    if change.after is None:
        writing.remove(file)
    else:
        writing.replace(_temporary_name(root, pending, change.path, "new"), file)


def _clean_up(root: Path, pending: PendingDelivery, state: Path) -> None:
    """Remove what a finished delivery left. If that fails, the next command tries again."""
    with suppress(OSError):
        _remove_temporary_files(root, pending)
        own = UndoHints.load(state / _HINTS).own_folders
        for change in pending.changes:
            if change.after is None or len(change.after) == len(change.before or b""):
                writing.drop_bytecode(root / change.path)
            if change.after is None:
                _remove_empty(root, [f for f in parents_of(change.path) if f not in own])
        (state / _COMPLETED).unlink()


def _roll_back(root: Path, pending: PendingDelivery, state: Path) -> list[str]:
    """Restore the files, and return those left alone because someone has edited them since."""
    edited = []
    try:
        for change in reversed(pending.changes):
            current = read_bytes(root / change.path)
            if current == change.after:
                _restore(root, pending, change)
            elif current != change.before:
                edited.append(change.path)
        _remove_temporary_files(root, pending)
        _remove_empty(root, pending.new_folders)
        (state / _PENDING).unlink()
    except OSError as error:
        raise DeliveryError(
            f"A delivery stopped half-way and could not be rolled back: {_cause(error)}. "
            f"Fix that; the next command will restore the files from {state / _PENDING}."
        ) from error
    return edited


def _restore(root: Path, pending: PendingDelivery, change: FileChange) -> None:
    file = root / change.path
    writing.drop_bytecode(file)
    if change.before is None:
        writing.remove(file)
        return
    old = _temporary_name(root, pending, change.path, "old")
    if read_bytes(old) != change.before:
        old.parent.mkdir(parents=True, exist_ok=True)
        writing.write_new(old, change.before, pending.old_modes.get(change.path))
    writing.replace(old, file)


def _recover(root: Path, state: Path) -> str | None:
    if (state / _COMPLETED).exists():
        _clean_up(root, PendingDelivery.load(state / _COMPLETED), state)
        return "An interrupted delivery had written all its files; its leftovers were removed."
    if not (state / _PENDING).exists():
        return None
    edited = _roll_back(root, PendingDelivery.load(state / _PENDING), state)
    exception = f", except for {', '.join(edited)}, edited since" if edited else ""
    return f"An interrupted delivery was rolled back{exception}."


def _remove_temporary_files(root: Path, pending: PendingDelivery) -> None:
    for change in pending.changes:
        for role in ("new", "old"):
            temporary = _temporary_name(root, pending, change.path, role)
            if os.path.lexists(temporary):
                writing.remove(temporary)


def _remove_empty(root: Path, folders: Sequence[str]) -> None:
    for folder in reversed(folders):
        with suppress(OSError):
            # A folder left with only bytecode would still be imported, as a namespace package.
            if os.listdir(root / folder) == ["__pycache__"]:
                (root / folder / "__pycache__").rmdir()
            (root / folder).rmdir()


def _cause(error: OSError) -> str:
    where = error.filename2 or error.filename
    return f"{error.strerror or error}" + (f" ({where})" if where else "")
