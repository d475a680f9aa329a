"""The `stepstack` command. Each sub-command is imported only when it is used."""

import gc
import importlib
import io
import sys
from pathlib import Path
from typing import Any, cast

import click

from stepstack import __version__
from stepstack.core.errors import UsageError

COMMANDS = {
    "run": "commands.editing:run",
    "ask": "commands.editing:ask",
    "chat": "chat.command:chat",
    "plan": "commands.editing:plan",
    "apply": "commands.editing:apply",
    "script": "script_command:command",
    "check": "commands.inspection:check",
    "context": "commands.inspection:context",
    "log": "commands.past_runs:log",
    "show": "commands.past_runs:show",
    "resume": "commands.editing:resume",
    "revise": "commands.editing:revise",
    "accept": "commands.review:accept",
    "reject": "commands.review:reject",
    "commit": "commands.editing:commit",
    "undo": "commands.editing:undo",
    "export": "commands.past_runs:export",
    "setup": "commands.guided_setup:setup",
    "doctor": "commands.setup:doctor",
    "trust": "commands.setup:trust",
    "demo": "demo:demo",
}


class LazyGroup(click.Group):
    """Imports a command's module only when that command is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return super().get_command(ctx, cmd_name)
        # Starting up makes many objects and little garbage.
        gc.set_threshold(50_000)
        module, _, name = COMMANDS[cmd_name].partition(":")
        return cast(
            click.Command, getattr(importlib.import_module(f"stepstack.cli.{module}"), name)
        )

    def invoke(self, ctx: click.Context) -> Any:
        as_json = ctx.params["as_json"] or "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if as_json:
                from stepstack.cli.terminal import Terminal

                Terminal(Path(), as_json).print_failure(UsageError(error.format_message()))
            if not error.message.replace("\n", "").isprintable():  # It may quote a file's name.
                from stepstack.cli.safe_console import visible

                raise click.UsageError(visible(error.format_message()), error.ctx) from None
            raise


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="stepstack", message="%(prog)s %(version)s")
@click.option("-C", "folder", metavar="DIR", type=Path, help="Work on the project in DIR.")
@click.option("--json", "as_json", is_flag=True, hidden=True)
def stepstack(folder: Path | None, as_json: bool) -> None:
    """A coding agent that hands you only edits that passed your project's checks."""


@stepstack.command()
@click.option("--stdio", is_flag=True, hidden=True)  # Some editors add it by themselves.
def lsp(stdio: bool) -> None:
    """Serve the Language Server Protocol on standard input and output."""
    from stepstack.lsp.server import serve

    serve()


@stepstack.command()
def acp() -> None:
    """Serve the Agent Client Protocol on standard input and output."""
    from stepstack.acp.server import serve

    serve()


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would use its legacy code page for a pipe or a file.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    stepstack(prog_name="stepstack")
