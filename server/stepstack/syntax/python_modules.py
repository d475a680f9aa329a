"""Finds the file that an import means, before and after a move.

A module's location is its path without `.py` or `/__init__.py`. Unlike a dotted name, it does not
depend on who imports it.
"""

import posixpath
import sys
from collections.abc import Iterable, Mapping

from stepstack.core.errors import InvalidReply
from stepstack.syntax.grammars import language_of

_USUAL_ROOTS = ("", "src")


def location_of(path: str) -> str:
    stem = posixpath.splitext(path)[0]
    return posixpath.dirname(stem) if is_package_file(path) else stem


def is_package_file(path: str) -> bool:
    return posixpath.basename(path).startswith("__init__.")


def is_within(location: str, folder: str) -> bool:
    return not folder or f"{location}/".startswith(f"{folder}/")


def joined(location: str, *names: str) -> str:
    return "/".join(part for part in (location, *names) if part)


class Modules:
    def __init__(self, paths: Iterable[str]) -> None:
        self.files: dict[str, str] = {}
        """By location."""
        self._packages: set[str] = set()
        self._folders: set[str] = set()
        # Backwards, so that a module wins over its stub.
        for path in sorted((each for each in paths if language_of(each) == "python"), reverse=True):
            self.files[location_of(path)] = path
            folder = posixpath.dirname(path)
            if is_package_file(path) and folder:
                self._packages.add(folder)
            while folder and folder not in self._folders:
                self._folders.add(folder)
                folder = posixpath.dirname(folder)
        self._package_roots = sorted({self._root_above(package) for package in self._packages})

    def __contains__(self, location: str) -> bool:
        return location in self.files or location in self._folders

    def locate(self, importer: str, dotted: str) -> str | None:
        """Return the location of a module, which may be relative, or None outside the project."""
        name = dotted.lstrip(".")
        base = self.root_of(importer, name) if name == dotted else importer
        for _ in range(len(dotted) - len(name)):
            if not base:
                return None
            base = posixpath.dirname(base)
        if base is None:
            return None
        location = joined(base, *name.split("."))
        return location if location in self or not name else None

    def root_of(self, importer: str, dotted: str) -> str | None:
        """Return the folder in which an absolute import finds its first name."""
        first = dotted.partition(".")[0]
        near = [self._root_above(importer), *_USUAL_ROOTS]
        found = [root for root in near if joined(root, first) in self.files]
        if not found and first not in sys.stdlib_module_names:
            found = [root for root in self._package_roots if joined(root, first) in self._packages]
            found.sort(key=lambda root: not is_within(importer, root))
            found += [root for root in near if joined(root, first) in self._folders]
        return found[0] if found else None

    def absolute_name(self, importer: str, location: str, usual_root: str | None = None) -> str:
        roots = [root for root in (usual_root, "") if root is not None]
        if is_within(location, "src") and not usual_root and "src" not in self._packages:
            roots.insert(0, "src")
        if usual_root is None or not is_within(location, usual_root):
            own = self._root_above(location)
            if own != posixpath.dirname(location) or location in self._packages:
                roots.insert(0, own)
            elif own == self._root_above(importer):
                roots.append(own)
        root = next(root for root in roots if is_within(location, root))
        return location.removeprefix(root).strip("/").replace("/", ".")

    def relative_name(self, importer: str, location: str, root: str) -> str | None:
        """Return a relative name for the module, or None if no package below `root` has both."""
        folder, dots = posixpath.dirname(importer), "."
        while not is_within(location, folder):
            folder, dots = posixpath.dirname(folder), dots + "."
        if folder not in self._packages and (folder == root or not is_within(folder, root)):
            return None
        return dots + location.removeprefix(folder).strip("/").replace("/", ".")

    def import_root(self, location: str) -> str:
        name = self.absolute_name("", location).replace(".", "/")
        return location.removesuffix(name).strip("/")

    def _root_above(self, location: str) -> str:
        folder = posixpath.dirname(location)
        while folder in self._packages:
            folder = posixpath.dirname(folder)
        return folder


class ModuleMove:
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
        """Return `written` if it still reaches `location`, or else a name in the same style."""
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
