"""Splits Python functions into statements and the heads of `if`, `while`, `for` and `with`."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepstack.core.text import split_lines
from stepstack.syntax.python_ast import parse_python

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Clause:
    first: int
    last: int
    function: int
    """The line of the nearest `def` around it."""
    reads: frozenset[str]
    writes: frozenset[str]
    branches: tuple[int, ...] = ()
    """For a condition, the first line of each block that it chooses between."""


def clauses(text: str) -> list[Clause]:
    """Return the clauses in order. There are none in text that does not parse."""
    try:
        return list(_within(parse_python(text), 0, split_lines(text)))
    except (SyntaxError, ValueError, RecursionError):
        return []


def _within(parent: ast.AST, function: int, lines: Sequence[str]) -> Iterator[Clause]:
    for node in ast.iter_child_nodes(parent):
        if function and isinstance(node, ast.stmt) and (parts := own_parts(node)):
            last = max(part.end_lineno or 0 for part in parts)
            body = getattr(node, "body", None)
            while body and last + 1 < body[0].lineno and lines[last].lstrip().startswith(")"):
                last += 1
            inner = [each for part in parts for each in ast.walk(part)]
            blocks = [node.body, node.orelse] if isinstance(node, ast.If | ast.While) else []
            branches = tuple(block[0].lineno for block in blocks if block)
            reads, writes = _names(inner, ast.Load), _names(inner, ast.Store)
            yield Clause(node.lineno, last, function, reads, writes, branches)
        if not isinstance(node, ast.expr):
            yield from _within(
                node, node.lineno if isinstance(node, _FUNCTIONS) else function, lines
            )


def own_parts(node: ast.stmt) -> Sequence[ast.stmt | ast.expr]:
    """Return the statement, or the expressions in its head if it opens a block."""
    match node:
        case ast.If(test) | ast.While(test):
            return [test]
        case ast.For(target, source) | ast.AsyncFor(target, source):
            return [target, source]
        case ast.With(items) | ast.AsyncWith(items):
            return [
                part for item in items for part in (item.context_expr, item.optional_vars) if part
            ]
        case ast.Match(subject):
            return [subject]
        case ast.Expr(ast.Constant(str())):
            return []
    return [] if hasattr(node, "body") else [node]


def _names(nodes: Sequence[ast.AST], context: type[ast.expr_context]) -> frozenset[str]:
    """Return the variables, and the attributes with a dot before them."""
    return frozenset(
        node.id if isinstance(node, ast.Name) else f".{node.attr}"
        for node in nodes
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, context)
    ) - {"self", "cls"}
