"""Applies Python's operators and built-ins to values that may be unknown."""

import ast
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stepstack.scripts.entrypoints.abstract_values import (
    ARGV,
    UNKNOWN,
    CallArguments,
    Class,
    Function,
    Instance,
    LibraryObject,
    Value,
    escape,
    is_constant,
)

_LONGEST = 500
_STRING_METHODS = frozenset(
    {"format", "join", "lower", "upper", "replace", "strip", "lstrip", "rstrip", "split"}
    | {"startswith", "endswith", "title", "capitalize", "removeprefix", "removesuffix"}
)
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_OBJECTS = (LibraryObject, Instance, Function, Class)


def is_known(value: Value, depth: int = 0) -> bool:
    if isinstance(value, list | dict):
        return depth < 4 and all(is_known(item, depth + 1) for item in value)
    return is_constant(value)


def truth(value: Value) -> bool | None:
    if isinstance(value, _OBJECTS):
        return True
    return bool(value) if is_known(value) else None


def items_of(value: Value) -> list[Value]:
    return list(value) if isinstance(value, list | dict) else [UNKNOWN]


def compare(kind: ast.cmpop, left: Value, right: Value) -> Value:
    if right is None and isinstance(left, (*_OBJECTS, list, dict)):
        return isinstance(kind, ast.IsNot | ast.NotEq)
    if type(kind) in _COMPARISONS and is_known(left) and is_known(right):
        with suppress(TypeError):
            return _COMPARISONS[type(kind)](left, right)
    return UNKNOWN


def combine(kind: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(kind, ast.Add):
        if isinstance(left, list) or isinstance(right, list):
            joined = items_of(left) + items_of(right)
            return joined if len(joined) <= _LONGEST else UNKNOWN
        if is_constant(left) and is_constant(right):
            with suppress(TypeError):
                return left + right if len(str(left)) < 20 * _LONGEST else UNKNOWN
    if isinstance(kind, ast.Mod) and isinstance(left, str) and is_known(right):
        with suppress(TypeError, ValueError, KeyError):
            return left % (tuple(right) if isinstance(right, list) else right)
    return UNKNOWN


def subscript(container: Value, key: Value) -> Value:
    if isinstance(container, list | dict | str) and is_constant(key):
        with suppress(LookupError, TypeError):
            if not isinstance(container, list) or UNKNOWN not in container[: key + 1 or None]:
                return container[key]
    escape(container)
    return UNKNOWN


def method(receiver: Value, name: str, arguments: CallArguments) -> Value:
    """Call a method of a string, a list or a dict."""
    if isinstance(receiver, str):
        if name in _STRING_METHODS and not arguments.partial and is_known(arguments.all):
            with suppress(TypeError, ValueError, LookupError, AttributeError):
                return getattr(receiver, name)(*arguments.values, **arguments.named)
        return UNKNOWN
    if name == "copy":
        return receiver.copy()
    if isinstance(receiver, dict):
        return _dict_method(receiver, name, arguments)
    first = arguments.get("", 0, UNKNOWN)
    if len(receiver) > _LONGEST or name not in ("append", "add", "extend"):
        receiver.append(UNKNOWN)
    else:
        receiver.extend(items_of(first) if name == "extend" else [first])
    return UNKNOWN


def _dict_method(receiver: dict[Value, Value], name: str, arguments: CallArguments) -> Value:
    first = arguments.get("", 0, {})
    match name:
        case "keys":
            return list(receiver)
        case "values":
            return list(receiver.values())
        case "items":
            return [[key, item] for key, item in receiver.items()]
        case "get" | "pop" if is_constant(first) and UNKNOWN not in receiver:
            return getattr(receiver, name)(first, arguments.get("", 1))
        case "update" if isinstance(first, dict):
            receiver.update(first, **arguments.named)
        case "setdefault" if is_constant(first):
            return receiver.setdefault(first, arguments.get("", 1))
        case "get":
            escape(receiver)
        case _:
            receiver[UNKNOWN] = UNKNOWN
    return UNKNOWN


def builtin(name: str, arguments: CallArguments) -> Value:
    first = arguments.get("", 0, [])
    match name:
        case "list" | "tuple" | "set" | "frozenset" | "sorted" | "reversed":
            if first == ARGV:
                return ARGV
            return items_of(first)[:: -1 if name == "reversed" else 1]
        case "dict" if not arguments.partial and (isinstance(first, dict) or first == []):
            return {**(first or {}), **arguments.named}
        case "str" if is_constant(first):
            return str(first)
        case "range" if all(type(value) is int and abs(value) < 100 for value in arguments.values):
            with suppress(TypeError, ValueError):
                return list(range(*arguments.values))
        case "enumerate":
            return [[UNKNOWN, item] for item in items_of(first)]
        case "zip" if all(isinstance(value, list) for value in arguments.values):
            return [list(row) for row in zip(*arguments.values, strict=False)]
        case "print" | "isinstance" | "len" | "hasattr" | "type" | "repr" | "id":
            pass
        case _:
            escape(arguments.all)
    return UNKNOWN
