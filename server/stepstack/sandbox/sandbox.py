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
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.interpreter import find_python
from stepstack.sandbox.layout import lay_out
from stepstack.sandbox.place import Place
from stepstack.sandbox.sync import sync
from stepstack.workspace.places import project_key
from stepstack.workspace.snapshot import Snapshot


class Sandbox:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root.resolve()
        self._settings = settings
        self._has_cleared = False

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
    def checkout(self, tree: Snapshot, cancel: CancelToken) -> Iterator[Copy]:
        """The copy, holding exactly `tree`, for this caller alone. Not re-entrant."""
        projects = self._settings.folders.cache.resolve() / "projects"
        place = Place(self.root, projects / project_key(self.root) / "sandbox", self.confined)
        python = self._python()
        with ExitStack() as stack:
            try:
                stack.enter_context(place.occupied(cancel))
                if not self._has_cleared:
                    self._has_cleared = True
                    place.clear_old_neighbours()
                layout = lay_out(tree, place, python)
                sync(tree, layout, place, cancel)
            except OSError as error:
                raise SetupError(
                    f"Could not make the private copy in {place.folder}: {error}. "
                    "Free some space there, or set STEPSTACK_HOME to another folder."
                ) from error
            yield Copy(place, layout, self._settings, python, tree.listing.whole)

    def _python(self) -> str | None:
        try:
            return find_python(self.root, self._settings)
        except SetupError:
            return None  # The checks that need Python report it; others can still run.
