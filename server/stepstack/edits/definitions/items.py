"""Describes the parts of a source file, in terms that hold for every language."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from stepstack.edits.definitions.indentation import unit_of

ItemKind = Literal[
    "function", "class", "type", "variable", "import", "main", "docstring", "section", "loose"
]
_FILE_HEADER = re.compile(r"#!|#.*coding[:=]|//go:build|//! ")


@dataclass(eq=False, slots=True)
class CodeItem:
    """A definition or another statement. Lines count from 0, and `stop` is the one after it."""

    kind: ItemKind
    """A `class` merges member by member. A `type` is replaced whole. A `section` is `public:`."""
    name: str
    comment_start: int
    """Where the comments above it start."""
    start: int
    opening: int
    """After decorators."""
    body: int
    stop: int
    indent: str
    signature: str = ""
    role: str = ""
    """Tells apart things that share a name, such as a getter and its setter."""
    holds: frozenset[str] = frozenset()
    """The names that would be lost with it."""
    needs_class: bool = False
    shares_line: bool = False
    children: tuple["CodeItem", ...] = ()

    @property
    def defines(self) -> bool:
        return self.kind in ("function", "class", "type")


@dataclass(frozen=True)
class ParsedCode:
    lines: Sequence[str]
    items: tuple[CodeItem, ...]
    literal: frozenset[int] = frozenset()
    """Lines inside strings, which must not be indented anew. Python finds its own."""
    broken: bool = False
    """The parser had to guess, so the items may be wrong."""

    @cached_property
    def unit(self) -> str:
        return unit_of(self.lines)

    def of(self, item: CodeItem) -> Sequence[str]:
        return self.lines[item.start : item.stop]

    def words(self, item: CodeItem) -> set[str]:
        return set(re.findall(r"\w+", "\n".join(self.of(item))))

    def stripped_lines(self, item: CodeItem) -> tuple[str, ...]:
        """Return the item's lines without layout, to compare it with another."""
        return tuple(line.strip() for line in self.of(item) if line.strip())


@dataclass(frozen=True)
class Splice:
    start: int
    stop: int
    lines: Sequence[str]


def nested(items: Sequence[CodeItem]) -> Iterator[tuple[CodeItem, CodeItem]]:
    """Yield each member, at any depth, as a pair of its parent and itself."""
    for parent in items:
        yield from ((parent, child) for child in parent.children)
        yield from nested(parent.children)


def start_of_comments(
    lines: Sequence[str], start: int, earliest: int, marks: tuple[str, ...]
) -> int:
    while start > earliest and lines[start - 1].lstrip().startswith(marks):
        if _FILE_HEADER.match(lines[start - 1]):
            break
        start -= 1
    return start
