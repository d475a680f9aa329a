"""Reads the project's files, and finds its modules by name as an import would."""

import ast
import functools
import posixpath
import re
import sys
from collections.abc import Iterator, Sequence

from stepstack.syntax.python_ast import parse_python
from stepstack.workspace.snapshot import Snapshot

_LARGEST_FILE = 1_000_000
_USUAL_ROOTS = ("", "src", "lib", "python")
_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*\)|(?:\\\n|[^\n#])+)"
    r"|import[ \t]+([\w., \t]+))",
    re.MULTILINE,
)


class Sources:
    """The files of one tree. A module's stem is its path without `.py` or `/__init__.py`."""

    def __init__(self, tree: Snapshot) -> None:
        self.tree = tree
        self._texts: dict[str, str] = {}

    @functools.cached_property
    def folders(self) -> frozenset[str]:
        found = {""}
        for path in self.tree.paths:
            while (path := path.rpartition("/")[0]) not in found:
                found.add(path)
        return frozenset(found)

    def text(self, path: str) -> str:
        if path not in self._texts:
            data = self.tree.peek(path) if path in self.tree.paths else None
            fits = data is not None and len(data) <= _LARGEST_FILE
            self._texts[path] = self.tree.as_text(path, data) if data and fits else ""
        return self._texts[path]

    def syntax(self, path: str) -> ast.Module | None:
        return parsed_module(self.text(path))

    def exists(self, path: str) -> bool:
        """Tell whether a path exists. Ignored files count: scripts use build output and data."""
        if path in self.tree.paths or path in self.folders:
            return True
        try:
            return path not in self.tree.overlay and (self.tree.root / path).exists()
        except (OSError, ValueError):
            return False

    def file_of(self, stem: str) -> str | None:
        paths = (posixpath.join(stem, "__init__.py"), f"{stem}.py")
        return next((path for path in paths if path in self.tree.paths), None)

    def roots(self, folder: str) -> tuple[str, ...]:
        """Return where a script in `folder` may import from. Many put a parent on `sys.path`."""
        parts = folder.split("/")
        chain = ("/".join(parts[:depth]) for depth in range(len(parts), -1, -1))
        return tuple(dict.fromkeys((*chain, *_USUAL_ROOTS)))

    def find(self, module: str, roots: Sequence[str], importer: str = "") -> str | None:
        """Return the stem of a dotted name. Leading dots count from the file `importer`."""
        parts = [part for part in module.split(".") if part]
        if module.startswith("."):
            base = importer
            for _ in range(len(module) - len(module.lstrip("."))):
                base = posixpath.dirname(base)
            stems = [posixpath.join(base, *parts)]
        elif not parts or parts[0] in sys.stdlib_module_names:
            return None
        else:
            stems = [posixpath.join(root, *parts) for root in roots]
        stems = [stem for stem in stems if f"{stem}.py" != importer]
        with_file = (stem for stem in stems if self.file_of(stem))
        namespaces = (stem for stem in stems if self._holds_python(stem))
        return next(with_file, None) or next(namespaces, None)

    def imported_by(self, path: str, roots: Sequence[str]) -> Iterator[tuple[str, bool]]:
        """Yield all that importing `path` may load, nearest first.

        A project file comes as (path, True), and an outside package as (name, False).
        """
        pending, seen = [path], {path}
        for importer in pending:
            for module, certain in _imported_names(self.text(importer)):
                stem = self.find(module, roots, importer)
                if stem is None and certain:
                    top = module.partition(".")[0]
                    if top and top not in seen and self.find(top, roots, importer) is None:
                        seen.add(top)
                        yield top, False
                while stem and (file := self.file_of(stem)) and file not in seen:
                    seen.add(file)
                    pending.append(file)
                    yield file, True
                    stem = posixpath.dirname(stem)

    def _holds_python(self, folder: str) -> bool:
        return folder in self._python_folders

    @functools.cached_property
    def _python_folders(self) -> frozenset[str]:
        found = {""}
        for path in self.tree.paths:
            if path.endswith(".py"):
                while (path := path.rpartition("/")[0]) not in found:
                    found.add(path)
        return frozenset(found)


@functools.lru_cache(maxsize=48)
def parsed_module(text: str) -> ast.Module | None:
    try:
        return parse_python(text)
    except (SyntaxError, ValueError, RecursionError):
        return None


def origin_of(statement: ast.ImportFrom) -> str:
    return "." * statement.level + (statement.module or "")


def _imported_names(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each imported name, and whether it is surely a module.

    A regex is used because most files need no parse.
    """
    for origin, members, plain in _IMPORT.findall(text):
        for part in plain.split(","):
            if part.strip():
                yield part.split()[0], True
        if origin:
            yield origin, True
            for member in re.findall(r"\w+", members):
                yield origin + ("" if origin.endswith(".") else ".") + member, False
