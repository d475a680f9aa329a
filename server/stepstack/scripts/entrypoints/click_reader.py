"""Builds a command line from a program's click decorators and groups."""

import re
from functools import partial

from stepstack.scripts.entrypoints.abstract_values import (
    UNKNOWN,
    CallArguments,
    Function,
    LibraryObject,
    Native,
    Value,
    choices_in,
    escape,
    library_name,
    shown,
    text_in,
)
from stepstack.scripts.entrypoints.interface import Interface, Option, switch
from stepstack.scripts.entrypoints.operators import items_of
from stepstack.scripts.entrypoints.program import Program

_TYPES = {
    "int": "int",
    "INT": "int",
    "IntRange": "int",
    "float": "float",
    "FLOAT": "float",
    "FloatRange": "float",
}
_READY_MADE = {
    "version_option": "--version",
    "help_option": "--help",
    "confirmation_option": "--yes",
    "password_option": "--password",
}
UNCHANGED = Native(lambda arguments: arguments.get("", 0))


def call_click(program: Program, name: str, arguments: CallArguments) -> Value:
    if name in ("option", "argument"):
        return Native(partial(_attach, _options(name == "argument", arguments)))
    if name in _READY_MADE:
        flags = [each for each in arguments.values if isinstance(each, str) and each[:1] == "-"]
        option = switch(*flags or [_READY_MADE[name]], final=True)
        option.most, option.uncounted = (1, True) if name == "password_option" else (0, False)
        return Native(partial(_attach, [option]))
    if name in ("command", "group"):
        return _decorator(program, None, name == "group", arguments)
    if name == "Group":
        return _command(program, None, True, CallArguments(), CallArguments([UNKNOWN]))
    if name in ("pass_context", "pass_obj"):
        return arguments.get("", 0)
    if name == "make_pass_decorator":
        return UNCHANGED
    return _value_type(name, arguments)


def apply_settings(interface: Interface, arguments: CallArguments) -> None:
    """Apply the keyword arguments that click's and typer's commands share."""
    settings = arguments.get("context_settings") or {}
    if not isinstance(settings, dict) or arguments.get("cls") or arguments.partial:
        interface.accept_anything()
        return
    if {"ignore_unknown_options", "token_normalize_func", UNKNOWN} & settings.keys():
        interface.accept_anything()
    if {"allow_extra_args", "auto_envvar_prefix", "default_map"} & settings.keys():
        interface.loose = True
    if settings.get("allow_interspersed_args") is False or arguments.get("chain"):
        interface.accept_anything()
    names = choices_in(settings.get("help_option_names"))
    interface.options.insert(0, switch(*names, "--help", final=True))


def named_options(model: Option, declared: list[str]) -> list[Option]:
    """Return the options for declarations such as `-s` and `--shout/--no-shout`."""
    halves = [[half.strip() for half in each.split("/")] for each in declared]
    model.flags = tuple(each[0] for each in halves if each[0].startswith("-"))
    model.name = model.label.lstrip("-")
    negations = [each[1] for each in halves if len(each) > 1]
    if negations:
        model.least = model.most = 0
        model.required = False
    return [model, *([switch(*negations)] if negations else [])]


class ClickCommand(LibraryObject):
    def __init__(self, program: Program, interface: Interface, name: str) -> None:
        self._program = program
        self.interface = interface
        self.name = name

    def attribute(self, name: str) -> Value:
        if name in ("command", "group"):
            return Native(partial(_decorator, self._program, self, name == "group"))
        if name == "add_command":
            return Native(lambda given: self.add(given.get("cmd", 0), given.get("name", 1)))
        if name == "main":
            return self
        if name not in ("name", "help", "callback", "result_callback"):
            self.escape()
        return UNKNOWN

    def call(self, arguments: CallArguments) -> Value:
        self.interface.loose |= bool({"auto_envvar_prefix", "default_map"} & arguments.named.keys())
        names = choices_in(arguments.get("help_option_names"))
        self.interface.options[:0] = [switch(name, final=True) for name in names]
        self._program.parse_with(self.interface)
        return UNKNOWN

    def add(self, command: Value, name: Value = None) -> None:
        name = name or (command.name if isinstance(command, ClickCommand) else UNKNOWN)
        if not isinstance(command, ClickCommand) or not isinstance(name, str) or not name:
            self.interface.open_commands = True
            return
        self.interface.commands[name] = command.interface
        # click 8.2 began to drop these endings, and either version may be installed.
        self.interface.commands[re.sub("-(command|cmd|group|grp)$", "", name)] = command.interface


def _decorator(
    program: Program, parent: ClickCommand | None, group: bool, given: CallArguments
) -> Value:
    if isinstance(given.get("", 0), Function):
        return _command(program, parent, group, CallArguments(), given)
    return Native(partial(_command, program, parent, group, given))


def _command(
    program: Program,
    parent: ClickCommand | None,
    group: bool,
    given: CallArguments,
    decorated: CallArguments,
) -> ClickCommand:
    function = decorated.get("", 0)
    interface = Interface("click", text_in(given.get("help")))
    name = given.get("name", 0)
    if isinstance(function, Function):
        interface.description = interface.description or function.summary
        interface.options = function.options[::-1]
        name = name or function.name.lower().replace("_", "-")
    if not isinstance(function, Function) or function.wrapped or given.get("params"):
        interface.accept_anything()
    interface.open_commands |= group and bool(given.get("commands"))
    apply_settings(interface, given)
    command = ClickCommand(program, interface, text_in(name))
    if parent:
        parent.add(command)
    return command


def _attach(options: list[Option] | None, decorated: CallArguments) -> Value:
    target = decorated.get("", 0)
    if isinstance(target, Function):
        target.options += reversed(options or [])
        target.wrapped |= options is None
    elif isinstance(target, ClickCommand) and options:
        target.interface.options += options
    else:
        escape(target)
    return target


def _options(positional: bool, arguments: CallArguments) -> list[Option] | None:
    declared = arguments.values
    if not declared or not all(isinstance(each, str) for each in declared):
        return None
    get = arguments.get
    option = Option((), declared[0], default=shown(get("default")), help=text_in(get("help")))
    if isinstance(kind := get("type"), Option):
        option.kind, option.choices, option.any_case = kind.kind, kind.choices, kind.any_case
    else:
        inferred = type(get("default")).__name__ if kind is None else library_name(kind)
        option.kind = _TYPES.get(inferred.rpartition(".")[2], "")
    supplied = {"default", "envvar", "prompt", "cls"} & arguments.named.keys()
    count = get("nargs", default=len(kind) if isinstance(kind, list) else 1)
    required = get("required", default=positional and count != -1)
    option.required = required is True and not supplied
    option.final = bool(get("is_eager"))
    if get("cls") or arguments.partial or type(count) is not int or get("is_flag") is False:
        option.least, option.uncounted, option.required = 0, True, False
    elif get("is_flag") or get("count") or "flag_value" in arguments.named:
        option.least = option.most = 0
    else:
        option.least, option.most = (1, None) if count < 0 else (count, count)
    if positional:
        option.least *= option.required
        return [option]
    return named_options(option, declared)


def _value_type(name: str, arguments: CallArguments) -> Value:
    """Return a click type as an option that holds only what the type decides."""
    if name == "Choice":
        choices = choices_in(items_of(arguments.get("choices", 0)))
        return Option((), "", choices=choices, any_case="case_sensitive" in arguments.named)
    reads = name == "File" and "r" in text_in(arguments.get("mode", 0, "r"))
    if reads or (name == "Path" and arguments.get("exists", 0) is True):
        return Option((), "", kind="file")
    escape(arguments.all)
    return Option((), "", kind=_TYPES[name]) if name in _TYPES else UNKNOWN
