"""A project's private copies: for the checks, the model's commands and language servers."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.core.findings import SetupNote
from stepstack.core.settings import Settings
from stepstack.sandbox.commands.runner import Command, CommandOutcome, CommandRunner
from stepstack.sandbox.commands.working_copy import WorkingCopy
from stepstack.sandbox.confinement import bubblewrap, seatbelt
from stepstack.sandbox.copy import Access, Copy
from stepstack.sandbox.copy_folders import CopyPaths
from stepstack.sandbox.interpreter import find_python
from stepstack.sandbox.packages.layer import Layer
from stepstack.sandbox.sync.clean_folders import CleanFolderTracker
from stepstack.sandbox.sync.layout import plan_layout
from stepstack.sandbox.sync.update import sync
from stepstack.workspace.paths import project_key
from stepstack.workspace.snapshot import Snapshot

PLATFORM: str = sys.platform
CopyName = Literal["sandbox", "proof", "servers"]


class Sandbox:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root.resolve()
        self._settings = settings
        self._has_tidied = False
        self._trackers: dict[Path, CleanFolderTracker] = {}

    @cached_property
    def confined(self) -> bool:
        """Check whether commands can be confined on this machine."""
        return self._why_unconfined() is None

    def describe(self) -> list[SetupNote]:
        """Return what `doctor` says about the sandbox."""
        if self.confined:
            network = "open" if self._settings.sandbox_network else "closed"
            program = "bubblewrap" if PLATFORM == "linux" else "sandbox-exec"
            return [SetupNote("sandbox", "ok", f"{program}, with the network {network}")]
        if not self._settings.sandbox:
            fix = "Turn the `sandbox` setting on."
        elif PLATFORM == "linux":
            fix = bubblewrap.how_to_fix()
        elif PLATFORM == "darwin":
            fix = "Start Stepstack outside any other sandbox, since macOS cannot nest them."
        else:
            fix = "For a sandbox, run Stepstack on Linux, which on Windows can be WSL 2."
        fix += " Until then, checks run in a plain copy and the model's own commands need approval."
        return [SetupNote("sandbox", "warning", f"unconfined: {self._why_unconfined()}", fix)]

    @contextmanager
    def checkout(
        self,
        tree: Snapshot,
        cancel: CancelToken,
        *,
        for_model: bool = False,
        name: CopyName = "sandbox",
    ) -> Iterator[Copy]:
        """Make a copy hold exactly `tree`, and lock it for this caller. It is not re-entrant.

        `for_model` gives the copy for a model's commands, which lacks what a model may not see.
        Otherwise `name` chooses the copy: the checks' own, the one in which a proof runs beside
        them, or one that no test changes under a running language server.
        """
        paths, python = self._paths("commands" if for_model else name), self._python()
        with ExitStack() as stack:
            with _disk_errors(paths):
                stack.enter_context(self._locked(paths, cancel))
                if for_model:
                    copy = self._commands.check_out(tree, "", python, cancel)
                else:
                    copy = self._synced(tree, paths, python, cancel)
            yield copy

    def run_command(self, tree: Snapshot, command: Command, cancel: CancelToken) -> CommandOutcome:
        """Run a command that a model chose, and return its output and what it changed.

        It has a copy of its own, so it never waits for the checks.
        """
        paths = self._paths("commands")
        with _disk_errors(paths), self._locked(paths, cancel):
            return self._commands.run(tree, command, self._python(), cancel)

    def layer_of(self, tree: Snapshot) -> Layer:
        """Return the packages that were installed for this tree."""
        return Layer.load(self._paths("commands").packages, tree.layer)

    def _synced(
        self,
        tree: Snapshot,
        paths: CopyPaths,
        python: str | None,
        cancel: CancelToken,
    ) -> Copy:
        layout = plan_layout(tree, paths, python)
        if paths.copy not in self._trackers:
            self._trackers[paths.copy] = CleanFolderTracker(paths.copy)
        sync(tree, layout, paths, self._trackers[paths.copy], cancel)
        access, whole = Access(self.layer_of(tree)), tree.listing.whole
        return Copy(paths, layout, self._settings, python, whole, self.confined, access)

    @cached_property
    def _commands(self) -> CommandRunner:
        return CommandRunner(WorkingCopy(self._paths("commands")), self._settings, self.confined)

    @contextmanager
    def _locked(self, paths: CopyPaths, cancel: CancelToken) -> Iterator[None]:
        with paths.locked(cancel):
            if not self._has_tidied:
                self._has_tidied = True
                paths.remove_old_copies()
            yield

    def _why_unconfined(self) -> str | None:
        if not self._settings.sandbox:
            return "the `sandbox` setting is off"
        if PLATFORM == "linux":
            return bubblewrap.why_unavailable()
        if PLATFORM == "darwin":
            return seatbelt.why_unavailable()
        return "there is a sandbox only on Linux and macOS"

    def _paths(self, name: str) -> CopyPaths:
        projects = self._settings.folders.cache.resolve() / "projects"
        mounted = self.confined and PLATFORM == "linux"
        return CopyPaths(self.root, projects / project_key(self.root) / name, mounted)

    def _python(self) -> str | None:
        try:
            return find_python(self.root, self._settings)
        except SetupError:
            return None  # The checks that need Python report it; others can still run.


@contextmanager
def _disk_errors(paths: CopyPaths) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(
            f"Could not make the private copy in {paths.folder}: {error}. "
            "Free some space there, or set STEPSTACK_HOME to another folder."
        ) from error
