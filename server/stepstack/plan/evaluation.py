"""Evaluates expressions, pausing at each call that the engine must answer."""

import ast
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from stepstack.core.errors import InvalidReply
from stepstack.plan.operations import BINARY, FUNCTIONS, UNARY, call_method, formatted
from stepstack.plan.plan_values import MEMBER_SIZE, plain, require_size, size_of
from stepstack.plan.tree import COMPREHENSIONS, called

MAX_OPERATIONS = 1_000_000
_SIZE_PER_OPERATION = 200

T = TypeVar("T")


@dataclass(frozen=True)
class PendingCall:
    """A call that the engine must answer before evaluation goes on."""

    node: ast.Call
    arguments: list[Any]
    keywords: dict[str, Any]


Pausing = Generator[PendingCall, Any, T]


class Evaluator:
    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables
        self.finished_calls: dict[ast.AST, Any] = {}
        """The results of the current statement's finished calls, which must not be made again."""
        self._hidden: list[dict[str, Any]] = []
        self._operations = 0

    @property
    def outer_variables(self) -> dict[str, Any]:
        """The variables, without those of a comprehension that is under way."""
        return self._hidden[0] if self._hidden else self.variables

    def charge(self, operations: int = 1) -> None:
        """Count operations, and refuse the plan once it has used too many."""
        self._operations += operations
        if self._operations > MAX_OPERATIONS:
            raise InvalidReply(
                f"the plan took over {MAX_OPERATIONS:,} operations. Leave computing to the steps"
            )

    def evaluate(self, node: ast.expr) -> Pausing[Any]:
        self.charge()
        match node:
            case ast.Name(id=name):
                if name not in self.variables:
                    raise InvalidReply(f"`{name}` has no value yet")
                return self.variables[name]
            case ast.Subscript(slice=index) if not isinstance(index, ast.Slice):
                return (yield from self.evaluate(node.value))[(yield from self.evaluate(index))]
            case ast.IfExp():
                chosen = node.body if (yield from self.evaluate(node.test)) else node.orelse
                return (yield from self.evaluate(chosen))
            case ast.BoolOp():
                for operand in node.values:
                    value = yield from self.evaluate(operand)
                    if bool(value) == isinstance(node.op, ast.Or):
                        break
                return value
            case ast.Call():
                value = yield from self._call(node)
            case _:
                value = self._measured((yield from self._build(node)))
        if isinstance(node, (ast.Call, *COMPREHENSIONS)) and not self._hidden:
            self.finished_calls[node] = value
        return value

    def assign(self, target: ast.expr, value: Any) -> Pausing[None]:
        match target:
            case ast.Name(id=name):
                self.variables[name] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                if len(value) != len(targets):
                    raise InvalidReply(f"{value!r:.60} does not have {len(targets)} parts")
                for each, member in zip(targets, list(value), strict=True):
                    yield from self.assign(each, member)
            case ast.Subscript():
                owner, index = yield from self._each([target.value, target.slice])
                owner[index] = plain(self._measured(value))

    def operate(self, operator: ast.AST, left: Any, right: Any) -> Any:
        self._charge_for_reading(left, right)
        return self._measured(plain(BINARY[type(operator)](left, right)))

    def call_method(
        self, owner: Any, name: str, arguments: list[Any], keywords: dict[str, Any]
    ) -> Any:
        self._measured([arguments, keywords])
        if name not in ("append", "extend", "get"):
            self._charge_for_reading(owner)
        result = call_method(owner, name, arguments, keywords)
        if isinstance(owner, list | dict):
            require_size(len(owner) * MEMBER_SIZE)
        return self._measured(result)

    def _measured(self, value: Any) -> Any:
        self.charge(size_of(value) // _SIZE_PER_OPERATION)
        return value

    def _charge_for_reading(self, *values: Any) -> None:
        for value in values:
            if isinstance(value, str | list | dict):
                self.charge(len(value) // (1000 if isinstance(value, str) else MEMBER_SIZE))

    def _each(self, expressions: Iterable[ast.expr | None]) -> Pausing[list[Any]]:
        values = []
        for expression in expressions:
            values.append(expression and (yield from self.evaluate(expression)))
        return values

    def _build(self, node: ast.expr) -> Pausing[Any]:
        match node:
            case ast.Constant():
                return node.value
            case ast.List() | ast.Tuple():
                return (yield from self._each(node.elts))
            case ast.Set():
                return FUNCTIONS["set"]((yield from self._each(node.elts)))
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                parts = yield from self._each(part for pair in pairs for part in pair)
                return dict(zip(parts[::2], parts[1::2], strict=True))
            case ast.JoinedStr():
                return "".join((yield from self._each(node.values)))
            case ast.FormattedValue():
                value, specification = yield from self._each([node.value, node.format_spec])
                return formatted(self._measured(value), node.conversion, specification or "")
            case ast.Subscript(slice=ast.Slice(lower=lower, upper=upper, step=step)):
                whole, *bounds = yield from self._each([node.value, lower, upper, step])
                return whole[slice(*bounds)]
            case ast.UnaryOp():
                return UNARY[type(node.op)]((yield from self.evaluate(node.operand)))
            case ast.BinOp():
                return self.operate(node.op, *(yield from self._each([node.left, node.right])))
            case ast.Compare():
                return (yield from self._compare(node))
            case ast.DictComp():
                return dict((yield from self._comprehend(node.generators, [node.key, node.value])))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                rows = yield from self._comprehend(node.generators, [node.elt])
                members = [member for [member] in rows]
                return FUNCTIONS["set"](members) if isinstance(node, ast.SetComp) else members
        raise InvalidReply("a slice cannot be used here")

    def _compare(self, node: ast.Compare) -> Pausing[bool]:
        left = yield from self.evaluate(node.left)
        for operator, comparator in zip(node.ops, node.comparators, strict=True):
            right = yield from self.evaluate(comparator)
            if not self.operate(operator, left, right):
                return False
            left = right
        return True

    def _comprehend(
        self, loops: list[ast.comprehension], parts: list[ast.expr]
    ) -> Pausing[list[Any]]:
        if not loops:
            return [(yield from self._each(parts))]
        self._hidden.append(self.variables)
        self.variables = dict(self.variables)
        rows: list[Any] = []
        for member in list((yield from self.evaluate(loops[0].iter))):
            self.charge()
            yield from self.assign(loops[0].target, member)
            for condition in loops[0].ifs:
                if not (yield from self.evaluate(condition)):
                    break
            else:
                rows += yield from self._comprehend(loops[1:], parts)
        self.variables = self._hidden.pop()
        return rows

    def _call(self, node: ast.Call) -> Pausing[Any]:
        function = node.func
        [owner] = yield from self._each([getattr(function, "value", None)])
        arguments = yield from self._each(node.args)
        values = yield from self._each(keyword.value for keyword in node.keywords)
        keywords = {str(each.arg): value for each, value in zip(node.keywords, values, strict=True)}
        if called(node):
            return (yield PendingCall(node, arguments, keywords))
        if isinstance(function, ast.Attribute):
            return self.call_method(owner, function.attr, arguments, keywords)
        name = ast.unparse(function)
        if name not in ("len", "bool", "print"):
            self._measured(arguments)
        return self._measured(plain(FUNCTIONS[name](*arguments, **keywords)))
