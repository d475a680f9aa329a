"""One project's private copy, kept between runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.core.findings import SetupNote
from stepstack.core.settings import Settings
from stepstack.sandbox.bubblewrap import obstacle
from stepstack.sandbox.clean_folders import Undisturbed
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.interpreter import find_python
from stepstack.sandbox.layout import lay_out
from stepstack.sandbox.place import Place
from stepstack.sandbox.sync import sync
from stepstack.sandbox.withholding import without_hidden_files
from stepstack.workspace.places import project_key
from stepstack.workspace.snapshot import Snapshot


class Sandbox:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root.resolve()
        self._settings = settings
        self._undisturbed: Undisturbed | None = None

    @cached_property
    def confined(self) -> bool:
        return obstacle(self._settings) is None

    def describe(self) -> list[SetupNote]:
        if self.confined:
            network = "open" if self._settings.sandbox_network else "closed"
            return [SetupNote("sandbox", "ok", f"bubblewrap, with the network {network}")]
        cure = (
            "On Linux, install bubblewrap, allow it user namespaces and leave `sandbox` on. "
            "Until then, checks run in a plain copy and the model's own commands need approval."
        )
        return [SetupNote("sandbox", "warning", f"unconfined: {obstacle(self._settings)}", cure)]

    @contextmanager
    def checkout(
        self, tree: Snapshot, cancel: CancelToken, *, for_model: bool = False
    ) -> Iterator[Copy]:
        """The copy, holding exactly `tree`, for this caller alone. Not re-entrant.

        `for_model` leaves out what a model may not see, for a command that it chose.
        """
        place = self._place
        python = self._python()
        with ExitStack() as stack:
            try:
                stack.enter_context(place.occupied(cancel))
                if self._undisturbed is None:
                    self._undisturbed = Undisturbed(place.copy)
                    place.clear_old_neighbours()
                layout = lay_out(tree, place, python)
                if for_model:
                    layout = without_hidden_files(layout, tree)
                sync(tree, layout, place, self._undisturbed, cancel)
            except OSError as error:
                raise SetupError(
                    f"Could not make the private copy in {place.folder}: {error}. "
                    "Free some space there, or set STEPSTACK_HOME to another folder."
                ) from error
            yield Copy(place, layout, self._settings, python, tree.listing.whole)

    @cached_property
    def _place(self) -> Place:
        projects = self._settings.folders.cache.resolve() / "projects"
        return Place(self.root, projects / project_key(self.root) / "sandbox", self.confined)

    def _python(self) -> str | None:
        try:
            return find_python(self.root, self._settings)
        except SetupError:
            return None  # The checks that need Python report it; others can still run.
