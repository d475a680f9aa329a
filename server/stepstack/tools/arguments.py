"""Reads the arguments of a model's tool call, and says how to correct wrong ones."""

import json
from contextlib import suppress
from typing import Any

from stepstack.core.errors import InvalidReply
from stepstack.core.text import printable
from stepstack.tools.tool_protocol import ToolArguments, ToolSpec

_TYPES: dict[str, tuple[type, str]] = {
    "string": (str, "a string"),
    "integer": (int, "a whole number"),
    "boolean": (bool, "true or false"),
    "array": (list, "a list of strings"),
}
_LONGEST_LABEL = 200


def read_arguments(spec: ToolSpec, written: str) -> ToolArguments:
    """Return the arguments by name, without those that are null. Raises InvalidReply."""
    optional = [f"{name}?" for name in spec.parameters if name not in spec.required]
    usage = f"Call it again as {spec.name}({', '.join([*spec.required, *optional])})."
    usage = "Call it again." if spec.whole_schema else usage
    try:
        given = json.loads(written.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidReply(f"The arguments are not valid JSON ({error}). {usage}") from None
    if not isinstance(given, dict):
        raise InvalidReply(f"The arguments must be a JSON object. {usage}")
    if spec.whole_schema:
        return dict(json.loads(printable(json.dumps(given, ensure_ascii=False))))
    given = {name: value for name, value in given.items() if value is not None}
    problems = [f"`{name}` is missing." for name in spec.required if name not in given]
    problems += [f"There is no argument `{n:.40}`." for n in given if n not in spec.parameters][:5]
    if problems:
        raise InvalidReply(" ".join([*problems, usage]))
    return {
        name: _typed(name, value, spec.parameters[name], usage) for name, value in given.items()
    }


def call_label(name: str, written: str) -> str:
    """Describe a call for people: the tool's name and its first argument."""
    first = None
    with suppress(ValueError, RecursionError, AttributeError):
        given = json.loads(written, strict=False)
        first = given.get("path") or next(iter(given.values()), None)
    return printable(f"{name} {first}" if isinstance(first, str) else name)[:_LONGEST_LABEL]


def _typed(name: str, value: Any, schema: dict[str, Any], usage: str) -> Any:
    """Return the value as the schema's type. Models often quote a number or leave out a list."""
    if schema.get("type") not in _TYPES:
        return value
    kind, wanted = _TYPES[schema["type"]]
    if isinstance(value, str) and kind is not str:
        try:
            value = json.loads(value.lower() if kind is bool else value)
        except (ValueError, RecursionError):
            value = [value] if kind is list else value
    if kind is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    members = value if isinstance(value, list) else []
    if type(value) is not kind or not all(isinstance(member, str) for member in members):
        raise InvalidReply(f"`{name}` must be {wanted}. {usage}")
    return printable(value) if isinstance(value, str) else [*map(printable, members)] or value
