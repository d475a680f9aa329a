"""Finds where the symbol that a model names is defined, in languages other than Python."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply
from stepstack.core.text import is_binary
from stepstack.syntax.grammars import language_of
from stepstack.syntax.outline import definitions, walk
from stepstack.workspace.snapshot import Snapshot

_LARGEST_FILE = 2_000_000
_WITH_PATH = re.compile(r"(?P<path>[^:]+\.\w+)(?::(?P<line>\d+))?::?(?P<rest>.+)")


@dataclass(frozen=True)
class Place:
    path: str
    line: int
    """Counted from 1."""
    column: int
    """In characters, counted from 0."""
    name: str

    def under(self, prefix: str) -> "Place":
        return replace(self, path=prefix + self.path)


def split_symbol(symbol: str) -> tuple[re.Match[str] | None, list[str]]:
    """Return the path and line that `src/cart.ts:12:Cart.add` starts with, and its names."""
    start = _WITH_PATH.fullmatch(symbol.strip())
    start = start if start and language_of(start["path"]) else None
    rest = start["rest"] if start else symbol
    names = re.findall(r"[#$\w]+", re.sub(r"\(\)$", "", rest.strip()))
    return start, [name for name in names if name != "crate"] or [""]


def places_of(
    tree: Snapshot, symbol: str, cancel: CancelToken, *, exact: bool = True
) -> list[Place]:
    """Return the definitions that the symbol may mean, or none if Python has one that fits.

    If `exact`, `total` means a function of that name, even if some class also has a `total`.
    """
    start, names = split_symbol(symbol)
    name, only = names[-1], start["path"].removeprefix("./") if start else ""
    if not name or language_of(only) == "python":
        return []
    if start and start["line"]:
        return [_at_line(tree, only, int(start["line"]), name)]

    def is_wanted(path: str) -> bool:
        is_named = not only or f"/{path}".endswith(f"/{only}")
        return is_named and language_of(path) not in (None, "python")

    found = list(_definitions(tree, names, is_wanted, cancel))
    if exact and found and not only and any(_definitions(tree, names, _is_python, cancel)):
        return []
    outermost = [place for place, depth in found if depth <= len(names) and exact]
    return outermost or [place for place, _ in found]


def mentions(
    tree: Snapshot, name: str, is_wanted: Callable[[str], bool], cancel: CancelToken
) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each wanted file that holds the word."""
    word = _word(name)
    for path in sorted(filter(is_wanted, tree.paths)):
        cancel.check()
        data = tree.peek(path) if tree.size(path) <= _LARGEST_FILE else None
        if data and name.encode() in data and not is_binary(data) and tree.visible(path):
            text = tree.as_text(path, data)
            if word.search(text):
                yield path, text


def _definitions(
    tree: Snapshot, names: list[str], is_wanted: Callable[[str], bool], cancel: CancelToken
) -> Iterator[tuple[Place, int]]:
    """Yield each definition that the names fit, with the number of names that it has itself."""
    name = names[-1]
    for path, text in mentions(tree, name, is_wanted, cancel):
        lines, package = text.split("\n"), re.findall(r"(?m)^package (\w+)", text)[:1]
        for each in walk(definitions(path, text)):
            own = re.findall(r"[#$\w]+", each.qualified)
            remaining = iter([*re.findall(r"\w+", path), *package, *own])
            if own[-1:] == [name] and each.kind != "impl" and all(n in remaining for n in names):
                rows = range(each.first, each.last + 1)
                hits = [(row, hit) for row in rows for hit in _word(name).finditer(lines[row - 1])]
                code = [(r, hit) for r, hit in hits if not re.match(r"\s*(@|#\[|//)", lines[r - 1])]
                for row, hit in (code or hits)[:1]:
                    yield Place(path, row, hit.start(), name), len(own)


def _at_line(tree: Snapshot, path: str, line: int, name: str) -> Place:
    is_readable = path in tree.paths and tree.visible(path)
    lines = tree.peek_text(path).split("\n") if is_readable else []
    if found := 0 < line <= len(lines) and _word(name).search(lines[line - 1]):
        return Place(path, line, found.start(), name)
    raise InvalidReply(f"There is no `{name}` on line {line} of {path}.")


def _is_python(path: str) -> bool:
    return language_of(path) == "python"


def _word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
