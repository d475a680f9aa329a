"""Reads a TOML table into a dataclass, with errors that name the file, the key and the fix."""

import difflib
import json
import reprlib
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, fields
from pathlib import Path, PurePath
from typing import Any, Literal, get_args, get_origin

from stepstack.core.errors import UsageError
from stepstack.core.settings import setting_name
from stepstack.core.text import readable

_PLAINER = {
    "Input": "it",
    "greater than or equal to": "at least",
    "less than or equal to": "at most",
    "greater than": "above",
}


def read_toml(file: Path) -> dict[str, Any] | None:
    """Return the file's table, or None if there is no such file. Raises UsageError."""
    try:
        return tomllib.loads(readable(file.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        problem = str(error)
    except RecursionError:
        problem = "its arrays or tables are nested too deeply"
    raise UsageError(f"{file} cannot be read as TOML: {problem}. Fix the file.")


def settings_of(kind: type[Any]) -> dict[str, Field[Any]]:
    """Return the fields that a user may set: all but the first, and those marked as no setting."""
    return {each.name: each for each in fields(kind)[1:] if each.metadata.get("setting", True)}


def validated(
    table: Mapping[str, object], kind: type[Any], origin: str, version: int
) -> dict[str, Any]:
    """Return the table's values, converted to the fields of `kind` and checked by them."""
    known = settings_of(kind)
    values = {}
    for key, value in table.items():
        name = setting_name(key)
        if name == "version":
            if value != version:
                raise UsageError(
                    f"{origin} has version {reprlib.repr(value)}, and this Stepstack reads version "
                    f"{version}. Upgrade Stepstack, or fix the version."
                )
        elif name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            fix = f"Did you mean {close[0]}?" if close else f"Known ones: {', '.join(known)}."
            raise UsageError(f"Unknown setting {key} in {origin}. {fix}")
        elif value is not None and value != "":
            values[name] = _converted(value, known[name], f"{key} in {origin}")
    return values


def _converted(value: object, field: Field[Any], label: str) -> object:
    annotation: Any = field.type
    if isinstance(value, bool) and annotation is not bool:
        raise UsageError(f"The setting {label} takes a number or text, not true or false.")
    if isinstance(value, PurePath):
        value = str(value)
    if isinstance(value, str):
        value = value.strip()
        if get_origin(annotation) is Literal:
            value = value.lower()
        elif get_origin(annotation) is tuple:
            value = [value]
        elif get_origin(annotation) is Mapping:
            with suppress(ValueError):  # An environment variable holds a table as JSON.
                value = json.loads(value)
        elif annotation is str or str in get_args(annotation):
            return value
    from pydantic import TypeAdapter, ValidationError  # It is slow, and text does not need it.

    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
    for words, plainer in _PLAINER.items():
        problem = problem.replace(words, plainer)
    # A field that is left out of its class's repr holds a secret.
    shown = f"is {reprlib.repr(value)}, but" if field.repr else "is wrong:"
    raise UsageError(f"The setting {label} {shown} {problem}.")
