"""The `chat` command. prompt_toolkit is imported only once there is a terminal to talk in."""

import sys
from typing import Any

import click

from stepstack.cli.commands.editing import permissions, require_option
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.errors import UsageError
from stepstack.core.runs import Request


@project_command("chat")
@click.argument("message", required=False, default="")
@click.option("-c", "--continue", "follows", is_flag=True, help="Continue the latest conversation.")
@click.option("--ask", "asks", is_flag=True, help="Only answer questions, and change nothing.")
@click.option("--no-review", is_flag=True, help="Deliver each change once it passes the checks.")
@require_option
@permissions
def chat(
    terminal: Terminal, message: str, follows: bool, asks: bool, no_review: bool, **choices: Any
) -> int:
    """Talk about the project, and review each change before it is delivered."""
    is_interactive = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    if terminal.json or not is_interactive or terminal.out.is_dumb_terminal:
        raise UsageError(
            "`stepstack chat` needs an interactive terminal, and prints no JSON. In a script or a "
            "pipe, use `stepstack run`, `stepstack ask` and `stepstack revise`."
        )
    from stepstack.cli.chat.session import converse

    options = Request("", review=not no_review, mode="ask" if asks else "chat", **choices)
    return converse(terminal, options, message, follows=follows)
