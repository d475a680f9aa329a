"""Holds one parsed Python file, and the edits that a refactoring makes to its text."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import TypeVar

import libcst as cst
from libcst import metadata
from libcst.helpers import get_full_name_for_node

from stepstack.core.errors import InvalidReply
from stepstack.core.text import Decoded, printable, split_lines, with_lf
from stepstack.syntax.python_modules import location_of

Node = TypeVar("Node", bound=cst.CSTNode)
DOTTED = re.compile(r"[^\W\d]\w*(?:[.:][^\W\d]\w*)*")


class PythonFile:
    def __init__(self, path: str, decoded: Decoded) -> None:
        """Parse the file, or raise `cst.ParserSyntaxError`."""
        self.path = path
        self.location = location_of(path)
        self.decoded = decoded
        self.text = self.decoded.text
        self.module = cst.parse_module(printable(with_lf(self.text)))
        self._wrapper = metadata.MetadataWrapper(self.module, unsafe_skip_copy=True)
        self._parents = self._wrapper.resolve(metadata.ParentNodeProvider)
        self._line_starts = [0, *accumulate(map(len, split_lines(self.text)))]
        self._edits: set[tuple[int, int, str]] = set()

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents.get(node, self.module)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node is not self.module:
            node = self.parent(node)
            yield node

    def enclosing(self, node: cst.CSTNode, *kinds: type[Node]) -> Node | None:
        return next((each for each in self.ancestors(node) if isinstance(each, kinds)), None)

    def every(self, kind: type[Node]) -> list[Node]:
        return [node for node in self._by_kind.get(kind, ()) if isinstance(node, kind)]

    def scope(self, node: cst.CSTNode) -> metadata.Scope:
        scopes = self._wrapper.resolve(metadata.ScopeProvider)
        return next(scope for each in (node, *self.ancestors(node)) if (scope := scopes.get(each)))

    def line(self, node: cst.CSTNode) -> int:
        return self._wrapper.resolve(metadata.PositionProvider)[node].start.line

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        place = self._wrapper.resolve(metadata.PositionProvider)[node]
        start, end = (self._line_starts[at.line - 1] + at.column for at in (place.start, place.end))
        if isinstance(node, cst.Name) and self.text[start:end] != node.value:
            raise InvalidReply(
                f"{self.path}:{place.start.line} is laid out oddly. Edit it yourself."
            )
        return start, end

    def line_start(self, offset: int) -> int:
        return max(self.text.rfind("\n", 0, offset), self.text.rfind("\r", 0, offset)) + 1

    def replace(self, node: cst.CSTNode, text: str) -> None:
        self.replace_span(*self.span(node), text)

    def replace_span(self, start: int, end: int, text: str) -> None:
        self._edits.add((start, end, text))

    def is_edited(self, node: cst.CSTNode) -> bool:
        first, last = self.span(node)
        return any(start < last and first < end for start, end, _ in self._edits)

    def edited(self) -> bytes | None:
        """Return the file's new bytes, or None if there are no edits."""
        pieces, done = [], 0
        for start, end, text in sorted(self._edits):
            pieces += [self.text[done:start], text]
            done = max(done, end)
        return self.decoded.encode("".join(pieces) + self.text[done:]) if pieces else None

    def strings(self, word: str) -> Iterator[tuple[cst.SimpleString, str, int]]:
        """Yield each string that holds the word, with its text as written and where that starts."""
        for node in self.every(cst.SimpleString):
            if has_word(node.value, word):
                start, end = self.span(node)
                start += len(node.prefix) + len(node.quote)
                yield node, self.text[start : end - len(node.quote)], start

    def call_around(self, node: cst.CSTNode) -> cst.Call | None:
        """Return the call that takes this node as an argument."""
        call = self.parent(argument := self.parent(node))
        return call if isinstance(argument, cst.Arg) and isinstance(call, cst.Call) else None

    @cached_property
    def _by_kind(self) -> dict[type, list[cst.CSTNode]]:
        kinds: dict[type, list[cst.CSTNode]] = {}
        for node in self._parents:
            kinds.setdefault(type(node), []).append(node)
        return kinds


def has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


def dotted(node: cst.CSTNode | None) -> str:
    return (node and get_full_name_for_node(node)) or ""


def last_name(node: cst.CSTNode | None) -> str:
    return dotted(node).rpartition(".")[2]


def imported_from(statement: cst.ImportFrom) -> str:
    return "." * len(statement.relative) + dotted(statement.module)


def aliases_of(statement: cst.Import | cst.ImportFrom) -> list[cst.ImportAlias]:
    return [] if isinstance(statement.names, cst.ImportStar) else list(statement.names)


def bound_name(alias: cst.ImportAlias) -> str:
    return alias.evaluated_alias or alias.evaluated_name.partition(".")[0]
