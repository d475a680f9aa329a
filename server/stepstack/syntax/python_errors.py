"""Finds the syntax errors that an edit brought into a Python file."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from stepstack.core.findings import Finding
from stepstack.syntax.python_ast import FILENAME, PARSING
from stepstack.syntax.statements import Statement, statements

_MAY_BE_NEWER = re.compile(
    r"\b(?:def|class)\s+\w+\s*\[|\btype\s+\w+\s*[\[=]|\b(?:[ft]r?|r[ft])[\"']"
    r"|\bexcept\b[^(:\n]+,|\blazy\s+(?:import|from)\b",
    re.IGNORECASE,
)
_LONGEST_FOR_LIBCST = 1500


@dataclass(frozen=True)
class _Piece:
    """A statement, made to stand alone."""

    source: str
    offset: int


def new_python_errors(old: str | None, new: str) -> list[Finding]:
    whole = _error(new)
    if whole is None:
        return []
    old_pieces, new_pieces = list(_pieces(old or "")), list(_pieces(new))
    errors, has_newer_syntax = _errors_among(new_pieces, old_pieces)
    if old is None or _error(old) is None:
        return errors if has_newer_syntax else [whole]
    old_errors, _ = _errors_among(old_pieces, new_pieces)
    if len(errors) > len(old_errors):
        excuses = Counter(error.message for error in old_errors)
        fresh = []
        for error in errors:
            excuses[error.message] -= 1
            if excuses[error.message] < 0:
                fresh.append(error)
        return fresh
    # Fixing one error may uncover the next, which is on a line that was there already.
    old_lines, new_lines = set(old.split("\n")), ["", *new.split("\n"), ""]
    messages = {error.message for error in old_errors}
    return [e for e in errors if e.message not in messages and new_lines[e.line] not in old_lines]


def is_well_formed(source: str, error: Finding) -> bool:
    """Check whether the code parses with each statement in its place, even if it won't compile."""
    misplaced = re.search(r"outside|in loop", error.message)
    return not misplaced and _error(source, ast.PyCF_ONLY_AST) is None


def is_safe_for_libcst(source: str) -> bool:
    """Check that the code is not so deep that LibCST's native parser would crash the process."""
    pending = statements(source)
    while pending:
        statement = pending.pop()
        if len(statement.code) > _LONGEST_FOR_LIBCST:
            return False
        pending += statement.children
    depths = accumulate(1 if mark in "([{" else -1 for mark in re.findall(r"[][(){}]", source))
    is_long = source.count("elif") > 200 or max(map(len, source.split("\n"))) > _LONGEST_FOR_LIBCST
    return not is_long and max(depths, default=0) < 30


def _errors_among(pieces: list[_Piece], unless_in: list[_Piece]) -> tuple[list[Finding], bool]:
    unchanged = {piece.source for piece in unless_in}
    errors, has_newer_syntax = [], False
    for piece in pieces:
        error = None if piece.source in unchanged else _error(piece.source)
        if error and _is_newer_syntax(piece.source):
            has_newer_syntax = True
        elif error:
            line = min(max(error.line, 1), piece.source.count("\n")) + piece.offset
            message = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.message)
            errors.append(replace(error, line=line, message=message))
    return errors, has_newer_syntax


def _pieces(text: str) -> Iterator[_Piece]:
    lines = text.split("\n")

    def split(body: list[Statement], indent: str) -> Iterator[_Piece]:
        for statement in body:
            by_member = statement.keyword == "class" and statement.children
            last = statement.header if by_member else statement.last
            source = "\n".join(lines[statement.first - 1 : last]) + "\n"
            if by_member:
                source += statement.indent + " pass\n"
            opening = f"class _:\n{indent}pass\n" if indent else ""
            yield _Piece(opening + source, statement.first - 1 - opening.count("\n"))
            if by_member:
                yield from split(statement.children, statement.children[0].indent)

    return split(statements(text), "")


def _error(source: str, flags: int = 0) -> Finding | None:
    try:
        with PARSING:
            compile(source, FILENAME, "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    except SyntaxError as error:
        column = max(error.offset or 0, 0)
        return Finding("", error.lineno or 0, "syntax-error", error.msg, column=column)
    except (ValueError, RecursionError, MemoryError) as error:
        return Finding("", 0, "syntax-error", str(error) or "the code is nested too deeply")
    return None


def _is_newer_syntax(source: str) -> bool:
    error = _error(source, ast.PyCF_ONLY_AST)
    if not error or not _MAY_BE_NEWER.search(source) or not is_safe_for_libcst(source):
        return False
    import libcst

    try:
        libcst.parse_module(source)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError, RecursionError):
        return False
    return True
