"""What an expression may stand for while a program is followed without being run.

Constants, lists and dicts stand for themselves. A container that may hold more holds UNKNOWN.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from stepstack.scripts.entrypoints.interface import Interface, Option

Value = Any


class _Unknown:
    pass


UNKNOWN = _Unknown()


@dataclass(frozen=True)
class External:
    """A name outside the project, such as `argparse.ArgumentParser`."""

    name: str


ARGV = External("sys.argv")
ELLIPSIS = External("builtins.Ellipsis")


@dataclass(frozen=True)
class Module:
    stem: str


@dataclass(frozen=True)
class Imported:
    """A name from another module, which is read only if the name is used."""

    module: Module
    name: str


@dataclass(eq=False)
class NameScope:
    path: str
    parent: "NameScope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    stars: list[Value] = field(default_factory=list)
    shared: set[str] = field(default_factory=set)
    """Names declared `global` or `nonlocal`."""
    uncertainty: int = 0
    """How many uncertain branches were open when it began."""
    returned: list[Value] = field(default_factory=list)
    inert: bool = False
    """The top level of a module that has nothing to do with command lines."""


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: NameScope
    owner: "Class | None" = None
    options: list[Option] = field(default_factory=list)
    """Those that click's decorators have attached."""
    wrapped: bool = False
    """A decorator that was not followed may have changed it."""
    original: "Function | None" = None
    """What it stands in for, by `functools.wraps`."""

    @property
    def name(self) -> str:
        return getattr((self.original or self).node, "name", "")

    @property
    def summary(self) -> str:
        text = "" if isinstance(self.node, ast.Lambda) else ast.get_docstring(self.node) or ""
        return " ".join(text.partition("\n\n")[0].split())

    @property
    def decorators(self) -> list[str]:
        return [ast.unparse(node) for node in getattr(self.node, "decorator_list", ())]


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    scope: NameScope
    bases: Callable[[], list[Value]]
    """Found when needed, because most classes are never used and their bases are elsewhere."""

    def ancestors(self) -> list[Value]:
        found: list[Value] = [self]
        for each in found:
            if isinstance(each, Class):
                found += [base for base in each.bases() if base not in found]
        return found


@dataclass(eq=False)
class Instance:
    of: Class
    names: dict[str, Value] = field(default_factory=dict)
    parser: Value = None
    """What it is as an instance of its library base class."""


@dataclass(frozen=True)
class Super:
    instance: Instance
    after: Class


@dataclass(frozen=True)
class Bound:
    function: Function
    receiver: Value


@dataclass
class CallArguments:
    values: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    partial: bool = False
    """`*` or `**` added some that are not known."""

    def get(self, name: str, position: int | None = None, default: Value = None) -> Value:
        if position is not None and position < len(self.values):
            return self.values[position]
        return self.named.get(name, default)

    @property
    def all(self) -> list[Value]:
        return [*self.values, *self.named.values()]


@dataclass(frozen=True)
class Native:
    """A library function whose effect is modelled."""

    call: Callable[[CallArguments], Value]


class LibraryObject:
    """A parser, a group or an application of one of the libraries that are modelled."""

    interface: Interface

    def attribute(self, name: str) -> Value:
        raise NotImplementedError

    def call(self, arguments: CallArguments) -> Value:
        return UNKNOWN

    def escape(self) -> None:
        self.interface.accept_anything()


def is_constant(value: Value) -> bool:
    return value is None or isinstance(value, str | int | float)


def escape(value: Value, depth: int = 0) -> None:
    """Record that `value` has reached code that is not followed, and which may change it."""
    if isinstance(value, LibraryObject):
        value.escape()
    elif depth < 3:
        if isinstance(value, Instance):
            value = [value.parser, *value.names.values()]
        elif isinstance(value, dict):
            value = list(value.values())
        for item in value if isinstance(value, list) else ():
            escape(item, depth + 1)


def either(old: Value, new: Value) -> Value:
    """Return what a name holds after an assignment that may not have happened."""
    if old is new or (is_constant(old) and is_constant(new) and old == new):
        return old
    if isinstance(old, LibraryObject) and isinstance(new, LibraryObject):
        new.escape()
    if isinstance(old, Function) and isinstance(new, Function):
        return UNKNOWN
    if isinstance(old, list) and isinstance(new, list):
        return [*old, *new, UNKNOWN]
    kinds = (LibraryObject, Instance, Function, Class, Module, Imported, External)
    return next(
        (value for kind in kinds for value in (new, old) if isinstance(value, kind)), UNKNOWN
    )


def text_in(value: Value) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def shown(value: Value) -> str:
    """Return a default as it would be typed, or "" if it is not known."""
    if isinstance(value, list) and all(map(is_constant, value)):
        return " ".join(map(str, value))
    return str(value) if is_constant(value) and value is not None else ""


def choices_in(value: Value) -> tuple[str, ...]:
    """Return a container's members as text, or nothing unless every one is known."""
    if isinstance(value, list | dict) and all(map(is_constant, value)):
        return tuple(dict.fromkeys(map(str, value)))
    return ()


def library_name(value: Value) -> str:
    return value.name.removeprefix("builtins.") if isinstance(value, External) else ""
