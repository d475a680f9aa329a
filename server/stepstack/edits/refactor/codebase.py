"""Holds the files that one refactoring reads and edits, and the references it is unsure of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from stepstack.core.cancel import CancelToken
from stepstack.core.changes import Contents
from stepstack.core.text import Decoded, decode, is_binary
from stepstack.edits.refactor.python_file import PythonFile, has_word
from stepstack.syntax.grammars import language_of
from stepstack.syntax.python_modules import Modules
from stepstack.workspace.encodings import declared_encoding
from stepstack.workspace.snapshot import Snapshot

_LARGEST_FILE = 10 * 1024 * 1024


@dataclass(frozen=True)
class Refactored:
    contents: Contents
    uncertain: tuple[str, ...]
    """`path:line: text` for each possible reference that was left alone."""


class Codebase:
    def __init__(self, tree: Snapshot, cancel: CancelToken | None) -> None:
        self.tree = tree
        self.modules = Modules(tree.paths)
        self._cancel = cancel or CancelToken()
        self._sources: dict[str, PythonFile | None] = {}
        self._uncertain: dict[tuple[str, int], str] = {}

    def source(self, path: str) -> PythonFile | None:
        self._cancel.check()
        if path not in self._sources:
            data = self.tree.read(path)
            try:
                usable = data is not None and len(data) <= _LARGEST_FILE
                self._sources[path] = (
                    PythonFile(path, self._decoded(path, data or b"")) if usable else None
                )
            except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
                self._sources[path] = None
        return self._sources[path]

    def _decoded(self, path: str, data: bytes) -> Decoded:
        return decode(data, path, declared_encoding(self.tree.root, path))

    def module(self, location: str) -> PythonFile | None:
        path = self.modules.files.get(location)
        return self.source(path) if path else None

    def mentioning(self, word: str, elsewhere: re.Pattern[str]) -> Iterator[PythonFile]:
        """Yield the Python files that hold the word. Report other files that match `elsewhere`."""
        for path in sorted(self.tree.paths):
            self._cancel.check()
            data = self.tree.peek(path) or b""
            if (word.isascii() and word.encode() not in data) or is_binary(data):
                continue
            text = self.tree.as_text(path, data)
            if not has_word(text, word):
                continue
            if language_of(path) != "python":
                if found := elsewhere.search(text):
                    self.report_uncertain(path, text.count("\n", 0, found.start()) + 1)
            elif source := self.source(path):
                yield source
            else:
                self.report_unparsed(path)

    def report_unparsed(self, path: str) -> None:
        self._uncertain[path, 1] = "this file cannot be parsed"

    def report_node(self, source: PythonFile, node: cst.CSTNode, lines_below: int = 0) -> None:
        self.report_uncertain(source.path, source.line(node) + lines_below)

    def report_uncertain(self, path: str, line: int) -> None:
        self._uncertain.setdefault((path, line), "")

    def forget_uncertain(self, lines: set[tuple[str, int]]) -> None:
        self._uncertain = {at: text for at, text in self._uncertain.items() if at not in lines}

    def edits(self) -> dict[str, bytes | None]:
        parsed = (source for source in self._sources.values() if source)
        return {source.path: data for source in parsed if (data := source.edited()) is not None}

    def uncertain(self, moved: dict[str, str] | None = None) -> tuple[str, ...]:
        """Return the possible references that were left alone, those in code first."""
        entries, lines = [], dict[str, list[str]]()
        for path, line in sorted(self._uncertain, key=lambda at: (language_of(at[0]) is None, at)):
            if self.tree.visible(path):
                if path not in lines:
                    lines[path] = self.tree.peek_text(path).split("\n")
                text = self._uncertain[path, line] or lines[path][line - 1].strip()[:120]
                entries.append(f"{(moved or {}).get(path, path)}:{line}: {text}")
        return tuple(entries)
