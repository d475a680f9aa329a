"""Finds the Python files that may import a module, reading each version of a file once."""

import posixpath
from collections.abc import Collection

from stepstack.core.cancel import CancelToken
from stepstack.syntax.imports import python_imports
from stepstack.syntax.python_modules import location_of
from stepstack.workspace.snapshot import Snapshot


class PythonImporters:
    """Keeps the words of each file's imports between verdicts."""

    def __init__(self) -> None:
        self._words: dict[str, tuple[str, frozenset[str]]] = {}

    def of(self, tree: Snapshot, paths: Collection[str], cancel: CancelToken) -> list[str]:
        """Return the files whose imports name one of these modules, or end at a package above."""
        locations = {location_of(path) for path in paths}
        wanted = {posixpath.basename(location) for location in locations}
        wanted |= {f"{part}." for location in locations for part in location.split("/")}
        found = []
        for path, stamp in tree.stamps().items():
            if path.endswith(".py"):
                known = self._words.get(path)
                if known is None or known[0] != stamp:
                    cancel.check()
                    known = self._words[path] = stamp, _imported_words(path, tree.peek_text(path))
                if not wanted.isdisjoint(known[1]):
                    found.append(path)
        return sorted(found)


def _imported_words(path: str, text: str) -> frozenset[str]:
    """Return each part of the imported names. The last is also there with a dot after it."""
    last = text.rfind("import")
    closing = text.find(")", last)
    imports = python_imports(path, text[: text.find("\n", max(last, closing)) + 1 or None])
    return frozenset(word for _, parts in imports for word in (*parts, f"{parts[-1]}."))
