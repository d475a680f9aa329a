"""Builds the command line that typer makes of functions' signatures."""

import ast
from dataclasses import dataclass
from functools import partial

from stepstack.scripts.entrypoints.abstract_values import (
    ELLIPSIS,
    UNKNOWN,
    CallArguments,
    Class,
    External,
    Function,
    LibraryObject,
    NameScope,
    Native,
    Value,
    choices_in,
    library_name,
    shown,
    text_in,
)
from stepstack.scripts.entrypoints.click_reader import apply_settings, named_options
from stepstack.scripts.entrypoints.expressions import parameters
from stepstack.scripts.entrypoints.interface import Interface, Option, switch
from stepstack.scripts.entrypoints.program import Program

_COMPLETION = ("--install-completion", "--show-completion")


@dataclass(frozen=True)
class _Declaration:
    is_positional: bool
    arguments: CallArguments


def call_typer(program: Program, name: str, arguments: CallArguments) -> Value:
    if name in ("Option", "Argument"):
        return _Declaration(name == "Argument", arguments)
    if name == "Typer":
        return Application(program, arguments)
    if name == "run":
        program.parse_with(_interface(program, arguments.get("function", 0), CallArguments()))
    return UNKNOWN


class Application(LibraryObject):
    def __init__(self, program: Program, arguments: CallArguments) -> None:
        self._program = program
        self._name = arguments.get("name")
        self._is_group = False
        self.interface = Interface("click", text_in(arguments.get("help")))
        self.interface.options += [switch(flag, final=True) for flag in _COMPLETION]
        apply_settings(self.interface, arguments)
        if callback := arguments.get("callback"):
            self._callback(CallArguments(), CallArguments([callback]))

    def attribute(self, name: str) -> Value:
        if name in ("command", "callback"):
            register = self._command if name == "command" else self._callback
            return Native(lambda given: Native(partial(register, given)))
        if name == "add_typer":
            return Native(self._add_typer)
        self.escape()
        return UNKNOWN

    def call(self, arguments: CallArguments) -> Value:
        interface = self.interface
        if len(interface.commands) == 1 and not self._is_group and not interface.open_commands:
            [only] = interface.commands.values()
            only.options += interface.options
            only.loose |= interface.loose
            interface = only
        self._program.parse_with(interface)
        return UNKNOWN

    def _command(self, given: CallArguments, decorated: CallArguments) -> Value:
        function = decorated.get("", 0)
        implied = function.name.lower().replace("_", "-") if isinstance(function, Function) else ""
        if name := text_in(given.get("name", 0) or implied):
            self.interface.commands[name] = _interface(self._program, function, given)
        else:
            self.escape()
        return function

    def _callback(self, given: CallArguments, decorated: CallArguments) -> Value:
        own = _interface(self._program, decorated.get("", 0), given)
        self._is_group = True
        self.interface.options += own.options
        if own.open:
            self.escape()
        return decorated.get("", 0)

    def _add_typer(self, arguments: CallArguments) -> None:
        self._is_group = True
        child = arguments.get("typer_instance", 0)
        if isinstance(child, Application) and (
            name := text_in(arguments.get("name", 1, child._name))
        ):
            self.interface.commands[name] = child.interface
        else:
            self.interface.open_commands = True


def _interface(program: Program, function: Value, given: CallArguments) -> Interface:
    interface = Interface("click")
    apply_settings(interface, given)
    if not isinstance(function, Function) or function.wrapped or function.node.args.kwarg:
        interface.accept_anything()
        return interface
    interface.description = text_in(given.get("help")) or function.summary
    for parameter, default in parameters(function.node.args):
        options = _options(program, parameter, default, function.scope)
        if options is None:
            interface.accept_anything()
        interface.options += options or []
    return interface


def _options(
    program: Program, parameter: ast.arg, default: ast.expr | None, scope: NameScope
) -> list[Option] | None:
    """Return a parameter's options, or None if its declaration cannot be read here."""
    annotation = parameter.annotation
    if annotation and ast.unparse(annotation).endswith("Context"):
        return []
    value = ELLIPSIS if default is None else program.value(default, scope)
    info, flags = None, []
    match annotation:
        case ast.Subscript(head, ast.Tuple([inner, *_, last])) if "Annotated" in ast.unparse(head):
            annotation, info = inner, program.value(last, scope)
            if not isinstance(info, _Declaration):
                return None
            flags = info.arguments.values
    if isinstance(value, _Declaration):
        info, flags = value, value.arguments.values[1:]
        value = value.arguments.get("default", 0, ELLIPSIS)
    elif value is UNKNOWN and not info:
        return None
    keywords = info.arguments.named if info else {}
    option = Option((), parameter.arg, default=shown(value), help=text_in(keywords.get("help")))
    supplied = {"envvar", "prompt", "default_factory"} & keywords.keys()
    option.required = value == ELLIPSIS and not supplied
    option.final = "callback" in keywords
    option.any_case = "case_sensitive" in keywords
    understood = _apply_type(program, option, annotation, value, scope)
    if UNKNOWN in flags or (info.arguments.partial if info else not understood):
        return None
    if info.is_positional if info else value == ELLIPSIS:
        option.least *= option.required
        return [option]
    spelt = parameter.arg.lower().replace("_", "-")
    if option.kind == "bool" or keywords.get("count"):
        option.least = option.most = 0
    elif option.most is None:
        option.most = 1
    implied = f"--{spelt}/--no-{spelt}" if option.kind == "bool" else f"--{spelt}"
    return named_options(option, [flag for flag in flags if isinstance(flag, str)] or [implied])


def _apply_type(
    program: Program, option: Option, annotation: ast.expr | None, default: Value, scope: NameScope
) -> bool:
    match annotation:
        case None:
            option.kind = type(default).__name__ if isinstance(default, int | float) else ""
            return True
        case ast.BinOp(inner, ast.BitOr(), _):
            return _apply_type(program, option, inner, default, scope)
        case ast.Subscript(head, inner):
            container = ast.unparse(head).rpartition(".")[2].lower()
            if container == "literal":
                literal = program.value(inner, scope)
                option.choices = choices_in(literal if isinstance(literal, list) else [literal])
                return True
            if container in ("optional", "list"):
                option.most = None if container == "list" else 1
                return _apply_type(program, option, inner, default, scope)
            if container == "tuple" and isinstance(inner, ast.Tuple):
                option.least = option.most = len(inner.elts)
                return True
    kind = program.value(annotation, scope)
    if isinstance(kind, Class):
        values = [each for each in kind.scope.names.values() if not isinstance(each, Function)]
        option.choices = choices_in(values)
    elif library_name(kind) in ("int", "float", "bool"):
        option.kind = library_name(kind)
    elif not isinstance(kind, External):
        option.least, option.uncounted = 0, True
    return not option.uncounted
