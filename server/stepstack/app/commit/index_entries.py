"""Works out which files a commit holds, and what stays staged after it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from stepstack.app.commit.apply_change import apply_change
from stepstack.app.commit.repository import EXECUTABLE, REGULAR, SUBMODULE, Entry, Repository
from stepstack.core.changes import FileChange
from stepstack.workspace.delivery.modes import mode_on_disk
from stepstack.workspace.paths import parents_of

Files = Mapping[str, Entry]


@dataclass
class CommitSelection:
    """How a run's changes go onto HEAD."""

    entries: dict[str, Entry | None] = field(default_factory=dict)
    """What differs from HEAD. None deletes the file."""
    conflicts: list[str] = field(default_factory=list)
    """Files in which the run changed lines that HEAD does not have."""
    whole: list[str] = field(default_factory=list)
    """Files that were there before the run but not in git, so all of their text is committed."""
    ignored: list[str] = field(default_factory=list)
    nested: list[str] = field(default_factory=list)
    """Files of a submodule, or of another repository inside this one."""


def select(repository: Repository, head: Files, delivered: Sequence[FileChange]) -> CommitSelection:
    """Return HEAD's files with the delivered changes, and with none of the user's own."""
    selection = CommitSelection()
    changes = [replace(each, path=repository.prefix + each.path) for each in delivered]
    selection.nested = [c.path for c in changes if _is_nested(repository, head, c.path)]
    changes = [each for each in changes if each.path not in selection.nested]
    ignored = repository.ignored([each.path for each in changes if each.path not in head])
    deleted = {c.before: c.path for c in changes if c.before and c.after is None and c.path in head}
    trusts_modes = repository.trusts_file_modes()
    for change in changes:
        path, old = change.path, head.get(change.path)
        on_disk = mode_on_disk(repository.top / path)
        if old:
            new = _changed_entry(repository, change, old, exists=on_disk is not None)
            if new is False:
                selection.conflicts.append(path)
            elif new != old:
                selection.entries[path] = new
        elif change.after is None:
            continue
        elif path in ignored:
            selection.ignored.append(path)
        elif change.before and on_disk is None:
            selection.conflicts.append(path)  # The user has since moved or deleted it.
        else:
            origin = deleted.get(change.after)
            usual = head[origin].mode if origin else REGULAR
            if trusts_modes and on_disk is not None:
                usual = EXECUTABLE if on_disk & 0o100 else REGULAR
            blob = repository.store(change.after, path)
            if origin and repository.store(change.after, origin) != head[origin].blob:
                blob = head[origin].blob  # The user's own edits moved with it, and stay theirs.
            selection.entries[path] = Entry(_mode(change, usual), blob)
            if change.before:
                selection.whole.append(path)
    return selection


def update_index(repository: Repository, old: Files, new: Files) -> list[str]:
    """Bring a new commit's changes into the index, and keep what the user has staged.

    Return the files whose staged version changes the same lines. Those are left as they are.
    """
    staged, kept = repository.staged(), []
    entries: dict[str, Entry | None] = {}
    for path in old.keys() | new.keys():
        before, after, current = old.get(path), new.get(path), staged.get(path)
        if before == after or current == after:
            continue
        if current == before:
            entries[path] = after
        elif after and current and (merged := _merged_entry(repository, before, after, current)):
            entries[path] = merged
        else:
            kept.append(path)
    repository.stage(entries)
    return sorted(kept)


def _changed_entry(
    repository: Repository, change: FileChange, old: Entry, *, exists: bool
) -> Entry | Literal[False] | None:
    """Return HEAD's entry with the change made: None for a deletion, False for a conflict."""
    before = repository.store(change.before or b"", change.path)
    if change.after is None:
        return None if before == old.blob or not exists else False
    if old.mode not in (REGULAR, EXECUTABLE):
        return False
    mode, after = _mode(change, old.mode), repository.store(change.after, change.path)
    if old.blob in (before, after):
        return Entry(mode, after)
    committed = repository.read(old.blob)
    versions = [repository.read(before), repository.read(after)]
    if b"\r\n" in committed and versions[1] == change.after.replace(b"\r\n", b"\n"):
        # `git add` does not convert a file that was committed with CRLF, but `hash-object` does.
        versions = [change.before or b"", change.after]
    content = apply_change(versions[0], versions[1], committed)
    return content is not None and Entry(mode, repository.store(content))


def _merged_entry(
    repository: Repository, before: Entry | None, after: Entry, staged: Entry
) -> Entry | None:
    if {after.mode, staged.mode, (before or after).mode} - {REGULAR, EXECUTABLE}:
        return None
    base = repository.read(before.blob) if before else b""
    content = apply_change(base, repository.read(after.blob), repository.read(staged.blob))
    mode = after.mode if before and before.mode == staged.mode else staged.mode
    return None if content is None else Entry(mode, repository.store(content))


def _mode(change: FileChange, usual: str) -> str:
    return usual if change.executable is None else EXECUTABLE if change.executable else REGULAR


def _is_nested(repository: Repository, head: Files, path: str) -> bool:
    return any(
        (folder in head and head[folder].mode == SUBMODULE)
        or os.path.lexists(repository.top / folder / ".git")
        for folder in parents_of(path)
        if folder
    )
