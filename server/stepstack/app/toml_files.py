"""Reads a TOML table into a dataclass, with errors that name the file, the key and the cure."""

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path, PurePath
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from stepstack.core.errors import UsageError
from stepstack.core.text import readable


def read_toml(file: Path) -> dict[str, Any] | None:
    """None if there is no such file."""
    try:
        return tomllib.loads(readable(file.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{file} cannot be read as TOML: {error}. Mend the file.") from error


def validated(
    table: Mapping[str, object], kind: type[Any], origin: str, version: int
) -> dict[str, Any]:
    """The table's values as the fields of `kind` after its first, which is no setting."""
    types = {field.name: field.type for field in fields(kind)[1:]}
    values = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name == "version":
            if value != version:
                raise UsageError(
                    f"{origin} has version {value!r}, and this Stepstack reads version {version}. "
                    "Upgrade Stepstack, or mend the version."
                )
        elif name not in types:
            close = difflib.get_close_matches(name, types, n=1)
            cure = f"Did you mean {close[0]}?" if close else f"Known ones: {', '.join(types)}."
            raise UsageError(f"Unknown setting {key} in {origin}. {cure}")
        elif value is not None and value != "":
            values[name] = _converted(value, types[name], f"{key} in {origin}", name == "api_key")
    return values


def _converted(value: object, annotation: Any, label: str, secret: bool) -> object:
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
        elif annotation is str or str in get_args(annotation):
            return value
    try:
        converted = TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input", "it")
        shown = "" if secret else f" is {value!r}, but"
        raise UsageError(f"The setting {label}{shown or ' is wrong:'} {problem}.") from None
    if isinstance(converted, int | float) and not isinstance(converted, bool):
        zero_allowed = label.lower().startswith(("price", "stepstack_price"))
        if not (converted > 0 or (zero_allowed and converted == 0)):
            raise UsageError(f"The setting {label} is {value!r}, but it should be above 0.")
    return converted
