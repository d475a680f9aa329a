"""Parses and validates the one object that every command takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lsprotocol import types

from stepstack.core.errors import UsageError
from stepstack.lsp.connection import Connection
from stepstack.lsp.uris import checked_path

_PLAIN: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("request", "uri", "run", "plan", "ask", "output", "value"), (str, "a string")),
    **dict.fromkeys(
        ("goals", "diagnostics", "paths", "hunks", "files", "images"), (list, "a list")
    ),
    **dict.fromkeys(("review", "unverified", "open", "new"), (bool, "true or false")),
    **dict.fromkeys(("limit", "steps"), (int, "a whole number")),
    **dict.fromkeys(("message", "conversation"), (str, "a string")),
    "range": (dict, "an LSP range"),
}


@dataclass(frozen=True)
class CommandArguments:
    request: str = ""
    uri: str | None = None
    range: types.Range | None = None
    goals: Sequence[str] = ()
    diagnostics: Sequence[tuple[str | None, types.Diagnostic]] = ()
    """Each with its own URI, if it has one."""
    plan: str | None = None
    review: bool | None = None
    ask: str | None = None
    run: str | None = None
    value: str | None = None
    message: str | None = None
    unverified: bool = False
    output: str | None = None
    open: bool = True
    limit: int = 20
    steps: int = 1
    paths: Sequence[str] | None = None
    hunks: Sequence[str] | None = None
    conversation: str | None = None
    new: bool = False
    files: Sequence[str] = ()
    images: Sequence[tuple[str, str]] = ()
    """Each image's name and its data in base64."""


def parse(connection: Connection, given: Sequence[Any], main_field: str) -> CommandArguments:
    """Return a command's arguments.

    Plain words are the value of `main_field`. Helix sends a word that looks like a number as a
    number.
    """
    given = [each for each in given if each not in (None, [])]
    if given and all(isinstance(each, str | int | float) for each in given):
        given = [{main_field: " ".join(map(str, given))}]
    if len(given) > 1 or not all(isinstance(each, dict) for each in given):
        raise UsageError("A command takes one object, or a string.")
    pairs = given[0].items() if given else ()
    arguments = CommandArguments(
        **{name: _value(connection, name, value) for name, value in pairs if value is not None}
    )
    _require_valid_uris(arguments)
    return arguments


def _require_valid_uris(arguments: CommandArguments) -> None:
    names = [arguments.output or "", *arguments.files, *(arguments.paths or ())]
    uris = [arguments.uri, arguments.plan, *(uri for uri, _ in arguments.diagnostics)]
    for uri in filter(None, [*uris, *(name for name in names if name.startswith("file:"))]):
        checked_path(str(uri))


def _value(connection: Connection, name: str, value: Any) -> Any:
    if name not in _PLAIN:
        raise UsageError(f"Unknown argument `{name}`. Arguments are {', '.join(sorted(_PLAIN))}.")
    kind, words = _PLAIN[name]
    if name in ("goals", "paths", "hunks") and isinstance(value, str):
        value = [value]
    if not isinstance(value, kind):
        raise UsageError(f"`{name}` must be {words}.")
    if name == "range":
        return _structured(connection, value, types.Range, f"`range` must be {words}.")
    if name == "diagnostics":
        problem = "`diagnostics` must be LSP diagnostics, each with a range and a message."
        parsed = [_structured(connection, each, types.Diagnostic, problem) for each in value]
        return [(raw.get("uri"), each) for raw, each in zip(value, parsed, strict=True)]
    if name == "images":
        return [*map(_image, value)]
    if name == "goals" and not all(isinstance(goal, str) for goal in value):
        raise UsageError('`goals` must be test ids, test files or "all".')
    if name in ("paths", "hunks", "files") and not all(isinstance(each, str) for each in value):
        raise UsageError(f"`{name}` must be a list of strings.")
    return value


def _image(given: object) -> tuple[str, str]:
    match given:
        case {"data": str(data), **more} if isinstance(name := more.get("name", ""), str):
            return name, data
    raise UsageError("Each of `images` must be an object with `data` in base64, and a `name`.")


def _structured(connection: Connection, value: object, kind: type, problem: str) -> Any:
    try:
        return connection.converter.structure(value, kind)
    except (ExceptionGroup, TypeError, ValueError, KeyError):
        raise UsageError(problem) from None
