"""Builds a command line from a program's calls to argparse and optparse."""

from dataclasses import replace

from stepstack.scripts.entrypoints.abstract_values import (
    ARGV,
    UNKNOWN,
    CallArguments,
    External,
    Instance,
    LibraryObject,
    Native,
    Value,
    choices_in,
    library_name,
    shown,
    text_in,
)
from stepstack.scripts.entrypoints.interface import Interface, Option, Style, switch
from stepstack.scripts.entrypoints.operators import is_known, items_of
from stepstack.scripts.entrypoints.program import Program

_COUNTS: dict[Value, tuple[int, int | None]] = {
    None: (1, 1),
    "?": (0, 1),
    "*": (0, None),
    "+": (1, None),
    "...": (0, None),
    External("argparse.OPTIONAL"): (0, 1),
    External("argparse.ZERO_OR_MORE"): (0, None),
    External("argparse.ONE_OR_MORE"): (1, None),
    External("argparse.REMAINDER"): (0, None),
}
_SWITCHES = ("store_true", "store_false", "store_const", "append_const", "count", "help", "version")
_HARMLESS = frozenset(
    {"error", "exit", "print_help", "print_usage", "format_help", "format_usage", "get_default"}
    | {"prog", "description", "usage", "epilog", "set_defaults", "set_default", "__init__"}
)


def new_parser(program: Program, style: Style, arguments: CallArguments) -> "Parser":
    description = text_in(arguments.get("description")) or text_in(arguments.get("help"))
    interface = Interface(style, description)
    interface.abbreviations = arguments.get("allow_abbrev") is not False
    if arguments.get("add_help") is not False:
        interface.options.append(switch("-h", "--help", final=True))
    if style == "optparse":
        interface.loose = True
        interface.tolerated.add("--version")
    if arguments.get("fromfile_prefix_chars"):
        interface.loose = True
    unusual = arguments.get("prefix_chars", default="-") != "-" or arguments.get("option_list")
    if unusual or arguments.partial:
        interface.accept_anything()
    for parent in items_of(arguments.get("parents") or []):
        parent = parent.parser if isinstance(parent, Instance) else parent
        if isinstance(parent, Parser):
            interface.options += parent.interface.options
            interface.commands |= parent.interface.commands
            interface.open |= parent.interface.open
            interface.loose |= parent.interface.loose
        else:
            interface.accept_anything()
    return Parser(program, interface)


class Parser(LibraryObject):
    """A parser, or one of its groups, which adds to the same command line."""

    def __init__(self, program: Program, interface: Interface) -> None:
        self._program = program
        self.interface = interface
        self._members: list[Option] = []

    def attribute(self, name: str) -> Value:
        if name == "add_mutually_exclusive_group":
            return Native(self._add_exclusive_group)
        if name in ("add_argument", "add_option", "add"):
            return Native(self._add_argument)
        if name in ("add_argument_group", "add_option_group"):
            return Native(lambda _: self)
        if name == "add_subparsers":
            return Native(self._add_subparsers)
        if name in ("parse_args", "parse_intermixed_args"):
            return Native(self._parse)
        if name in ("parse_known_args", "parse_known_intermixed_args"):
            return Native(self._preview)
        if name in ("_optionals", "_positionals"):
            return self
        if name == "_actions":
            self.interface.loose = True
        elif name not in _HARMLESS:
            self.escape()
        return Native(lambda _: UNKNOWN)

    def _add_argument(self, arguments: CallArguments) -> Value:
        names = arguments.values or [arguments.get("dest")]
        if not all(isinstance(name, str) for name in names):
            self.escape()
            return UNKNOWN
        option = _option(names, arguments)
        if self._program.uncertainty or arguments.get("env_var"):
            option.required = False
            self.interface.loose |= not option.flags
        earlier = self.interface.flags.get(option.label)
        if earlier and (earlier.least, earlier.most, earlier.kind, earlier.choices) != (
            (option.least, option.most, option.kind, option.choices)
        ):
            earlier.required = False
            option = _uncounted(option)
        self.interface.options.append(option)
        self._members.append(option)
        action = arguments.get("action")
        if action is not None and not isinstance(action, str):
            negations = [f"--no-{flag[2:]}" for flag in option.flags if flag.startswith("--")]
            if library_name(action) == "argparse.BooleanOptionalAction" and negations:
                self.interface.options.append(switch(*negations))
            else:
                self.interface.tolerated.update(negations)
        return UNKNOWN

    def _add_exclusive_group(self, arguments: CallArguments) -> Value:
        group = Parser(self._program, self.interface)
        if arguments.get("required") is True and not self._program.uncertainty:
            self.interface.one_of.append(group._members)
        return group

    def _add_subparsers(self, arguments: CallArguments) -> Value:
        self.interface.command_required = arguments.get("required") is True
        if arguments.get("action"):
            self.escape()
        return _Subparsers(self._program, self.interface)

    def _parse(self, arguments: CallArguments) -> Value:
        given = arguments.get("args", 0)
        if given is None or not is_known(given):
            self.interface.loose |= given not in (None, ARGV, UNKNOWN)
            self._program.parse_with(self.interface)
        return UNKNOWN

    def _preview(self, _: CallArguments) -> Value:
        self._program.preview_with(self.interface)
        return UNKNOWN


class _Subparsers(LibraryObject):
    def __init__(self, program: Program, interface: Interface) -> None:
        self._program = program
        self.interface = interface

    def attribute(self, name: str) -> Value:
        if name == "add_parser":
            return Native(self._add_parser)
        self.escape()
        return UNKNOWN

    def escape(self) -> None:
        self.interface.open_commands = True

    def _add_parser(self, arguments: CallArguments) -> Value:
        parser = new_parser(self._program, "argparse", arguments)
        for name in (arguments.get("name", 0), *items_of(arguments.get("aliases") or [])):
            if isinstance(name, str):
                self.interface.commands[name] = parser.interface
            else:
                self.escape()
        return parser


def _option(names: list[str], arguments: CallArguments) -> Option:
    flags = tuple(name for name in names if name.startswith("-"))
    action, count, kind = (arguments.get(key) for key in ("action", "nargs", "type"))
    option = Option(
        flags,
        max(names, key=len).lstrip("-"),
        default=shown(arguments.get("default")),
        required=arguments.get("required") is True,
        help=text_in(arguments.get("help")),
        placeholder=text_in(arguments.get("metavar")),
        takes_rest=count in ("...", External("argparse.REMAINDER")),
        final=action in ("help", "version"),
    )
    kind = library_name(kind) or kind
    option.kind = kind if kind in ("int", "float", "file") else ""
    option.choices = choices_in(arguments.get("choices"))
    option.any_case = kind in ("str.lower", "str.upper")
    option.converted = not option.any_case and kind not in (None, "str", "int", "float", "choice")
    if action in _SWITCHES or library_name(action) == "argparse.BooleanOptionalAction":
        option.least = option.most = 0
    elif arguments.partial or action not in (None, "store", "append", "extend"):
        return replace(_uncounted(option), final=bool(flags))
    elif type(count) is int:
        option.least = option.most = count
    elif isinstance(count, str | External | None) and count in _COUNTS:
        option.least, option.most = _COUNTS[count]
    else:
        return _uncounted(option)
    option.required |= not flags and option.least > 0
    return option


def _uncounted(option: Option) -> Option:
    return replace(option, least=0, most=1, uncounted=True, required=False, kind="", choices=())
