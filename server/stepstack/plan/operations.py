"""The pure operators, functions and methods of the language.

Whatever could build a huge value in one go is measured before it runs.
"""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from stepstack.core.errors import InvalidReply
from stepstack.plan.plan_values import MEMBER_SIZE, plain, require_size, size_of


def _multiply(left: Any, right: Any) -> Any:
    for sequence, times in ((left, right), (right, left)):
        if isinstance(sequence, str | list) and isinstance(times, int):
            require_size(size_of(sequence) * times)
    return left * right


def _modulo(left: Any, right: Any) -> Any:
    if isinstance(left, str):
        raise InvalidReply("`%` does not format text. Use an f-string")
    return left % right


def _power(base: Any, exponent: Any) -> Any:
    if abs(exponent) > 64:
        raise InvalidReply("a number is too large")
    return base**exponent


def _range(*bounds: int) -> range:
    numbers = range(*bounds)
    require_size(len(numbers) * MEMBER_SIZE)
    return numbers


def _zip(*sequences: Any) -> Any:
    require_size(min(map(len, sequences), default=0) * len(sequences) * MEMBER_SIZE)
    return zip(*sequences, strict=False)


def _round(number: float, digits: int | None = None) -> float:
    return round(number, digits and max(-20, min(digits, 20)))


def _sum(numbers: Any, start: float = 0) -> Any:
    return sum(numbers, 0 + start)


def _set(members: Any = ()) -> list[Any]:
    """Return a list without repeats, since a real set's order would differ when a run resumes."""
    return list(dict.fromkeys(members))


def _print(*_: object) -> None:
    """Do nothing. Models wrap reads in `print` out of habit, and get the result anyway."""


BINARY: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: _modulo,
    ast.Pow: _power,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda member, whole: member in whole,
    ast.NotIn: lambda member, whole: member not in whole,
    ast.Is: lambda left, right: type(left) is type(right) and left == right,
    ast.IsNot: lambda left, right: type(left) is not type(right) or left != right,
}
UNARY: dict[type[ast.AST], Callable[[Any], Any]] = {
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "all": all,
    "any": any,
    "bool": bool,
    "dict": dict,
    "enumerate": enumerate,
    "float": float,
    "int": int,
    "len": len,
    "list": list,
    "max": max,
    "min": min,
    "print": _print,
    "range": _range,
    "repr": repr,
    "reversed": reversed,
    "round": _round,
    "set": _set,
    "sorted": sorted,
    "str": str,
    "sum": _sum,
    "tuple": list,
    "zip": _zip,
}
_METHOD_NAMES = {
    str: "capitalize count endswith find index isalpha isdigit isidentifier islower isupper join "
    "lower lstrip partition removeprefix removesuffix replace rfind rpartition rsplit rstrip "
    "split splitlines startswith strip title upper zfill",
    list: "append copy count extend index insert pop remove reverse sort",
    dict: "copy get items keys pop setdefault update values",
}
METHODS: dict[type, frozenset[str]] = {
    kind: frozenset(names.split()) for kind, names in _METHOD_NAMES.items()
}


def call_method(owner: Any, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if name not in METHODS.get(type(owner), ()):
        raise InvalidReply(f"a value of type {type(owner).__name__} has no method `{name}`")
    arguments = plain(arguments)  # Copies, so that no list can come to hold itself.
    match name, arguments:
        case "join", [members]:
            require_size(len(owner) * len(members))
        case "replace", [str(old), str(new), *_]:
            require_size(owner.count(old) * (len(new) - len(old)))
        case "zfill", [int(width)]:
            require_size(width)
        case (("startswith" | "endswith"), [list(choices), *rest]):
            arguments = [tuple(choices), *rest]
    result = getattr(owner, name)(*arguments, **plain(keywords))
    return result if name in ("get", "pop", "setdefault") else plain(result)


def formatted(value: Any, conversion: int, specification: str) -> str:
    """Format one field of an f-string."""
    for width in re.findall(r"\d+", specification):
        require_size(float(width))
    if conversion != -1:
        value = {"s": str, "r": repr, "a": ascii}[chr(conversion)](value)
    return format(value, specification)
