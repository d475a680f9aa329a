"""Reads Python's items without a parser, so that big or broken files cost nothing extra."""

import re
from collections.abc import Iterator, Sequence

from stepstack.edits.definitions.indentation import indent_of
from stepstack.edits.definitions.items import CodeItem, ItemKind, ParsedCode, start_of_comments
from stepstack.syntax.statements import Statement, statements

_IMPORT = re.compile(r"import\s|from\s+[\w.]+\s*import\b")
_MAIN = re.compile(r'if\s*\(?(?:__name__\s*==\s*""|""\s*==\s*__name__)')
_DOCSTRING = re.compile(r'[ru]?""', re.IGNORECASE)
_TAKES_SELF = re.compile(r"[^(]*\(\s*(?:self|cls)\b")
_ROLE = re.compile(r"@(?:\w+\.)*(setter|deleter|overload|register)\b")
_METHOD_DECORATOR = re.compile(r"@(?:staticmethod|classmethod|property)\b")
_TARGETS = re.compile(r"(?:\w+(?:\s*,\s*\w+)*+\s*=(?!=)\s*)+")


def read_python(lines: Sequence[str]) -> ParsedCode:
    return ParsedCode(lines, _items(statements("\n".join(lines)), lines, 0, len(lines)))


def _items(
    body: list[Statement],
    lines: Sequence[str],
    earliest: int,
    limit: int,
    in_function: bool = False,
) -> tuple[CodeItem, ...]:
    """Return the items of a body. In a function, read only the start and nested definitions."""
    items: list[CodeItem] = []
    flat = list(_flattened(body))
    for number, statement in enumerate(flat):
        opens_body = number == 0 or (number == 1 and items[0].kind == "docstring")
        if not in_function or opens_body or statement.keyword:
            latest = flat[number + 1].first - 1 if number + 1 < len(flat) else limit
            items.append(_item(statement, lines, earliest, latest, not number, in_function))
            earliest = items[-1].stop
    return tuple(items)


def _opens_block(statement: Statement) -> bool:
    return bool(statement.keyword) or ":" in statement.code


def _flattened(body: list[Statement]) -> Iterator[Statement]:
    """Yield the statements, lifting out a method that a reply indented under an import."""
    for statement in body:
        yield statement
        if statement.children and not _opens_block(statement):
            yield from _flattened(statement.children)


def _item(
    statement: Statement,
    lines: Sequence[str],
    earliest: int,
    limit: int,
    first: bool,
    in_function: bool,
) -> CodeItem:
    kind = _kind(statement, first)
    start, opening, body = statement.first - 1, statement.opening - 1, statement.header
    has_block = bool(statement.children) and _opens_block(statement)
    stop = statement.last if has_block else body
    if statement.code.endswith(":") or has_block:
        stop = _with_trailing_comments(lines, stop, limit, statement.indent)
    decorators = " ".join(map(str.strip, lines[start:opening]))
    role = found[1] if (found := _ROLE.search(decorators)) else ""
    if role in ("overload", "register"):
        role = "".join((decorators + statement.code).split())
    targets = _TARGETS.match(statement.code) if kind == "variable" else None
    is_method = _TAKES_SELF.match(statement.code) or _METHOD_DECORATOR.search(decorators)
    children: tuple[CodeItem, ...] = ()
    if has_block and (statement.keyword or not in_function):
        children = _items(statement.children, lines, body, stop, kind == "function")
    return CodeItem(
        kind,
        statement.name if kind in ("function", "class", "variable") else kind,
        start_of_comments(lines, start, earliest, ("#",)),
        start,
        opening,
        body,
        stop,
        statement.indent,
        signature=statement.code,
        role=role,
        holds=frozenset(re.findall(r"\w+", targets[0])) if targets else frozenset(),
        needs_class=kind == "function" and bool(is_method),
        shares_line=kind in ("variable", "import") and ";" in statement.code.rstrip(";"),
        children=children,
    )


def _kind(statement: Statement, first: bool) -> ItemKind:
    if keyword := statement.keyword:
        return "function" if keyword == "def" else "class"
    if statement.name:
        return "variable"
    if _IMPORT.match(statement.code):
        return "import"
    if first and _DOCSTRING.fullmatch(statement.code):
        return "docstring"
    return "main" if _MAIN.match(statement.code) else "loose"


def _with_trailing_comments(lines: Sequence[str], stop: int, limit: int, indent: str) -> int:
    for number in range(stop, limit):
        if lines[number].strip():
            if len(indent_of(lines[number])) <= len(indent):
                break
            stop = number + 1
    return stop
