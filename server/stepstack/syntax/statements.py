"""Finds Python's statements from indentation and brackets alone.

It is several times faster than a parser, and it copes with files that do not parse or that use
syntax newer than this interpreter.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from stepstack.core.text import with_lf

_STRING_OR_COMMENT = re.compile(
    r"#[^\n]*"
    r'|"""(?:[^"\\]++|\\.|"(?!""))*+"""'
    r"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'(?:[^'\\\n]++|\\.)*+'?",
    re.DOTALL,
)
_DEFINITION = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)")
_ASSIGNMENT = re.compile(
    r"type\s+(\w+)\s*[\[=]"
    r"|(?!(?:else|try|finally|except|lambda)\b)(\w+(?:\s*,\s*\w+)*+)\s*(?:=(?!=)|:(?!=)\s*\S)"
)
_CLAUSE = re.compile(r"(?:else|elif|except|finally)\b")
_DEEPEST = 100  # CPython's own limit; it keeps recursion over the tree safe.


@dataclass(slots=True)
class Statement:
    """A statement with its `else` and `except` clauses. Lines count from 1."""

    first: int
    """With decorators."""
    opening: int
    """After decorators."""
    header: int
    """The last line before the body."""
    last: int
    indent: str
    code: str
    """The header on one line, without comments, and with each string emptied to `""`."""
    children: list["Statement"] = field(default_factory=list)

    @property
    def keyword(self) -> str:
        """`def`, `class` or nothing."""
        found = _DEFINITION.match(self.code)
        return found[1] if found else ""

    @property
    def name(self) -> str:
        """What it defines or assigns, if anything."""
        if found := _DEFINITION.match(self.code):
            return found[2]
        found = _ASSIGNMENT.match(self.code)
        return "".join((found[1] or found[2]).split()) if found else ""


def bare_lines(text: str) -> list[str]:
    """Return the lines with comments removed and strings emptied. Lines in a string end in `\\`."""
    return _STRING_OR_COMMENT.sub(_emptied, with_lf(text)).split("\n")


def without_comments(text: str) -> str:
    uncommented = _STRING_OR_COMMENT.sub(
        lambda found: "\0" if found[0][0] == "#" else found[0], text
    )
    return re.sub(r"[ \t]*\0", "", uncommented)


def statements(text: str) -> list[Statement]:
    top: list[Statement] = []
    open_: list[tuple[int, Statement]] = []
    for statement in _logical_lines(bare_lines(text)):
        width = len(statement.indent.expandtabs(8))
        while open_ and (open_[-1][0] >= width or len(open_) > _DEEPEST):
            open_.pop()
        siblings = open_[-1][1].children if open_ else top
        for _, parent in open_:
            parent.last = statement.last
        if siblings and siblings[-1].code.startswith("@"):
            statement.first = siblings.pop().first
        if siblings and _CLAUSE.match(statement.code):
            siblings[-1].last = statement.last
        else:
            siblings.append(statement)
        open_.append((width, siblings[-1]))
    return top


def _emptied(found: re.Match[str]) -> str:
    token = found[0]
    return "" if token[0] == "#" else '""' + "\\\n" * token.count("\n") + " " * ("\n" in token)


def _logical_lines(lines: list[str], unclosed: Collection[int] = ()) -> list[Statement]:
    """Join continued lines. A statement that starts on an `unclosed` line ends by indentation."""
    found: list[Statement] = []
    parts: list[list[str]] = []
    left_open = set()
    depth = 0
    continued = False
    for number, line in enumerate(lines, 1):
        code = line.strip()
        if not code and not continued:
            continue
        indent = line[: len(line) - len(line.lstrip())].rpartition("\f")[2]
        if depth and not continued:
            outside = found[-1].first in unclosed and len(indent) <= len(found[-1].indent)
            # A definition cannot be inside brackets, so one was left open.
            if _DEFINITION.match(code) or (outside and code[0] not in ")]}"):
                left_open.add(found[-1].first)
                depth = 0
        if continued or depth:
            found[-1].header = found[-1].last = number
        else:
            found.append(Statement(number, number, number, number, indent, ""))
            parts.append([])
        continued = code.endswith("\\")
        parts[-1].append(code.removesuffix("\\"))
        opened = code.count("(") + code.count("[") + code.count("{")
        depth = max(0, depth + opened - code.count(")") - code.count("]") - code.count("}"))
    if depth:
        left_open.add(found[-1].first)
    if left_open and not unclosed:
        return _logical_lines(lines, left_open)
    for statement, pieces in zip(found, parts, strict=True):
        statement.code = " ".join(pieces).strip()
    return found
