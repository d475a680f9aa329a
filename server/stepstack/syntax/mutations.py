"""Lists the small edits of one Python statement that undo a common slip of the pen.

They are another operator, constant or name, operands in another order, a bound that is one off,
and a part left out. None removes a statement, which would only switch code off.
"""

import ast
import difflib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stepstack.syntax.clauses import own_parts
from stepstack.syntax.python_ast import parse_python

_ALIKE = (
    "< <= > >= == !=",
    "is|is not",
    "in|not in",
    "and or",
    "+ - * // / %",
    "& | ^",
    "<< >>",
    "+= -= *= =",
    "&= |= ^= =",
    "break continue",
    "min max",
    "any all",
    "lower upper",
    "floor ceil",
    "append extend",
    "keys values items",
    "startswith endswith",
    "strip lstrip rstrip",
    "find rfind",
    "split rsplit",
    "pop popleft",
)
_GROUPS = [group.split("|" if "not" in group else " ") for group in _ALIKE]
_OPERATOR = re.compile(r"is\s+not|not\s+in|[a-z]+|[-+*/%&|^<>=!]+")
_ATOMS = (ast.Name, ast.Constant, ast.Attribute, ast.Call, ast.Subscript, ast.List, ast.Dict)
_MOST_NAMES = 8
_MOST_DISTANT_NAMES = 3


class _Edit(NamedTuple):
    start: int
    end: int
    text: str
    cost: int = 1


@dataclass(frozen=True)
class Mutation:
    lines: tuple[str, ...]
    """They take the place of the statement's lines."""
    cost: int
    """From 1, for an edit that keeps the statement's form, to 3, for one that drops a part."""


class Mutator:
    """Mutates the statements of one file, whose text has LF line ends and parses."""

    def __init__(self, text: str) -> None:
        self._text, self._lines = text, text.split("\n")
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]
        self._nodes = list(ast.walk(parse_python(text)))

    def mutations(self, first: int, last: int) -> list[Mutation]:
        """Return the mutations of the statement, or the head of a block, on these lines."""
        statements = (n for n in self._nodes if isinstance(n, ast.stmt) and n.lineno == first)
        parts = [part for statement in statements for part in own_parts(statement)]
        variables = self._variables(first)
        edits = [edit for part in parts for edit in self._of_tree(part, variables)]
        tests = (n.test for n in self._nodes if isinstance(n, ast.If | ast.While | ast.IfExp))
        edits += [e for test in tests if first <= test.lineno <= last for e in self._negated(test)]
        start, end = self._starts[first - 1], self._starts[last] - 1
        found: dict[str, int] = {}
        for edit in sorted(edits, key=lambda each: each.cost):
            new = self._text[start : edit.start] + edit.text + self._text[edit.end : end]
            found.setdefault(new, edit.cost)
        found.pop(self._text[start:end], None)
        return [Mutation(tuple(text.split("\n")), cost) for text, cost in found.items()]

    def _of_tree(self, node: ast.AST, variables: Sequence[str]) -> Iterator[_Edit]:
        yield from self._operators(node)
        yield from self._values(node, variables)
        yield from self._reordered(node)
        yield from self._one_off(node)
        yield from self._shortened(node)
        # Before Python 3.12, the places of what is inside an f-string are wrong.
        for child in () if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node):
            yield from self._of_tree(child, variables)

    def _operators(self, node: ast.AST) -> Iterator[_Edit]:
        for left, right in itertools.pairwise(_operands(node)):
            if found := _OPERATOR.search(self._text, self._end(left), self._start(right)):
                yield from (_Edit(*found.span(), other) for other in _alike(found[0]))

    def _values(self, node: ast.AST, variables: Sequence[str]) -> Iterator[_Edit]:
        match node:
            case ast.Constant(bool(value)):
                yield self._replace(node, str(not value))
            case ast.Constant(int(value)):
                yield from (self._replace(node, str(n)) for n in (value + 1, value - 1))
                yield from (self._replace(node, each, 2) for each in ("0", "1", *variables))
            case ast.Break() | ast.Continue():
                yield from (self._replace(node, other) for other in _alike(self._source(node)))
            case ast.Name(name) if name in variables:
                yield from (self._replace(node, e) for e in _closest(name, variables, _MOST_NAMES))
            case ast.Name(name, ast.Load()) if name not in ("self", "cls"):
                used = (each.id for each in self._nodes if isinstance(each, ast.Name))
                yield from (self._replace(node, other) for other in _alike(name))
                yield from (self._replace(node, e, 2) for e in _closest(name, used, cutoff=0.6))
            case ast.Attribute(owner, name):
                end = self._end(node)
                siblings = _closest(name, self._attributes(self._source(owner)))
                yield from (_Edit(end - len(name), end, other) for other in _alike(name))
                yield from (_Edit(end - len(name), end, other, 2) for other in siblings)

    def _reordered(self, node: ast.AST) -> Iterator[_Edit]:
        parts: Sequence[ast.expr] = ()
        match node:
            case ast.Call(args=parts) | ast.Tuple(parts) | ast.List(parts):
                pass
            case ast.BinOp(left, _, right) | ast.Compare(left, [ast.In() | ast.NotIn()], [right]):
                parts = (left, right)
            case ast.IfExp(_, body, orelse):
                parts = (body, orelse)
        for one, other in itertools.combinations(parts[:4], 2):
            between = self._text[self._end(one) : self._start(other)]
            swapped = self._source(other) + between + self._source(one)
            yield _Edit(self._start(one), self._end(other), swapped)

    def _one_off(self, node: ast.AST) -> Iterator[_Edit]:
        bounds: Sequence[ast.expr | None] = ()
        match node:
            case ast.Call(args=bounds):
                pass
            case ast.Slice(lower, upper):
                bounds = (lower, upper)
            case ast.Subscript(slice=value) | ast.Return(value) | ast.Assign(value=value):
                bounds = (value,)
            case ast.Compare(comparators=bounds):
                pass
        for bound in bounds:
            if isinstance(bound, ast.Name | ast.Attribute | ast.Call | ast.BinOp | ast.Subscript):
                yield from (self._replace(bound, f"{self._source(bound)} {s} 1", 2) for s in "+-")

    def _shortened(self, node: ast.AST) -> Iterator[_Edit]:
        match node:
            case ast.UnaryOp(_, operand):
                yield self._replace(node, self._grouped(operand))
            case ast.BinOp(kept, _, ast.Constant()) | ast.BinOp(ast.Constant(), _, kept):
                yield self._replace(node, self._source(kept), 2)
            case ast.BinOp(left, _, right) | ast.BoolOp(_, [left, right]):
                yield from (self._replace(node, self._source(kept), 3) for kept in (left, right))
            case ast.Call(ast.Name(), [kept], []) | ast.Subscript(kept, ast.Slice()):
                yield self._replace(node, self._grouped(kept), 3)

    def _negated(self, test: ast.expr) -> Iterator[_Edit]:
        for part in test.values if isinstance(test, ast.BoolOp) else [test]:
            if isinstance(part, _ATOMS):
                yield self._replace(part, f"not {self._source(part)}")

    def _variables(self, line: int) -> list[str]:
        """Return the parameters and variables of the functions around the line."""
        inside = (
            each
            for function in self._nodes
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
            if function.lineno <= line <= (function.end_lineno or 0)
            for each in ast.walk(function)
        )
        names = (
            each.arg if isinstance(each, ast.arg) else each.id
            for each in inside
            if isinstance(each, ast.arg)
            or (isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store))
        )
        return [name for name in dict.fromkeys(names) if name not in ("self", "cls", "_")]

    def _attributes(self, owner: str) -> list[str]:
        return re.findall(rf"(?<![\w.]){re.escape(owner)}\.(\w+)", self._text)

    def _replace(self, node: ast.stmt | ast.expr, text: str, cost: int = 1) -> _Edit:
        return _Edit(self._start(node), self._end(node), text, cost)

    def _grouped(self, node: ast.expr) -> str:
        return self._source(node) if isinstance(node, _ATOMS) else f"({self._source(node)})"

    def _source(self, node: ast.stmt | ast.expr) -> str:
        return self._text[self._start(node) : self._end(node)]

    def _start(self, node: ast.stmt | ast.expr) -> int:
        return self._offset(node.lineno, node.col_offset)

    def _end(self, node: ast.stmt | ast.expr) -> int:
        return self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        """Python counts columns in the bytes of UTF-8."""
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())


def _operands(node: ast.AST) -> Sequence[ast.expr]:
    match node:
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right) | ast.Assign([left], right):
            return left, right
        case ast.Compare(left, _, others):
            return left, *others
        case ast.BoolOp(_, values):
            return values
    return ()


def _alike(word: str) -> list[str]:
    word = " ".join(word.split())
    # A plain `=` is in two groups, and stands for the first far more often.
    return next(
        ([other for other in group if other != word] for group in _GROUPS if word in group), []
    )


def _closest(
    name: str, names: Iterable[str], most: int = _MOST_DISTANT_NAMES, cutoff: float = 0
) -> list[str]:
    return difflib.get_close_matches(name, sorted({*names} - {name}), most, cutoff)
