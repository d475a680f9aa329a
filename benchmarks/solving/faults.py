"""The faults that can be planted in a function, each as a stretch of source and its new text."""

import ast
import itertools
from collections.abc import Iterator

Place = tuple[int, int]
Fault = tuple[Place, Place, str]

SWAPS = {
    ast.Add: "-",
    ast.Sub: "+",
    ast.Mult: "+",
    ast.Lt: ">=",
    ast.LtE: "<",
    ast.Gt: "<=",
    ast.GtE: ">",
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Is: "is not",
    ast.IsNot: "is",
    ast.In: "not in",
    ast.NotIn: "in",
    ast.And: "or",
    ast.Or: "and",
}


def emptied(function: ast.FunctionDef) -> Iterator[Fault]:
    body = function.body[1:] if ast.get_docstring(function) else function.body
    if body and 1 <= body[-1].end_lineno - body[0].lineno < 12 and not hasattr(body[0], "name"):
        yield _start(body[0]), _end(body[-1]), "raise NotImplementedError"


def wrong_operator(function: ast.FunctionDef) -> Iterator[Fault]:
    for node in _nodes(function):
        match node:
            case (
                ast.BinOp(left, operator, right)
                | ast.Compare(left, [operator], [right])
                | ast.BoolOp(operator, [left, right])
            ) if type(operator) in SWAPS and _only_operator_between(left, right):
                yield _end(left), _start(right), f" {SWAPS[type(operator)]} "
            case ast.UnaryOp(ast.Not(), operand) if operand.col_offset == node.col_offset + 4:
                yield _start(node), _start(operand), ""


def missing_line(function: ast.FunctionDef) -> Iterator[Fault]:
    """A statement that changes something is gone."""
    for node in _with_siblings(function):
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        if is_call or isinstance(node, ast.Assign | ast.AugAssign | ast.Break | ast.Continue):
            yield (node.lineno, 0), (node.end_lineno + 1, 0), ""


def missing_case(function: ast.FunctionDef) -> Iterator[Fault]:
    """A short `if` without an `else` is gone, with all that it does."""
    for node in _with_siblings(function):
        if isinstance(node, ast.If) and not node.orelse and node.end_lineno - node.lineno <= 3:
            yield (node.lineno, 0), (node.end_lineno + 1, 0), ""


def wrong_variable(function: ast.FunctionDef) -> Iterator[Fault]:
    for fault in wrong_value(function):
        if fault[2].isidentifier() and fault[2] not in ("True", "False"):
            yield fault


def wrong_value(function: ast.FunctionDef) -> Iterator[Fault]:
    """Another constant, or another of the function's variables."""
    names = [node for node in _nodes(function) if isinstance(node, ast.Name)]
    parameters = [each.arg for each in function.args.args if each.arg not in ("self", "cls")]
    assigned = sorted(names, key=_start)
    for node in _nodes(function):
        match node:
            case ast.Constant(bool(value)):
                yield _start(node), _end(node), str(not value)
            case ast.Constant(int(value)):
                yield _start(node), _end(node), str(value + 1)
            case ast.Name(name, ast.Load()):
                earlier = [each for each in assigned if each.lineno < node.lineno]
                stored = [each.id for each in earlier if isinstance(each.ctx, ast.Store)]
                known = list(dict.fromkeys([*parameters, *stored]))
                if name in known and len(known) > 1:
                    yield _start(node), _end(node), known[known.index(name) - 1]


def planted(text: bytes, *faults: Fault) -> str:
    """Return the source with these faults, which do not overlap."""
    for start, end, replacement in sorted(faults, reverse=True):
        lines = [*text.splitlines(keepends=True), b""]
        head = b"".join(lines[: start[0] - 1]) + lines[start[0] - 1][: start[1]]
        tail = lines[end[0] - 1][end[1] :] + b"".join(lines[end[0] :])
        text = head + replacement.encode() + tail
    return text.decode()


def _nodes(function: ast.FunctionDef) -> Iterator[ast.AST]:
    return itertools.chain.from_iterable(map(ast.walk, function.body))


def _with_siblings(function: ast.FunctionDef) -> Iterator[ast.stmt]:
    """Yield the statements that have lines of their own, and whose block can do without them."""
    for node in ast.walk(function):
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            if isinstance(block, list) and len({each.lineno for each in block}) == len(block) > 1:
                yield from block


def _only_operator_between(left: ast.expr, right: ast.expr) -> bool:
    simple = (ast.Name, ast.Constant, ast.Attribute, ast.Call, ast.Subscript, ast.Compare)
    return (
        left.end_lineno == right.lineno and isinstance(left, simple) and isinstance(right, simple)
    )


def _start(node: ast.stmt | ast.expr) -> Place:
    return node.lineno, node.col_offset


def _end(node: ast.stmt | ast.expr) -> Place:
    return node.end_lineno, node.end_col_offset
