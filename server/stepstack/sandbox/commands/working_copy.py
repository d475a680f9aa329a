"""The copy in which a model's commands run. Within a run it behaves like a real checkout.

Ignored files, links, empty folders and git's state last from one command to the next. The checks
run in another copy, so nothing of that can make them pass.
"""

import os
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.sandbox.commands.change_finder import ChangeFinder
from stepstack.sandbox.commands.ignored import IgnoredInCopy
from stepstack.sandbox.commands.written_files import (
    CommandChanges,
    drop_reason,
    is_withheld,
    sort_changes,
)
from stepstack.sandbox.copy_folders import CopyPaths, keep_newest, remove_path
from stepstack.sandbox.sync import clean_folders
from stepstack.sandbox.sync.file_writer import FileWriter
from stepstack.sandbox.sync.layout import (
    OUTSIDE_VENV,
    CopyLayout,
    plan_layout,
    without_hidden_files,
)
from stepstack.sandbox.sync.manifest import Manifest
from stepstack.sandbox.sync.private_git import create_working_git
from stepstack.sandbox.sync.update import sync
from stepstack.workspace.delivery.writing import drop_bytecode
from stepstack.workspace.disk.reading import is_link, read_bytes
from stepstack.workspace.paths import parents_of
from stepstack.workspace.snapshot import Snapshot

KEPT_RUNS = 8


@dataclass
class _State:
    """What this process knows of the copy, so that it need not look at every file again."""

    owner: bytes
    tree: Snapshot
    layout: CopyLayout
    manifest: Manifest
    finder: ChangeFinder
    ignored: IgnoredInCopy
    leftovers: set[str] = field(default_factory=set)
    """What commands made that is not part of the work."""
    rules_changed: bool = False
    is_exact: bool = True
    """False from the start of a command until its changes are known."""


class WorkingCopy:
    """Its methods may only be called while the copy's lock is held."""

    def __init__(self, paths: CopyPaths) -> None:
        self.paths = paths
        self._state: _State | None = None

    def run_folder(self, run: str) -> Path:
        """Return the folder for what lasts as long as one run: its /tmp and its git state."""
        return self.paths.folder / "runs" / (run or "none")

    def prepare(
        self, tree: Snapshot, run: str, python: str | None, cancel: CancelToken
    ) -> CopyLayout:
        """Make the copy hold `tree`. What another run left is removed; "" is always another."""
        state, self._state = self._state, None
        owner = read_bytes(self._owner_file) or b""
        last_run = owner.decode(errors="replace").partition(" ")[0]
        is_known = state and state.is_exact and state.owner == owner and run == last_run != ""
        if state and is_known and state.tree.base is tree.base and state.tree.layer == tree.layer:
            edited = tree.differing(state.tree)
            state.rules_changed |= any(map(_is_rule_file, edited))
            self._write(state, tree, edited)
        else:
            state = self._rebuild(tree, run, last_run, python, cancel)
        with suppress(OSError):
            (self.paths.copy / ".git/index.lock").unlink()  # Left by a git that was killed.
        state.is_exact, self._state = False, state
        return state.layout

    def collect(self, *, keep: bool) -> CommandChanges:
        """Return what changed since `prepare`. Unless `keep` is set, undo it in the copy.

        Raises TooManyChanges, and the next `prepare` then undoes them all.
        """
        state = self._state
        assert state
        tree, leftovers = state.tree, set(state.leftovers)
        state.ignored.forget()
        found = sort_changes(tree, self.paths.copy, self._touched(state), state.ignored)
        if not keep:
            for path in found.dropped.keys() - leftovers - state.manifest.files.keys():
                remove_path(self.paths.copy / path)
                state.finder.record(path.rstrip("/"))
            self._write(
                state, tree, [*found.contents, *(p for p in found.dropped if p in tree.paths)]
            )
        else:
            state.tree = tree.with_changes(found.contents, found.executables)
            state.leftovers = leftovers.difference(found.contents) | found.dropped.keys()
            for path in found.contents:
                self._note_time(state, path)
        # A file of the work that the copy now lacks, or an environment that is gone, must return.
        state.is_exact = leftovers.issuperset(found.vanished) and not any(
            why in ("secret", "name") or path in tree.paths for path, why in found.dropped.items()
        )
        return found

    def distrust(self) -> None:
        """Make the next `prepare` look at every file."""
        self._state = None

    @property
    def _owner_file(self) -> Path:
        return self.paths.manifest.with_suffix(".owner")

    def _touched(self, state: _State) -> Iterable[str]:
        def enters(folder: str) -> bool:
            return not state.ignored.covers(folder)

        seen = set()
        for path in state.finder.changes(enters):
            state.rules_changed |= _is_rule_file(path)
            seen.add(path)
            yield path
        if state.rules_changed:  # What an earlier command left may be ignored no longer.
            state.rules_changed = False
            freed = [p for p in state.leftovers - seen if not p.endswith("/") and enters(p)]
            yield from chain(state.finder.changes(enters, everywhere=True), freed)

    def _rebuild(
        self, tree: Snapshot, run: str, last_run: str, python: str | None, cancel: CancelToken
    ) -> _State:
        paths, same_run = self.paths, run == last_run != ""
        layout = without_hidden_files(plan_layout(tree, paths, python), tree)
        git = {path: layout.extras.pop(path) for path in list(layout.extras) if _is_git(path)}
        layout.folders = {folder for folder in layout.folders if not _is_git(folder)}
        self._owner_file.unlink(missing_ok=True)
        self._put_git_aside(last_run)
        if not run:
            remove_path(self.run_folder(run))
        (self.run_folder(run) / "tmp").mkdir(parents=True, exist_ok=True)
        os.utime(self.run_folder(run))
        keep_newest(self.run_folder(run).parent, KEPT_RUNS)
        tracker = clean_folders.CleanFolderTracker(paths.copy, watch=False)
        manifest = sync(tree, layout, paths, tracker, cancel, keep_strays=same_run)
        if self._saved_git(run).is_dir():
            remove_path(paths.copy / ".git")
            os.rename(self._saved_git(run), paths.copy / ".git")
        elif git:
            create_working_git(tree, paths, git, manifest.files.keys(), cancel)
        is_large = len(manifest.files) >= clean_folders.MIN_FILES_TO_WATCH
        finder = ChangeFinder(paths.copy, watch=is_large)
        owner = f"{run} {uuid.uuid4()}".encode()
        state = _State(
            owner, tree, layout, manifest, finder, IgnoredInCopy(tree.listing, paths.copy)
        )
        self._remove_unknown_work(state)
        self._owner_file.write_bytes(owner)
        return state

    def _remove_unknown_work(self, state: _State) -> None:
        """Take the first look at the copy, and remove what a killed or undone command wrote."""
        tree = state.tree
        ours = {f"{parent}/" for path in tree.overlay for parent in parents_of(path)}
        provided = state.layout.folders | tree.listing.ignored | {OUTSIDE_VENV}
        found = state.finder.changes(
            lambda folder: folder in ours or not state.ignored.covers(folder)
        )
        for path in [path for path in found if path not in state.manifest.files]:
            if not drop_reason(tree, self.paths.copy, path, state.ignored):
                self._remove(state, path)
            elif path.rstrip("/") not in provided:
                state.leftovers.add(path)

    def _saved_git(self, run: str) -> Path:
        return self.run_folder(run) / f"git-{self.paths.copy.parent.name}"

    def _put_git_aside(self, run: str) -> None:
        git = self.paths.copy / ".git"
        if run and git.is_dir() and not is_link(git) and self.run_folder(run).is_dir():
            remove_path(self._saved_git(run))
            os.rename(git, self._saved_git(run))
        remove_path(git)

    def _write(self, state: _State, tree: Snapshot, edited: Collection[str]) -> None:
        """Make these paths of the copy as they are in `tree`."""
        state.tree = tree
        writer = FileWriter(tree, state.layout, self.paths, state.manifest) if edited else None
        for path in sorted(edited, key=lambda path: path in tree.paths):
            if path not in tree.paths or is_withheld(tree, path):
                self._remove(state, path)
            elif writer:
                for parent in (self.paths.copy / name for name in parents_of(path)):
                    if is_link(parent) or not parent.is_dir():
                        remove_path(parent)  # A write must never go through a command's link.
                        parent.mkdir()
                writer.write(path)
                state.finder.record(path)

    def _remove(self, state: _State, path: str) -> None:
        """Remove a file, and the folders that this leaves empty."""
        file = self.paths.copy / path
        state.manifest.files.pop(path, None)
        if os.path.realpath(file.parent) != str(file.parent):
            return
        remove_path(file)
        drop_bytecode(file)
        with suppress(OSError):
            for parent in reversed(parents_of(path)):
                with suppress(OSError):
                    os.rmdir(self.paths.copy / parent / "__pycache__")
                os.rmdir(self.paths.copy / parent)
        state.finder.record(path)

    def _note_time(self, state: _State, path: str) -> None:
        """Record when a command wrote a file, so that our next version gets a later time."""
        drop_bytecode(self.paths.copy / path)
        with suppress(OSError):
            state.manifest.files[path] = ("", 0, os.lstat(self.paths.copy / path).st_mtime_ns)


def _is_git(path: str) -> bool:
    return path.startswith(".git/")


def _is_rule_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"
