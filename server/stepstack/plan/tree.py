"""Defines and walks the parts of a plan: Python statements, and list items in words."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stepstack.plan.primitives import PRIMITIVES, is_placeholder

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True, eq=False)
class ListStep:
    """A step of a Markdown list."""

    text: str
    files: tuple[str, ...] = ()
    substeps: tuple["Statement", ...] = ()


Statement = ast.stmt | ListStep


def called(node: ast.AST | ListStep | None) -> str:
    """Return the name of the primitive or placeholder that a node calls, or ""."""
    match node:
        case ast.Call(func=ast.Name(id=name)) if name in PRIMITIVES or is_placeholder(name):
            return name
    return ""


def outer_call(statement: Statement) -> ast.Call | None:
    """Return the call in `call()` or `result = call()`."""
    match statement:
        case ast.Expr(value=ast.Call() as call) | ast.Assign(value=ast.Call() as call):
            return call if called(call) else None
    return None


def nodes(statements: Iterable[Statement]) -> Iterator[ast.AST | ListStep]:
    """Yield every node of the statements, but not of sub-steps, which are plans of their own."""
    for statement in statements:
        if isinstance(statement, ListStep):
            yield statement
        else:
            yield from ast.walk(statement)


def variables_read(statements: Iterable[Statement]) -> dict[str, ast.Name]:
    found: dict[str, ast.Name] = {}
    functions = set()
    for node in nodes(statements):
        match node:
            case ast.Call():
                functions.add(node.func)
            case ast.AugAssign(target=ast.Name() as name):
                found.setdefault(name.id, name)
            case ast.Name(ctx=ast.Load()) if node not in functions:
                found.setdefault(node.id, node)
    return found


def variables_written(parts: Iterable[ast.AST | ListStep]) -> list[str]:
    return [
        part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    ]


def constant(node: ast.expr) -> object:
    """Return the node's value if it is plain text, a number or a list of those; else the node."""
    match node:
        case ast.Constant():
            return node.value
        case ast.List() | ast.Tuple():
            members = [constant(member) for member in node.elts]
            return node if any(isinstance(member, ast.AST) for member in members) else members
    return node


def arguments_of(call: ast.Call) -> tuple[list[object], dict[str, object]]:
    """Return a call's positional and keyword arguments, each as `constant` gives it."""
    keywords = {keyword.arg or "": constant(keyword.value) for keyword in call.keywords}
    return [constant(argument) for argument in call.args], keywords
