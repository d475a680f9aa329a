"""Runs one command that a model chose, with its installs, and reports what it did."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Settings
from stepstack.sandbox.commands.shell import parse_command
from stepstack.sandbox.commands.working_copy import WorkingCopy
from stepstack.sandbox.commands.written_files import CommandChanges, TooManyChanges
from stepstack.sandbox.copy import Access, Copy
from stepstack.sandbox.copy_folders import remove_path
from stepstack.sandbox.packages.install import Install, copy_part
from stepstack.sandbox.packages.installers import OFFLINE, ecosystems_of, installer_variables
from stepstack.sandbox.packages.layer import Layer
from stepstack.sandbox.packages.python_packages import python_of
from stepstack.sandbox.process import Result
from stepstack.sandbox.sync.layout import CopyLayout
from stepstack.workspace.disk.reading import signature
from stepstack.workspace.snapshot import Snapshot

# These tools download only what a command adds, but the checks need everything, and are offline.
_FETCH = {"cargo": ("Cargo.toml", "cargo fetch"), "go": ("go.mod", "go mod download")}


@dataclass(frozen=True)
class Command:
    text: str
    run: str
    """The run's id. The commands of one run share /tmp, ignored files and git's state."""
    timeout: float
    keep: bool = True
    """What it writes is to become part of the work."""
    network: bool = False
    """It may use the network and install packages. The caller has the user's consent."""
    offline: bool = False
    """Package managers are told to stay offline, even where nothing closes the network."""
    on_output: Callable[[bytes], None] | None = None

    def run_in(self, copy: Copy, env: Mapping[str, str], cancel: CancelToken) -> Result:
        # Python holds its output back until it ends, unless that goes to a terminal.
        env = {"PYTHONUNBUFFERED": "1", **env}
        return copy.run(
            self.text, timeout=self.timeout, cancel=cancel, env=env, on_output=self.on_output
        )


@dataclass(frozen=True)
class CommandOutcome:
    result: Result
    layer: str
    """The installed packages from now on."""
    changes: CommandChanges = field(default_factory=CommandChanges)
    taken_back: str = ""
    """Why everything that the command did was undone, if it was."""
    committed: bool = False
    frozen_installs: tuple[str, ...] = ()
    """Installs of the project itself that were removed, since they were not editable."""


@dataclass
class CommandRunner:
    """Its methods may only be called while the copy's lock is held."""

    working: WorkingCopy
    settings: Settings
    confined: bool

    def check_out(self, tree: Snapshot, run: str, python: str | None, cancel: CancelToken) -> Copy:
        """Make the copy hold `tree`, and return it."""
        return self._copy(tree, run, python, self.working.prepare(tree, run, python, cancel))

    def run(
        self, tree: Snapshot, command: Command, python: str | None, cancel: CancelToken
    ) -> CommandOutcome:
        """Run the command on `tree`. The copy is left as the outcome describes."""
        working = self.working
        layout = working.prepare(tree, command.run, python, cancel)
        install = Install(working.paths, tree, python) if command.network else None
        last_commit = self._last_commit()
        with self._git_restored(command):
            if install:
                result = self._install(tree, command, python, layout, install, cancel)
            else:
                copy = self._copy(tree, command.run, python, layout)
                result = command.run_in(copy, OFFLINE if command.offline else {}, cancel)
            committed = self._last_commit() not in (last_commit, None)
        try:
            changes = working.collect(keep=command.keep)
        except TooManyChanges as flood:
            working.prepare(tree, command.run, python, cancel)
            return CommandOutcome(result, tree.layer, taken_back=str(flood), committed=committed)
        if not install:
            return CommandOutcome(result, tree.layer, changes, committed=committed)
        working.distrust()
        # An install that was cut off may have left half a package.
        layer = (
            tree.layer
            if result.timed_out
            else install.finish(tree.with_changes(changes.contents), cancel)
        )
        return CommandOutcome(result, layer, changes, "", committed, tuple(install.removed))

    def _copy(self, tree: Snapshot, run: str, python: str | None, layout: CopyLayout) -> Copy:
        paths, folder = self.working.paths, self.working.run_folder(run)
        layer = Layer.load(paths.packages, tree.layer)
        access = Access(
            layer if self.confined else _own_copy(layer, folder), temporary=folder / "tmp"
        )
        return Copy(paths, layout, self.settings, python, tree.listing.whole, self.confined, access)

    def _install(
        self,
        tree: Snapshot,
        command: Command,
        python: str | None,
        layout: CopyLayout,
        install: Install,
        cancel: CancelToken,
    ) -> Result:
        parsed, paths = parse_command(command.text), self.working.paths
        install.begin(ecosystems_of(parsed, tree.paths), cancel)
        env = installer_variables(paths.caches, paths.root)
        if part := install.drafts.get("python"):
            # These also catch a pip that is called by its path, and an activated environment.
            env["PIP_PYTHON"] = str(python_of(part))
            if any(call[:2] == ("uv", "pip") for call in parsed.programs()):
                env["UV_PYTHON"] = str(python_of(part))
        if part := install.drafts.get("go"):
            env["GOBIN"] = str(part / "bin")
        if "node" in install.drafts:
            layout = replace(
                layout, mounts=[m for m in layout.mounts if m.target.name != "node_modules"]
            )
        copy = self._copy(tree.with_layer(""), command.run, python, layout)
        drafts = list(install.drafts.values())
        copy = replace(
            copy, access=replace(copy.access, layer=install.layer, writable=drafts, network=True)
        )
        result = command.run_in(copy, env, cancel)
        for ecosystem, (name, fetch) in _FETCH.items():
            if ecosystem in install.drafts and not result.timed_out:
                known = {name, *(path for path in tree.paths if path.endswith("/" + name))}
                for folder in sorted(
                    p.removesuffix(name) for p in known if (copy.path / p).is_file()
                ):
                    copy.run(fetch, timeout=command.timeout, cancel=cancel, env=env, cwd=folder)
        return result

    @contextmanager
    def _git_restored(self, command: Command) -> Iterator[None]:
        """Undo what a command whose writes are discarded does to the copy's repository."""
        git = self.working.paths.copy / ".git"
        if command.keep or not git.is_dir() or not parse_command(command.text).git_commands():
            yield
            return
        saved = self.working.run_folder(command.run) / "git-before"
        remove_path(saved)
        shutil.copytree(git, saved, symlinks=True)
        try:
            yield
        finally:
            remove_path(git)
            os.rename(saved, git)

    def _last_commit(self) -> int | None:
        """Return a number that changes with each `git commit`, also one made by a script."""
        with suppress(OSError):
            return signature(os.stat(self.working.paths.copy / ".git/COMMIT_EDITMSG"))
        return None


def _own_copy(layer: Layer, folder: Path) -> Layer:
    """Return a copy of the layer for unconfined commands, which could otherwise change it."""
    parts = dict(layer.parts)
    for ecosystem, part in layer.parts.items():
        if ecosystem == "node":
            continue  # The layout already copies `node_modules`.
        parts[ecosystem], done = folder / part.name, folder / f"{part.name}.copied"
        if not done.exists():
            for older in folder.glob(f"{ecosystem}-*"):
                remove_path(older)
            copy_part(ecosystem, part, parts[ecosystem])
            done.touch()
    return Layer(parts)
