"""The commands that start, continue or undo a run."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from stepstack.cli.output import execute, exit_status, json_of, print_outcome, print_result
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.errors import UsageError
from stepstack.core.runs import ALLOWABLE, Request
from stepstack.core.text import readable

MOST_INPUT_BYTES = 16_000_000

run_argument = click.argument("run", required=False)
max_calls_option = click.option(
    "--max-calls", type=click.IntRange(min=1), metavar="N", help="Stop after N model calls."
)
test_changes_option = click.option(
    "--allow-test-changes", is_flag=True, help="Allow edits that weaken the tests."
)
yes_option = click.option(
    "--yes", "allow_unconfined", is_flag=True, help="Allow commands that cannot be confined."
)
allow_option = click.option(
    "--allow", multiple=True, type=click.Choice(ALLOWABLE), help="Consent to this in advance."
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Do everything and print the diff, but deliver nothing."
)
require_option = click.option(
    "--require",
    type=click.Choice(["exercised", "proved"]),
    help="Fail unless a test runs every changed line, or fails without the change.",
)
goal_option = click.option(
    "--goal", "goals", multiple=True, metavar="TEST", help="A test, a file or `all`: must pass."
)


def permissions(command: Callable[..., int]) -> Callable[..., int]:
    """Add the options that limit or widen what a run may do."""
    return max_calls_option(test_changes_option(yes_option(allow_option(command))))


@project_command("run")
@click.argument("request", required=False, default="")
@click.argument("files", nargs=-1)
@click.option("--plan", metavar="FILE", help="Follow this plan, as `stepstack plan` prints it.")
@goal_option
@require_option
@dry_run_option
@click.option("--commit", is_flag=True, help="Commit the change once it is delivered.")
@permissions
def run(terminal: Terminal, request: str, plan: str | None, **choices: Any) -> int:
    """Carry out a request, and deliver it if it passes the checks.

    FILES are shown to the model first. A REQUEST of - is read from standard input.
    """
    text = _read(terminal, "-") if request == "-" else request
    wanted = Request(text, plan=None if plan is None else _read(terminal, plan), **choices)
    return print_result(terminal, execute(terminal, terminal.project.start(wanted)))


@project_command("ask")
@click.argument("question")
@click.argument("files", nargs=-1)
@click.option("--continue", "follows", is_flag=True, help="Continue the latest conversation.")
@max_calls_option
@allow_option
@yes_option
def ask(terminal: Terminal, question: str, follows: bool, **choices: Any) -> int:
    """Answer a question about the project, and change nothing.

    FILES, which may be images, are shown to the model first.
    """
    text = _read(terminal, "-") if question == "-" else question
    wanted, project = Request(text, mode="ask", **choices), terminal.project
    job = project.follow_up(None, wanted) if follows else project.start(wanted)
    return print_result(terminal, execute(terminal, job))


@project_command("plan")
@click.argument("request")
@click.argument("files", nargs=-1)
@max_calls_option
def plan(terminal: Terminal, request: str, **choices: Any) -> int:
    """Print a plan to edit and give to `run --plan`."""
    wanted = Request(request, plan_only=True, **choices)
    return print_result(terminal, execute(terminal, terminal.project.start(wanted)))


@project_command("apply")
@click.argument("file")
@click.option("--no-checks", is_flag=True, help="Check the syntax alone.")
@goal_option
@require_option
@dry_run_option
@test_changes_option
@yes_option
def apply(terminal: Terminal, file: str, no_checks: bool, **choices: Any) -> int:
    """Apply a reply pasted from any chat (FILE, or - for standard input)."""
    reply = _read(terminal, file)
    wanted = Request("Apply a pasted reply", reply=reply, checks=not no_checks, **choices)
    return print_result(terminal, execute(terminal, terminal.project.start(wanted)))


@project_command("resume")
@run_argument
@click.option("--plan", metavar="FILE", help="Replace the steps that remain (see `show --plan`).")
@click.option("--answer", metavar="TEXT", help="Answer the question that the run stopped at.")
@require_option
@permissions
def resume(terminal: Terminal, run: str | None, plan: str | None, **choices: Any) -> int:
    """Go on with a run that stopped."""
    document = None if plan is None else _read(terminal, plan)
    return print_result(
        terminal, execute(terminal, terminal.project.resume(run, plan=document, **_given(choices)))
    )


@project_command("revise")
@click.argument("request")
@run_argument
@require_option
@dry_run_option
@permissions
def revise(terminal: Terminal, request: str, run: str | None, **choices: Any) -> int:
    """Continue a run's conversation, or send a message to a run that is under way."""
    if sent := terminal.project.send(run, request):
        if terminal.json:
            terminal.print_json(json_of(sent))
        terminal.err.print(sent.reason)
        return 0
    return print_result(
        terminal, execute(terminal, terminal.project.revise(run, request, **_given(choices)))
    )


@project_command("commit")
@run_argument
@click.option("-m", "--message", metavar="TEXT", help="Use this commit message.")
def commit(terminal: Terminal, run: str | None, message: str | None) -> int:
    """Commit what a run delivered, and nothing else."""
    report = execute(terminal, terminal.project.commit(run, message))
    print_outcome(terminal, report, report.reason, succeeded=report.status == "done")
    return exit_status(report)


@project_command("undo")
@run_argument
def undo(terminal: Terminal, run: str | None) -> int:
    """Reverse a run's changes, and keep your later ones."""
    return print_result(terminal, execute(terminal, terminal.project.undo(run)))


def _given(choices: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in choices.items() if value}


def _read(terminal: Terminal, name: str) -> str:
    """Return the text of a file or of standard input.

    The name is tried in the working directory first, then in the project.
    """
    try:
        if name == "-":
            with terminal.waiting_for_input():
                data = sys.stdin.buffer.read(MOST_INPUT_BYTES + 1)
        else:
            with (Path(name) if Path(name).exists() else terminal.folder / name).open("rb") as file:
                data = file.read(MOST_INPUT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}. Check the path.") from error
    if len(data) > MOST_INPUT_BYTES:
        raise UsageError(
            f"The input is too long: it has over {MOST_INPUT_BYTES:,} bytes. Split it."
        )
    return readable(data)
