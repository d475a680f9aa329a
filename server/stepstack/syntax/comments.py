"""Finds the comments that start with `ai:`, which are requests."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from stepstack.core.text import split_lines, with_lf
from stepstack.syntax.grammars import language_of, suffix_of

_QUOTED = r'"(?:[^"\\\n]++|\\.)*+"' + r"|(?<!\w)'(?:[^'\\\n]++|\\.)*+'"
_PYTHON_STRINGS = (
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"""'
    r"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"
    r'|"(?:[^"\\\n]++|\\.)*+"'
    r"|'(?:[^'\\\n]++|\\.)*+'"
)
_HTML = r"<!--.*?-->"
_SLASHES = r"//[^\n]*|/\*.*?\*/"
_SYNTAX = {
    "python": (_PYTHON_STRINGS, r"#[^\n]*"),
    "braces": (_QUOTED + r"|`(?:[^`\\]++|\\.)*+`", _SLASHES),
    "rust": (r'"(?:[^"\\]++|\\.)*+"' + r"|'\\?.'", _SLASHES),
    "prose": (r"```.*?```|`[^`\n]*`", _HTML),
    "other": (_QUOTED, rf"{_HTML}|(?<!\S)(?:/\*.*?\*/|(?:#+|//+|--+|;+|%+)[ \t]*[aA][iI]:[^\n]*)"),
}
_HINT = re.compile(r"[#/*;%!-][ \t\r\n]*[aA][iI]:")
_REQUEST = re.compile(r"(<!--|/\*+|//[/!]*|#+|--+|;+|%+)(\s*)ai:(.*)", re.IGNORECASE | re.DOTALL)
_DIRECTIVE = re.compile(r"[\w-]+:|noqa|eslint|prettier|shellcheck")


@dataclass(frozen=True)
class AiComment:
    first: int
    """Counted from 1."""
    last: int
    text: str
    """The request, on one line."""
    start: int = 0
    """Characters before the comment on its first line."""
    end: int | None = None
    """Where it stops on its last line, if code may follow."""


def ai_comments(path: str, text: str) -> list[AiComment]:
    """Return the requests in order, without empty ones and look-alikes inside strings."""
    if not _HINT.search(text):
        return []
    text = with_lf(text)
    lines = text.split("\n")
    found = []
    number = offset = 0
    for start, request in _requests(path, text):
        number += text.count("\n", offset, start)
        offset = start
        column = start - text.rfind("\n", 0, start) - 1
        block = request[1].startswith(("/*", "<!--"))
        found.append(
            _block(request, number, column) if block else _lines(request, lines, number, column)
        )
    return [comment for comment in found if comment.text]


def without(text: str, comment: AiComment) -> str:
    """Remove the comment, and its lines too if they hold nothing else."""
    lines = split_lines(text)
    first, last = lines[comment.first - 1], lines[comment.last - 1]
    body = last.rstrip("\r\n")
    head = first[: comment.start]
    tail = "" if comment.end is None else body[comment.end :].lstrip()
    kept = head + tail if tail else head.rstrip()
    lines[comment.first - 1 : comment.last] = [kept + last[len(body) :]] if kept else []
    return "".join(lines)


def _requests(path: str, text: str) -> Iterator[tuple[int, re.Match[str]]]:
    for token in _tokens(_family(path)).finditer(text):
        if token[1] and (request := _REQUEST.match(token[1])):
            yield token.start(), request


def _family(path: str) -> str:
    if language := language_of(path):
        return language if language in _SYNTAX else "braces"
    return "prose" if suffix_of(path) in ("md", "markdown", "mdx") else "other"


@functools.cache
def _tokens(family: str) -> re.Pattern[str]:
    strings, comments = _SYNTAX[family]
    return re.compile(f"{strings}|({comments})", re.DOTALL)


def _block(request: re.Match[str], number: int, column: int) -> AiComment:
    rows = request[0].split("\n")
    words = re.sub(r"\n\s*\*(?!/)|\*+/$|-->$", " ", request[3]).split()
    end = len(rows[-1]) + (column if len(rows) == 1 else 0)
    return AiComment(number + 1, number + len(rows), " ".join(words), column, end)


def _lines(request: re.Match[str], lines: list[str], number: int, column: int) -> AiComment:
    opening = lines[number][:column] + request[1]
    parts = [request[3].strip()]
    if not lines[number][:column].strip():
        for line in lines[number + 1 :]:
            rest = line.removeprefix(opening)
            if rest == line or not _continues(parts[-1], rest, len(request[2])):
                break
            parts.append(rest.strip())
    return AiComment(number + 1, number + len(parts), " ".join(parts).strip(), column)


def _continues(previous: str, rest: str, gap: int) -> bool:
    """Check whether a comment line continues the request, and does not merely follow it."""
    words = rest.lstrip()
    if not words or _DIRECTIVE.match(words):
        return False
    indented = len(rest) - len(words) > max(gap, 1)
    return indented or previous[-1:] in ",:" or (words[0].islower() and previous[-1] not in ".!?")
