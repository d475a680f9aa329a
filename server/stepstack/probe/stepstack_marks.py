"""Compiles a module with a mark before some of its statements.

A mark is the expression `table[key]`, whose value is None. It has the place of its statement, so
tracebacks, debuggers and the project's own coverage see the same lines as without it.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping
from types import CodeType
from typing import Any


def compile_with_marks(source: bytes, file: str, table: str, keys: Mapping[int, str]) -> CodeType:
    """Return the module's code. `keys` has the key for each line that is to be marked."""
    module = ast.parse(source, file)
    _Marker(table, keys).mark(module)
    code: CodeType = compile(module, file, "exec", dont_inherit=True)
    return code


class _Marker:
    def __init__(self, table: str, keys: Mapping[int, str]) -> None:
        self._table, self._keys = table, keys

    def mark(self, node: Any) -> None:
        for name in ("body", "orelse", "finalbody"):
            if statements := getattr(node, name, None):
                setattr(node, name, self._statements(statements))
        for handler in getattr(node, "handlers", ()):
            self._handler(handler)
        if hasattr(node, "cases"):
            node.cases = [each for case in node.cases for each in self._cases(case)]

    def _statements(self, statements: list[Any]) -> list[ast.stmt]:
        marked: list[ast.stmt] = []
        waiting: list[ast.stmt] = []
        for statement in statements:
            self.mark(statement)
            places = [*getattr(statement, "decorator_list", ()), statement]
            waiting += [self._line(place) for place in places if place.lineno in self._keys]
            if not _must_come_first(statement):
                marked += waiting
                waiting = []
            marked.append(statement)
        return marked + waiting

    def _handler(self, handler: ast.ExceptHandler) -> None:
        """Mark an `except` line, which runs whenever an exception is compared with it."""
        self.mark(handler)
        if handler.lineno not in self._keys:
            return
        if handler.type is None:
            handler.body.insert(0, self._line(handler))
        else:
            either = ast.BoolOp(ast.Or(), [self._line(handler).value, handler.type])
            handler.type = ast.copy_location(either, handler.type)

    def _cases(self, case: Any) -> list[Any]:
        """Mark a `case` line, with a case before it that is always tried and never taken."""
        self.mark(case)
        place = case.pattern
        if place.lineno not in self._keys:
            return [case]
        anything = ast.copy_location(ast.MatchAs(), place)
        nothing = ast.copy_location(ast.Pass(), place)
        return [ast.match_case(anything, self._line(place).value, [nothing]), case]

    def _line(self, place: Any) -> ast.Expr:
        key = ast.Constant(self._keys[place.lineno])
        mark = ast.Expr(ast.Subscript(ast.Name(self._table, ast.Load()), key, ast.Load()))
        mark.lineno = mark.end_lineno = place.lineno
        mark.col_offset = mark.end_col_offset = place.col_offset
        return ast.fix_missing_locations(mark)


def _must_come_first(statement: ast.stmt) -> bool:
    """Return whether the statement may be a docstring, or imports from `__future__`."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
