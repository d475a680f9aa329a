"""Finds the paths and names that a request spells out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_PATH = re.compile(
    r"(?<![\w.@+/\\-])((?:[\w.@+-]*+[/\\])*+[\w.@+-]*\.[A-Za-z]\w*+)"
    r"(?:(?:\",? line |, line |:|#L|\()(\d{1,9}))?(?:, in (\w+)|::([\w:]+))?"
)
_NAME = re.compile(r"(?<![\w.])\.?([^\W\d]\w*+(?:(?:\.|::|#)[^\W\d]\w*+)*+)")
_SEPARATOR = re.compile(r"\.|::|#")
_COMPOUND = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]|[a-z][0-9]")
_KIND_WORD = re.compile(r"\b(?:function|method|class|def|func|fn|struct|constant)\b")


@dataclass(frozen=True)
class PathMention:
    """A path as it was written, which may be longer or shorter than the project's."""

    path: str
    line: int = 0
    function: str = ""


@dataclass(frozen=True)
class Name:
    parts: tuple[str, ...]
    sure: bool
    """It is written as code. The word "total" may mean the function `total`, or may not."""


def places_in(text: str) -> list[PathMention]:
    """Return the paths in a text, likeliest cause first: a Python traceback is read backwards."""
    places = [
        PathMention(
            found[1].replace("\\", "/").removeprefix("./"),
            int(found[2] or 0),
            found[3] or (found[4] or "").rpartition(":")[2],
        )
        for found in _PATH.finditer(text)
    ]
    return list(dict.fromkeys(reversed(places) if 'File "' in text else places))


def names_in(text: str) -> list[Name]:
    found: dict[tuple[str, ...], bool] = {}
    for parts, sure in _names(text):
        found[parts] = sure or found.get(parts, False)
    return [Name(parts, sure) for parts, sure in found.items()]


def _names(text: str) -> Iterator[tuple[tuple[str, ...], bool]]:
    for found in _NAME.finditer(text):
        parts = tuple(_SEPARATOR.split(found[1]))
        start, end = found.span()
        beside = (*text[max(0, start - 10) : start].split()[-1:], *text[end : end + 10].split()[:1])
        sure = (
            len(parts) > 1
            or text[end : end + 1] in ("(", "`")
            or _COMPOUND.search(found[1])
            or any(map(_KIND_WORD.match, beside))
        )
        yield parts, bool(sure)
