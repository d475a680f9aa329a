"""Holds the files that a reply edits, as the reply has left them so far."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.core.text import is_binary
from stepstack.edits.apply.edit_buffer import LARGEST_FILE, EditBuffer
from stepstack.edits.apply.notebook_buffer import open_notebook
from stepstack.edits.parse.forms import Label
from stepstack.edits.parse.labels import unescaped
from stepstack.edits.read_only import refuse_read_only
from stepstack.syntax.notebooks import is_notebook
from stepstack.workspace.encodings import declared_encoding
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Scope:
    shown: Sequence[str] | None = None
    """The files that the model saw, best first. None for a pasted reply."""
    whole: Collection[str] = ()
    """Those that it saw in full."""
    compiler_accepts: Callable[[str, str], bool] = lambda path, text: False
    """Tells whether a real tool accepts a file's text, in which tree-sitter finds an error."""
    instruction: str = ""
    """What the model was asked to do."""

    def asks_to_rewrite(self, path: str) -> bool:
        """Check whether the instruction asks for a new version of this whole file."""
        name = re.escape(path.rpartition("/")[2])
        asked = rf"(?i)\b(?:rewrite|overwrite) (?:all of |the file )?\W?(?:\S*/)?{name}(?![\w'’])"
        return bool(re.search(asked, self.instruction))

    def saw_all_of(self, path: str) -> bool:
        return self.shown is None or path in self.whole


class PendingEdits:
    def __init__(self, tree: Snapshot, scope: Scope, *, as_cells: bool = True) -> None:
        """Without `as_cells`, a notebook is edited as JSON."""
        self.tree, self.scope = tree, scope
        self._as_cells = as_cells
        self.open: dict[str, EditBuffer] = {}
        self._deleted: set[str] = set()

    @property
    def searched(self) -> str:
        """Where an edit without a path was looked for."""
        return "the project" if self.scope.shown is None else "the files shown"

    def resolve(self, written: str) -> str:
        return self.tree.resolve(unescaped(written).replace("\\", "/").removeprefix("path/to/"))

    def exists(self, path: str) -> bool:
        if path in self.open:
            return self.open[path].exists
        return path not in self._deleted and self.tree.peek(path) is not None

    def mentioned(self, label: Label) -> list[str]:
        """Return the existing files that the label's sentence names."""
        found = []
        for candidate in filter(None, label.mentions):
            # The word may be only the end of a name with spaces.
            spaced = [path for path in self._with_spaces if path.endswith(f" {candidate}")]
            if longer := [path for path in spaced if _spaced_part(path) in label.sentence]:
                found += [path for path in longer if path in label.sentence] or longer
                continue
            try:
                path = self.resolve(candidate)
            except InvalidReply:
                continue
            alike = [path] if self.exists(path) else self.spelled_like(path)
            found += alike if len(alike) == 1 else []
        return list(dict.fromkeys(found))

    @cached_property
    def _with_spaces(self) -> list[str]:
        return sorted(path for path in self.tree.paths if " " in path)

    def spelled_like(self, path: str) -> list[str]:
        """Return the files whose path differs only in letter case or in leading folders."""
        wanted = "/" + path.casefold()
        for paths in (self.scope.shown or (), self.tree.paths):
            ends = ((real, "/" + real.casefold()) for real in paths)
            if found := [
                real for real, end in ends if end.endswith(wanted) or wanted.endswith(end)
            ]:
                return sorted(found)
        return []

    def missing(self, path: str) -> InvalidReply:
        """Return the error for a file that does not exist, with the files that may be meant."""
        known = self.paths() or sorted(self.tree.paths)
        names = self.spelled_like(path) or get_close_matches(path, known[:5000], 3)
        hint = f" Did you mean {' or '.join(names[:5])}?" if names else ""
        return InvalidReply(f"{path} does not exist.{hint}")

    def get(self, path: str) -> EditBuffer:
        if path not in self.open:
            data = None if path in self._deleted else self.tree.read(path)
            if data is not None and self.scope.shown is not None and not self.tree.visible(path):
                raise InvalidReply(
                    f"{path} is secret or ignored, so it cannot be edited. Leave it alone."
                )
            self.open[path] = (
                open_notebook(path, data, as_cells=self._as_cells)
                if is_notebook(path)
                else EditBuffer(path, data, declared_encoding(self.tree.root, path))
            )
        return self.open[path]

    def delete(self, path: str) -> None:
        self.get(path)
        del self.open[path]
        self._deleted.add(path)

    def move(self, path: str, to: str) -> None:
        if self.exists(to):
            raise InvalidReply(
                f"{to} exists already, so {path} cannot move there. Choose another path."
            )
        buffer = self.open[to] = self.get(path)
        self.delete(path)
        buffer.path = to

    def paths(self) -> list[str]:
        """Return the files to which an edit without a path may go."""
        known = sorted(self.tree.paths) if self.scope.shown is None else self.scope.shown
        edited = (path for path, buffer in self.open.items() if buffer.exists)
        return [path for path in dict.fromkeys([*known, *edited]) if path not in self._deleted]

    def texts(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        for path in paths:
            if path in self.open:
                yield path, self.open[path].text
                continue
            data = self.tree.peek(path) if self.tree.visible(path) else None
            if data is not None and len(data) <= LARGEST_FILE and not is_binary(data):
                yield path, self.tree.as_text(path, data)

    def contents(self) -> Contents:
        written = {path: buffer.encode() for path, buffer in self.open.items() if buffer.exists}
        after = {**dict.fromkeys(self._deleted), **written}
        changed = [path for path in sorted(after) if after[path] != self.tree.read(path)]
        refuse_read_only(self.tree, changed)
        return {path: after[path] for path in changed}


def _spaced_part(path: str) -> str:
    """Return the path from its last name that has a space in it."""
    return path[path.rfind("/", 0, path.rfind(" ")) + 1 :]
