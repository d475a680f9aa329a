"""Defines the data that a plan works on, and limits its size."""

import ast
import json
import math
from typing import Any, TypeAlias

from stepstack.core.errors import InvalidReply
from stepstack.syntax.python_ast import parse_python

Value: TypeAlias = "bool | int | float | str | list[Value] | dict[str, Value] | None"
"""Survives JSON, so a run can store it."""

MAX_SIZE = 4_000_000
"""In characters; each member of a list or a dict counts as `MEMBER_SIZE` more."""
MEMBER_SIZE = 20
MAX_NUMBER = 2**63
_DEEPEST = 30


def require_size(size: float) -> None:
    if size > MAX_SIZE:
        raise InvalidReply(
            f"a value would exceed {MAX_SIZE:,} characters or {MAX_SIZE // MEMBER_SIZE:,} items. "
            "Work on smaller pieces"
        )


def size_of(value: object, depth: int = 0) -> int:
    """Return a value's size, and refuse a value over any of the limits."""
    if isinstance(value, int | float) and (abs(value) > MAX_NUMBER or math.isnan(value)):
        raise InvalidReply("a number is too large")
    if depth > _DEEPEST:
        raise InvalidReply(f"a value is nested more than {_DEEPEST} deep")
    size = len(value) if isinstance(value, str) else 0
    if isinstance(value, list | dict):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            size += MEMBER_SIZE + size_of(member, depth + 1)
            require_size(size)
    require_size(size)
    return size


def plain(value: Any, *, text_keys: bool = False) -> Any:
    """Return a copy made of lists, dicts and scalars alone."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {
            str(key) if text_keys else key: plain(member, text_keys=text_keys)
            for key, member in value.items()
        }
    if isinstance(value, complex):
        raise InvalidReply("the result is not a real number")
    return [plain(member, text_keys=text_keys) for member in value]


def literal(value: object) -> ast.expr:
    [statement] = parse_python(repr(value)).body
    assert isinstance(statement, ast.Expr)
    return statement.value


def as_text(value: Value) -> str:
    """Return the value as a model or a user reads it, with a line for each member of a list."""
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
