"""The top-level parts of a source file, in terms that hold for every language."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from stepstack.edits.definitions.indentation import unit_of

Kind = Literal[
    "function", "class", "type", "variable", "import", "main", "docstring", "section", "loose"
]
_FILE_HEADER = re.compile(r"#!|#.*coding[:=]|//go:build|//! ")


@dataclass(eq=False, slots=True)
class Item:
    """Lines count from 0, and `stop` is the first one after the item."""

    kind: Kind
    """A `class` merges member by member. A `type` is replaced whole. A `section` is `public:`."""
    name: str
    lead: int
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
    children: tuple["Item", ...] = ()

    @property
    def defines(self) -> bool:
        return self.kind in ("function", "class", "type")


@dataclass(frozen=True)
class Source:
    lines: Sequence[str]
    items: tuple[Item, ...]
    literal: frozenset[int] = frozenset()
    """Lines inside strings, which must not be indented anew. Python finds its own."""
    broken: bool = False
    """The parser had to guess, so the items may be wrong."""

    @cached_property
    def unit(self) -> str:
        return unit_of(self.lines)

    def of(self, item: Item) -> Sequence[str]:
        return self.lines[item.start : item.stop]

    def words(self, item: Item) -> set[str]:
        return set(re.findall(r"\w+", "\n".join(self.of(item))))

    def gist(self, item: Item) -> tuple[str, ...]:
        """For telling whether the file has the item already."""
        return tuple(line.strip() for line in self.of(item) if line.strip())


@dataclass(frozen=True)
class Splice:
    start: int
    stop: int
    lines: Sequence[str]


def nested(items: Sequence[Item]) -> Iterator[tuple[Item, Item]]:
    """Each member, at any depth, after what holds it."""
    for parent in items:
        yield from ((parent, child) for child in parent.children)
        yield from nested(parent.children)


def lead_of(lines: Sequence[str], start: int, floor: int, marks: tuple[str, ...]) -> int:
    while start > floor and lines[start - 1].lstrip().startswith(marks):
        if _FILE_HEADER.match(lines[start - 1]):
            break
        start -= 1
    return start
