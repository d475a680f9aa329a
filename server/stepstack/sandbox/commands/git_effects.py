"""Finds the user's uncommitted changes that a git command took out of the work."""

from contextlib import suppress
from pathlib import Path

from stepstack.core.changes import Contents
from stepstack.sandbox.commands.shell import ParsedCommand
from stepstack.workspace.disk.git import git_folders
from stepstack.workspace.snapshot import Snapshot

_DISCARDING = {"stash", "checkout", "restore", "reset", "clean", "switch"}


def applies_stash(command: ParsedCommand) -> bool:
    calls = (set(call) for call in command.programs() if call[0] == "git")
    return any("stash" in words and words & {"pop", "apply"} for words in calls)


def discarded_paths(command: ParsedCommand, base: Snapshot, contents: Contents) -> list[str]:
    """Return the files that git removed or reset, and whose version in `base` it never stored."""
    if not command.git_commands() & _DISCARDING or applies_stash(command):
        return []
    edited = [path for path, data in contents.items() if base.read(path) not in (None, data)]
    versions = [data for path in edited for data in (base.read(path), contents[path]) if data]
    stored = _stored_in_git(base.root, versions) if edited else set()
    return [
        path
        for path in sorted(edited)
        if base.read(path) not in stored and (contents[path] is None or contents[path] in stored)
    ]


def _stored_in_git(root: Path, versions: list[bytes]) -> set[bytes]:
    from dulwich.object_store import DiskObjectStore
    from dulwich.objects import Blob

    stored = {b""}
    store = DiskObjectStore(git_folders(root)[1] / "objects")
    with suppress(OSError, ValueError, AssertionError):  # What cannot be looked up counts as lost.
        for data in versions:
            spellings = {data, data.replace(b"\r\n", b"\n")}  # Git may convert the line ends.
            if any(Blob.from_string(each).id in store for each in spellings):
                stored.add(data)
    store.close()
    return stored
