"""Works out which names each Python module of a tree has, also through star imports."""

import ast
import posixpath
import re
import sys
from dataclasses import dataclass
from functools import cached_property

from stepstack.syntax.python_modules import Modules, joined, location_of
from stepstack.syntax.python_names import Definitions, Use, definitions_in, parse_module
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Namespace:
    names: frozenset[str] = frozenset()
    exported: frozenset[str] = frozenset()
    """What a star import of it binds."""
    is_open: bool = False
    """It may have more names than these."""


class Namespaces:
    """The modules of one tree. Each is parsed when it is first asked about."""

    def __init__(self, tree: Snapshot) -> None:
        self.tree = tree
        self._syntax: dict[str, ast.Module | None] = {}
        self._definitions: dict[str, Definitions] = {}
        self._namespaces: dict[str, Namespace] = {}

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.tree.paths)

    def syntax(self, path: str) -> ast.Module | None:
        if path not in self._syntax:
            self._syntax[path] = parse_module(self.tree.peek_text(path))
        return self._syntax[path]

    def definitions(self, path: str) -> Definitions:
        if path not in self._definitions:
            module = self.syntax(path)
            found = module and definitions_in(module, self.tree.peek_text(path))
            self._definitions[path] = found or Definitions(is_dynamic=True)
        return self._definitions[path]

    def of(self, path: str) -> Namespace:
        if path not in self._namespaces:
            self._namespaces[path] = Namespace(is_open=True)  # For star imports in a circle.
            self._namespaces[path] = self._read(path)
        return self._namespaces[path]

    def star_sources(self, path: str) -> list[str | None]:
        """Return the file behind each star import, or None for one outside the project."""
        locations = (self.modules.locate(path, m) for m in self.definitions(path).star_imports)
        return [None if at is None else self.modules.files.get(at) for at in locations]

    def follow(self, importer: str, use: Use) -> tuple[list[str], bool] | None:
        """Return the locations that a use goes through, and whether the last one is missing.

        A name's location is that of its module, a slash and the name. None means that the module
        is not in the project.
        """
        location = self.modules.locate(importer, use.module)
        if location is None:
            return None
        visited = [location]
        for name in use.attributes:
            path = self.modules.files.get(location)
            namespace = self.of(path) if path else Namespace()
            location = joined(location, name)
            visited.append(location)
            if location not in self.modules:
                return visited, name not in namespace.names and not namespace.is_open
            if name in namespace.names and not self._binds_submodule(path or "", name):
                break
        return visited, False

    def _binds_submodule(self, path: str, name: str) -> bool:
        """Check that a package's name is its submodule, and not something defined inside that."""
        own = posixpath.basename(posixpath.dirname(path))
        statement = rf"^from (\.|[\w.]*\b{re.escape(own)}) import (\([^)]*|.*)\b{name}\b"
        return bool(re.search(statement, self.tree.peek_text(path), re.MULTILINE))

    def _read(self, path: str) -> Namespace:
        own = self.definitions(path)
        names, is_open = set(own.names), own.is_dynamic
        for module, source in zip(own.star_imports, self.star_sources(path), strict=True):
            is_foreign = source is None or module in sys.stdlib_module_names
            other = Namespace(is_open=True) if is_foreign else self.of(source or "")
            names |= other.exported
            lists_its_names = source and self.definitions(source).exported is not None
            is_open |= other.is_open and (is_foreign or not lists_its_names)
        if own.exported is None:
            exported = {n for n in names if own.has_computed_exports or not n.startswith("_")}
        else:
            submodules = {n for n in own.exported if joined(location_of(path), n) in self.modules}
            exported = own.exported if is_open else own.exported & (names | submodules)
        return Namespace(frozenset(names), frozenset(exported), is_open)
