"""A project's private copies: one for the checks, and one for the model's commands."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.core.findings import SetupNote
from stepstack.core.settings import Settings
from stepstack.sandbox.confinement.bubblewrap import why_unavailable
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.folders import CopyPaths
from stepstack.sandbox.interpreter import find_python
from stepstack.sandbox.sync.clean_folders import CleanFolderTracker
from stepstack.sandbox.sync.layout import plan_layout, without_hidden_files
from stepstack.sandbox.sync.update import sync
from stepstack.workspace.paths import project_key
from stepstack.workspace.snapshot import Snapshot


class Sandbox:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root.resolve()
        self._settings = settings
        self._trackers: dict[Path, CleanFolderTracker] = {}

    @cached_property
    def confined(self) -> bool:
        """Check whether commands can be confined on this machine."""
        return why_unavailable(self._settings) is None

    def describe(self) -> list[SetupNote]:
        """Return what `doctor` says about the sandbox."""
        if self.confined:
            network = "open" if self._settings.sandbox_network else "closed"
            return [SetupNote("sandbox", "ok", f"bubblewrap, with the network {network}")]
        fix = (
            "On Linux, install bubblewrap, allow it user namespaces and leave `sandbox` on. "
            "Until then, checks run in a plain copy and the model's own commands need approval."
        )
        return [
            SetupNote("sandbox", "warning", f"unconfined: {why_unavailable(self._settings)}", fix)
        ]

    @contextmanager
    def checkout(
        self, tree: Snapshot, cancel: CancelToken, *, for_model: bool = False
    ) -> Iterator[Copy]:
        """Make a copy hold exactly `tree`, and lock it for this caller. It is not re-entrant.

        `for_model` is for a command that a model chose. It gets a copy of its own, so it never
        waits for the checks, and that copy lacks what a model may not see.
        """
        paths = self._paths("commands" if for_model else "sandbox")
        python = self._python()
        with ExitStack() as stack:
            try:
                stack.enter_context(paths.locked(cancel))
                if paths.folder not in self._trackers:
                    self._trackers[paths.folder] = CleanFolderTracker(paths.copy)
                    paths.remove_old_copies()
                layout = plan_layout(tree, paths, python)
                if for_model:
                    layout = without_hidden_files(layout, tree)
                sync(tree, layout, paths, self._trackers[paths.folder], cancel)
            except OSError as error:
                raise SetupError(
                    f"Could not make the private copy in {paths.folder}: {error}. "
                    "Free some space there, or set STEPSTACK_HOME to another folder."
                ) from error
            yield Copy(paths, layout, self._settings, python, tree.listing.whole)

    def _paths(self, name: str) -> CopyPaths:
        projects = self._settings.folders.cache.resolve() / "projects"
        return CopyPaths(self.root, projects / project_key(self.root) / name, self.confined)

    def _python(self) -> str | None:
        try:
            return find_python(self.root, self._settings)
        except SetupError:
            return None  # The checks that need Python report it; others can still run.
