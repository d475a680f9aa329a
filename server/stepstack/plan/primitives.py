"""The calls that the engine answers, and their parameters."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from stepstack.core.errors import InvalidReply

T = TypeVar("T")


@dataclass(frozen=True)
class Primitive:
    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def usage(self) -> str:
        optional = [f"{name}={_DEFAULTS[name]()}" for name in self.optional]
        return f"{self.name}({', '.join([*self.required, *optional])})"

    def bind(self, arguments: Sequence[T], keywords: Mapping[str, T]) -> dict[str, T]:
        """Match arguments to parameters, and refuse any that are missing, unknown or repeated."""
        names = (*self.required, *self.optional)
        bound = dict(zip(names, arguments, strict=False))
        if len(arguments) > len(names):
            raise InvalidReply(f"there are too many arguments for `{self.usage}`")
        for name, value in keywords.items():
            if name in bound:
                raise InvalidReply(f"`{name}` is given twice in `{self.usage}`")
            if name not in names:
                raise InvalidReply(f"`{name}` is not an argument of `{self.usage}`")
            bound[name] = value
        for name in self.required:
            if name not in bound:
                raise InvalidReply(f"`{name}` is missing from `{self.usage}`")
        return bound

    def checked(self, bound: Mapping[str, Any]) -> dict[str, Any]:
        """Check the arguments' types, and return them with the defaults filled in."""
        given = {name: self.checked_argument(name, value) for name, value in bound.items()}
        return {
            name: given[name] if name in given else _DEFAULTS[name]()
            for name in (*self.required, *self.optional)
        }

    def checked_argument(self, name: str, value: Any) -> Any:
        if name == "value" or (value is None and name in self.optional):
            return _DEFAULTS[name]() if value is None else value
        if name == "files":
            paths = [value] if isinstance(value, str) else value
            if isinstance(paths, list) and all(isinstance(path, str) for path in paths):
                return paths
        elif (
            isinstance(value, bool) if name == "keep" else isinstance(value, str) and value.strip()
        ):
            return value
        wanted = _WANTED.get(name, "text that is not empty")
        raise InvalidReply(f"`{name}` in `{self.usage}` must be {wanted}, not {value!r:.60}")


_WANTED = {"files": "a list of paths", "keep": "True or False"}
_DEFAULTS: dict[str, Callable[[], Any]] = {
    "files": list,
    "keep": lambda: False,
    "symbol": lambda: None,
    "value": lambda: None,
}
PRIMITIVES = {
    primitive.name: primitive
    for primitive in (
        Primitive("do", ("text",), ("files",)),
        Primitive("read", ("path",), ("symbol",)),
        Primitive("search", ("regex",)),
        Primitive("files", ("glob",)),
        Primitive("references", ("symbol",)),
        Primitive("rename", ("symbol", "new_name")),
        Primitive("move", ("path", "to")),
        Primitive("delete", ("path",)),
        Primitive("run", ("command",), ("keep",)),
        Primitive("check", ()),
        Primitive("defer", ("reason",)),
        Primitive("ask", ("question",)),
        Primitive("answer", (), ("value",)),
    )
}
READ_ONLY = frozenset({"read", "search", "files", "references"})


def words_of(name: str) -> list[str]:
    return [word for word in re.split(r"_|(?<=[a-z])(?=[A-Z])", name) if word]


def is_placeholder(name: str) -> bool:
    return not name.startswith("_") and len(words_of(name)) > 1
