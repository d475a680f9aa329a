"""Where each module is after a move, and what an importer must call it then."""

import posixpath
from collections.abc import Iterable, Mapping

from stepstack.core.errors import InvalidReply
from stepstack.edits.refactor.modules import Modules, is_within, location_of
from stepstack.syntax.grammars import language_of


class Relocation:
    def __init__(
        self, before: Modules, paths: Iterable[str], moved: Mapping[str, str], origin: str
    ) -> None:
        self.before = before
        self.after = Modules(moved.get(path, path) for path in paths)
        self._moved = moved
        self._locations: dict[str, str] = {}
        for old, new in moved.items():
            if language_of(old) == "python":
                self._locations[location_of(old)] = location_of(new)
                while is_within(old := posixpath.dirname(old), origin):
                    self._locations[old] = new = posixpath.dirname(new)

    def location(self, old: str) -> str:
        return self._locations.get(old, old)

    def spelling(self, importer: str, written: str, location: str) -> str:
        """A name for `location` in the style of `written`, which it is if that still works."""
        importer_now = self._moved.get(importer, importer)
        if self.after.locate(importer_now, written) == location:
            return written
        root = None
        if written.startswith("."):
            shared = self.before.import_root(location_of(importer))
            name = self.after.relative_name(importer_now, location, shared)
        else:
            name, root = None, self.before.root_of(importer, written)
        if name is None:
            name = self.after.absolute_name(importer_now, location, root)
        if not all(part.isidentifier() for part in name.split(".") if part):
            raise InvalidReply(
                f"{importer} could not import `{name}`. Choose a path of Python names."
            )
        return name
