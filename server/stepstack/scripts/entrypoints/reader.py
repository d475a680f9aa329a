"""Reads the command line of a Python script, module or console command."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from stepstack.scripts.entrypoints.absl_reader import absl_interface
from stepstack.scripts.entrypoints.abstract_values import (
    UNKNOWN,
    CallArguments,
    Function,
    NameScope,
    Native,
    Value,
    escape,
    text_in,
)
from stepstack.scripts.entrypoints.argparse_reader import Parser, new_parser
from stepstack.scripts.entrypoints.click_reader import UNCHANGED, call_click
from stepstack.scripts.entrypoints.fire_reader import fire_interface
from stepstack.scripts.entrypoints.hydra_reader import call_hydra_main
from stepstack.scripts.entrypoints.interface import Interface
from stepstack.scripts.entrypoints.operators import builtin
from stepstack.scripts.entrypoints.program import CommandLineFound, Program, ProgramTooLong
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.entrypoints.typer_reader import call_typer

_MOST_IMPORTS = 300
_ABSL_RUN = re.compile(r"(absl|tensorflow)\b.*\.app\.run|absl\.flags\.FLAGS")
_PARSES_ON_IMPORT = re.compile(r"^\w.*(?:parse_args|get_args|\.parse)\(", re.MULTILINE)
_EXTENDS_ON_IMPORT = re.compile(
    r"^@?[\w.= ]+\.(?:add_argument\w*|add_parser|command|group|add_command|add_typer)\b",
    re.MULTILINE,
)
_ONLY_READS = ("argcomplete.", "logging.", "typing.", "sys.exit", "warnings.")


def read_interface(
    sources: Sources, path: str, roots: Sequence[str], function: str = ""
) -> Interface | None:
    """Return a program's command line, or None if no parser was found.

    `function` is what a console command calls.
    """
    reader = _InterfaceReader(sources, roots, path)
    try:
        with suppress(CommandLineFound):
            reader.start(function)
        with suppress(CommandLineFound):
            reader.load_extensions()
    except (ProgramTooLong, RecursionError):
        for interface in reader.parsed:
            interface.accept_anything()
    return reader.result()


class _InterfaceReader(Program):
    def __init__(self, sources: Sources, roots: Sequence[str], path: str) -> None:
        super().__init__(sources, roots)
        self._path = path

    def start(self, function: str) -> None:
        scope = self.load(self._path, "imported" if function else "__main__")
        if function:
            first, *rest = function.split(".")
            target = self.lookup(first, scope)
            for name in rest:
                target = self.attribute(target, name)
            self.call(target, CallArguments(), scope)
        if not self.parsed and not self.previewed:
            for path in self._imports(20):
                if _PARSES_ON_IMPORT.search(self.sources.text(path)):
                    self.load(path)

    def load_extensions(self) -> None:
        """Follow the modules that add options or commands to a shared parser when imported."""
        if any(
            each in self.parser_files
            and (each.style == "click" or self.parser_files[each] != self._path)
            for each in self.parsed
            if each.style != "click" or not each.positionals
        ):
            for path in self._imports(_MOST_IMPORTS):
                text = self.sources.text(path)
                if _EXTENDS_ON_IMPORT.search(text):
                    self.load(path)
                for interface in self.parsed:
                    interface.open_commands |= bool(interface.commands) and "import_module(" in text

    def result(self) -> Interface | None:
        if not self.parsed and not self.previewed:
            return None
        main, *others = dict.fromkeys([*self.parsed[::-1], *self.previewed[::-1]])
        for other in others:
            main.options += [replace(o, required=False) for o in other.options if o.flags]
            main.open |= other.open
            main.open_commands |= bool(other.commands)
            main.loose |= bool(other.positionals or other.commands) or other in self.parsed
        main.loose |= self.reads_argv
        main.tolerated |= self.compared
        dispatches = self.uncertain and (self.reads_argv or bool(self.previewed))
        if not self.parsed or self.changes_argv or dispatches:
            _accept_anything_below(main)
        return main

    def call_library(self, name: str, arguments: CallArguments, scope: NameScope) -> Value:
        package, last = name.partition(".")[0], name.rpartition(".")[2]
        if package == "builtins":
            return builtin(last, arguments)
        if package in ("argparse", "optparse", "configargparse"):
            return self._call_argparse(package, last, arguments)
        if package in ("click", "rich_click", "asyncclick"):
            return call_click(self, last, arguments)
        if package == "typer":
            return call_typer(self, last, arguments)
        if name == "hydra.main":
            return call_hydra_main(self, scope.path, arguments)
        if name == "fire.Fire":
            component = arguments.get("component", 0)
            if component is None:
                component = {**self.modules[scope.path].names, UNKNOWN: UNKNOWN}
            self.parse_with(fire_interface(self, component))
        elif _ABSL_RUN.fullmatch(name) and "flags_parser" not in arguments.named:
            self.parse_with(absl_interface(self, self._path))
        elif package == "functools":
            return self._call_functools(last, arguments, scope)
        elif name in ("textwrap.dedent", "gettext.gettext", "copy.copy"):
            return arguments.get("", 0)
        elif not name.startswith(_ONLY_READS):
            escape(arguments.all)
        return UNKNOWN

    def _call_argparse(self, package: str, name: str, arguments: CallArguments) -> Value:
        if name in ("ArgumentParser", "ArgParser", "OptionParser"):
            parser = new_parser(
                self, "optparse" if package == "optparse" else "argparse", arguments
            )
            parser.interface.loose |= package == "configargparse"
            return parser
        if name == "OptionGroup" and isinstance(arguments.get("parser", 0), Parser):
            return arguments.get("parser", 0)
        if name == "FileType" and "r" in text_in(arguments.get("mode", 0, "r")):
            return "file"
        return UNKNOWN

    def _call_functools(self, name: str, arguments: CallArguments, scope: NameScope) -> Value:
        first = arguments.get("", 0)
        if name == "partial":

            def call_partial(more: CallArguments) -> Value:
                values = [*arguments.values[1:], *more.values]
                whole = CallArguments(values, arguments.named | more.named, more.partial)
                return self.call(first, whole, scope)

            return Native(call_partial)
        if name == "wraps" and isinstance(first, Function):

            def copy_options(decorated: CallArguments) -> Value:
                if isinstance(wrapper := decorated.get("", 0), Function):
                    wrapper.options, wrapper.original = first.options, first
                    wrapper.wrapped |= first.wrapped
                return wrapper

            return Native(copy_options)
        if name in ("cache", "lru_cache"):
            return first if isinstance(first, Function) else UNCHANGED
        escape(arguments.all)
        return UNKNOWN

    def _imports(self, most: int) -> list[str]:
        reached = self.sources.imported_by(self._path, self.roots)
        return list(islice((path for path, in_project in reached if in_project), most))


def _accept_anything_below(interface: Interface) -> None:
    interface.accept_anything()
    for command in interface.commands.values():
        if not command.open:
            _accept_anything_below(command)
