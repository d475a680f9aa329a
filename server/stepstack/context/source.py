"""Splits a file into the parts that can be shown on their own."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from math import log

from stepstack.context.index.bm25 import Bm25
from stepstack.context.index.file_terms import LARGEST_FILE
from stepstack.context.index.terms import Term, count_terms
from stepstack.core.text import is_binary
from stepstack.core.tokens import estimate_tokens
from stepstack.syntax.grammars import language_of
from stepstack.syntax.outline import Definition, definitions, walk
from stepstack.syntax.statements import bare_lines
from stepstack.workspace.snapshot import Snapshot

PASSAGE = "passage"
"""The kind of a part that is no definition: prose, data, or loose statements."""
FUNCTIONS = ("function", "method")

_PASSAGE_LINES = 12
_PARTS = Bm25(saturation=1.2, length_penalty=1 / 3)
_IMPORT = re.compile(
    r"import\b|from \S+ import\b|(?:pub )?use |#\s*include\b|package \w|using \w"
    r"|(?:const|let|var) .*\brequire\("
)
_HEADING = re.compile(r"#{1,6} \S|\[[\w.\[\]-]+\]$")
_WORD = re.compile(r"[^\W\d]\w*")


class Source:
    """A text file of the project. Lines count from 1."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = text.removesuffix("\n").split("\n") if text else []

    def between(self, first: int, last: int) -> str:
        return "\n".join(self.lines[first - 1 : last])

    def fits(self, tokens: float) -> bool:
        return len(self.text) <= 4 * tokens and self.tokens <= tokens

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(self.text)

    @cached_property
    def definitions(self) -> list[Definition]:
        return definitions(self.path, self.text)

    def named(self, name: str) -> list[Definition]:
        """Return the definitions with this name. `add` and `Cart.add` both find the method."""
        same_name = self._by_name.get(name.rpartition(".")[2], [])
        return [each for each in same_name if f".{each.qualified}".endswith(f".{name}")]

    def around(self, line: int) -> list[Definition]:
        """Return the definitions that hold the line, outermost first."""
        found: list[Definition] = []
        level: list[Definition] | tuple[Definition, ...] = self.definitions
        while (at := bisect_right(level, line, key=_first_line)) and level[at - 1].last >= line:
            found.append(level[at - 1])
            level = found[-1].children
        return found

    def code(self, first: int, last: int) -> str:
        """Return these lines, without Python's comments and plain strings."""
        text = self.between(first, last)
        if language_of(self.path) != "python":
            return text
        formatted = re.findall(r"""\b[rR]?[fF][rR]?["'].*""", text)
        return "\n".join([*bare_lines(text), *re.findall(r"\{[^{}]*\}", "\n".join(formatted))])

    @cached_property
    def imports(self) -> list[tuple[int, int]]:
        """The lines of each import at the top level."""
        found = []
        for first, line in enumerate(self.lines, 1):
            if _IMPORT.match(line) and not self.around(first):
                last = first
                closer = {"(": ")", "{": "}"}.get(line.partition("#")[0].rstrip()[-1:])
                while closer and last < len(self.lines) and closer not in self.lines[last - 1]:
                    last += 1
                found.append((first, last))
        return found

    @cached_property
    def parts(self) -> list[Definition]:
        """Functions, and passages for all that lies between them, in order."""
        parts: list[Definition] = []
        line = 1
        for function in _functions(self.definitions):
            parts += [*self._passages(line, function.first - 1), function]
            line = function.last + 1
        return [*parts, *self._passages(line, len(self.lines))]

    @cached_property
    def outline(self) -> list[Definition]:
        """What an outline lists: definitions, or else headings."""
        if language_of(self.path):
            return [each for each in walk(self.definitions) if each.kind != "variable"]
        return [passage(at, at) for at, line in enumerate(self.lines, 1) if _HEADING.match(line)]

    def relevant(self, weights: Mapping[Term, float]) -> list[tuple[float, Definition]]:
        """Return the parts that have any of these terms, best first, by BM25 within this file."""
        parts = self.parts
        postings = ((weight, self._postings.get(term, {})) for term, weight in weights.items())
        scores = _PARTS.scores(
            (
                (weight * log(1 + len(parts) / (1 + len(found))), found)
                for weight, found in postings
            ),
            lambda at: parts[at].last - parts[at].first + 1,
            max(1, len(self.lines) / max(1, len(parts))),
        )
        return [(scores[at], parts[at]) for at in sorted(scores, key=lambda at: (-scores[at], at))]

    @cached_property
    def _by_name(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = {}
        for definition in walk(self.definitions):
            found.setdefault(definition.name, []).append(definition)
        return found

    @cached_property
    def _postings(self) -> dict[Term, dict[int, int]]:
        postings: dict[Term, dict[int, int]] = {}
        for at, part in enumerate(self.parts):
            title = f"{part.qualified} {part.name} {part.name}"
            counts: Counter[Term] = count_terms(f"{title} {self.between(part.first, part.last)}")
            for term, count in counts.items():
                postings.setdefault(term, {})[at] = count
        return postings

    def _passages(self, first: int, last: int) -> Iterator[Definition]:
        start = end = 0
        for number in range(first, last + 1):
            line = self.lines[number - 1]
            if not line.strip():
                continue
            length = number - start
            after_break = number > end + 1 and (
                length > _PASSAGE_LINES // 2 or _HEADING.match(line)
            )
            if start and (after_break or length >= 2 * _PASSAGE_LINES):
                yield passage(start, end)
                start = 0
            start, end = start or number, number
        if start:
            yield passage(start, end)


def passage(first: int, last: int) -> Definition:
    return Definition("", "", PASSAGE, first, last, first)


def words_of(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text)))


def open_source(tree: Snapshot, path: str) -> Source | None:
    """Open a file, or return None if it is missing, hidden from models, binary or too large."""
    if path not in tree.paths or not tree.visible(path) or tree.size(path) > LARGEST_FILE:
        return None
    data = tree.read(path)
    return None if data is None or is_binary(data) else _source(path, tree.as_text(path, data))


@lru_cache(maxsize=24)
def _source(path: str, text: str) -> Source:
    return Source(path, text)


def _first_line(definition: Definition) -> int:
    return definition.first


def _functions(found: Iterable[Definition]) -> Iterator[Definition]:
    for definition in found:
        if definition.kind in FUNCTIONS:
            yield definition
        else:
            yield from _functions(definition.children)
