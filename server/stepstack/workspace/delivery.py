"""Writes changes to the user's disk: all of them or none, even if we are killed.

The intent is recorded first. Then every new version is written beside its target, and every old one
is given a second name. Only then do renames put the new files in place, so a full disk stops the
delivery before anything has changed, and rolling back needs no space.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError, InvalidReply, StaleDelivery
from stepstack.workspace import files
from stepstack.workspace.delivery_record import Intent, Traces
from stepstack.workspace.modes import mode_on_disk, moved_modes
from stepstack.workspace.paths import parents_of, writable_path
from stepstack.workspace.reading import read_bytes

_INTENT = "delivery.json"
_COMPLETED = "delivered.json"
_TRACES = "delivery-traces.json"


def deliver_to_disk(root: Path, changes: Sequence[FileChange], state: Path) -> None:
    root = root.resolve()
    # Deletions go first, since a new folder may take a deleted file's name.
    ordered = sorted((c for c in changes if c.before != c.after), key=lambda c: c.after is not None)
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
            "Free some space or mend the permissions, then deliver again with `stepstack accept`."
        ) from error


def recover(root: Path, state: Path) -> str | None:
    """Clears up after a delivery that was killed, and says what it did."""
    if not (state / _INTENT).exists() and not (state / _COMPLETED).exists():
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
    changes = [FileChange(writable_path(root, c.path), c.before, c.after) for c in changes]
    old_modes = {c.path: m for c in changes if (m := mode_on_disk(root / c.path)) is not None}
    needed = {folder for c in changes if c.after is not None for folder in parents_of(c.path)}
    intent = Intent(tuple(changes), old_modes, sorted(f for f in needed if not (root / f).is_dir()))
    traces = Traces.load(state / _TRACES)
    modes = traces.deleted_modes | moved_modes(root, changes) | old_modes
    traces.deleted_modes |= {c.path: old_modes[c.path] for c in changes if c.after is None}
    empty = [f for f in needed if f not in intent.new_folders and not os.listdir(root / f)]
    traces.own_folders += empty
    traces.save(state / _TRACES)
    intent.save(state / _INTENT)
    try:
        for change in changes:
            _stage(root, intent, change, modes.get(change.path))
        for change in changes:
            _require_current(root, change)
            _switch(root, intent, change)
        for folder in {(root / change.path).parent for change in changes}:
            files.flush_folder(folder)
        os.replace(state / _INTENT, state / _COMPLETED)
    except BaseException:
        if (state / _INTENT).exists():
            _roll_back(root, intent, state)
        raise
    _tidy(root, intent, state)


def _spare(root: Path, intent: Intent, path: str, role: str) -> Path:
    """A temporary name in the nearest folder that stays, so that a rename is atomic."""
    lasting = takewhile(lambda folder: folder not in intent.paths_in_flux, parents_of(path))
    folder = max(lasting, key=len, default="")
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return root / folder / f".stepstack-{name}.{role}"


def _stage(root: Path, intent: Intent, change: FileChange, mode: int | None) -> None:
    file = root / change.path
    if change.after is not None:
        files.write_new(_spare(root, intent, change.path, "new"), change.after, mode, like=file)
    if change.before is not None:
        old = _spare(root, intent, change.path, "old")
        try:
            os.link(file, old)
        except OSError:  # Not every file system has hard links.
            files.write_new(old, change.before, mode, like=file)


def _switch(root: Path, intent: Intent, change: FileChange) -> None:
    file = root / change.path
    if change.after is None:
        files.remove(file)
    else:
        files.replace(_spare(root, intent, change.path, "new"), file)


def _tidy(root: Path, intent: Intent, state: Path) -> None:
    """The delivery stands. If clearing up fails, the next command tries again."""
    with suppress(OSError):
        _remove_spares(root, intent)
        own = Traces.load(state / _TRACES).own_folders
        for change in intent.changes:
            if change.after is None or len(change.after) == len(change.before or b""):
                files.drop_bytecode(root / change.path)
            if change.after is None:
                _remove_empty(root, [f for f in parents_of(change.path) if f not in own])
        (state / _COMPLETED).unlink()


def _roll_back(root: Path, intent: Intent, state: Path) -> list[str]:
    """Returns the paths that were left alone because someone has edited them since."""
    edited = []
    try:
        for change in reversed(intent.changes):
            current = read_bytes(root / change.path)
            if current == change.after:
                _restore(root, intent, change)
            elif current != change.before:
                edited.append(change.path)
        _remove_spares(root, intent)
        _remove_empty(root, intent.new_folders)
        (state / _INTENT).unlink()
    except OSError as error:
        raise DeliveryError(
            f"A delivery stopped half-way and could not be rolled back: {_cause(error)}. "
            f"Mend that; the next command will restore the files from {state / _INTENT}."
        ) from error
    return edited


def _restore(root: Path, intent: Intent, change: FileChange) -> None:
    file = root / change.path
    files.drop_bytecode(file)
    if change.before is None:
        files.remove(file)
        return
    old = _spare(root, intent, change.path, "old")
    if read_bytes(old) != change.before:
        old.parent.mkdir(parents=True, exist_ok=True)
        files.write_new(old, change.before, intent.old_modes.get(change.path))
    files.replace(old, file)


def _recover(root: Path, state: Path) -> str | None:
    if (state / _COMPLETED).exists():
        _tidy(root, Intent.load(state / _COMPLETED), state)
        return "An interrupted delivery had written all its files; its leftovers were removed."
    if not (state / _INTENT).exists():
        return None
    edited = _roll_back(root, Intent.load(state / _INTENT), state)
    exception = f", except for {', '.join(edited)}, edited since" if edited else ""
    return f"An interrupted delivery was rolled back{exception}."


def _remove_spares(root: Path, intent: Intent) -> None:
    for change in intent.changes:
        for role in ("new", "old"):
            spare = _spare(root, intent, change.path, role)
            if os.path.lexists(spare):
                files.remove(spare)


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
