"""The test files that import what changed. They give quick feedback, and never the last word."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator

from stepstack.core.cancel import CancelToken
from stepstack.syntax.imports import python_imports
from stepstack.workspace.snapshot import Snapshot


class ImportGraph:
    """Kept between verdicts, so that only changed files are read again."""

    def __init__(self) -> None:
        self._imports: dict[str, tuple[str, frozenset[str]]] = {}

    def importers(
        self, tree: Snapshot, changed: Collection[str], cancel: CancelToken
    ) -> Iterator[set[str]]:
        """The changed files, then the files that import those, and so on outwards."""
        importers: defaultdict[str, set[str]] = defaultdict(set)
        files = [path for path in tree.paths if path.endswith(".py")]
        for path in files:
            cancel.check()
            for module in self._imported_by(tree, path):
                importers[module].add(path)
        ring, seen = set(changed), set(changed)
        while ring:
            yield ring
            reached = {path for each in ring for name in _names(each) for path in importers[name]}
            for conftest in (path for path in ring if path.endswith("conftest.py")):
                reached.update(path for path in files if path.startswith(conftest[:-11]))
            ring = reached - seen
            seen |= ring

    def _imported_by(self, tree: Snapshot, path: str) -> frozenset[str]:
        stamp = tree.stamp(path)
        if path not in self._imports or self._imports[path][0] != stamp:
            self._imports[path] = stamp, frozenset(_imports(path, tree.peek_text(path)))
        return self._imports[path][1]


def is_named_after(test_file: str, path: str) -> bool:
    stem = posixpath.basename(path).partition(".")[0].strip("_")
    return posixpath.basename(test_file) in (f"test_{stem}.py", f"{stem}_test.py")


def _imports(path: str, text: str) -> Iterator[str]:
    for _, parts in python_imports(path, text):
        yield from (".".join(parts[:count]) for count in range(1, len(parts) + 1))


def _names(path: str) -> list[str]:
    """Every name that the file could be imported by, whichever folder is on the path."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return [".".join(parts[start:]) for start in range(len(parts))]
