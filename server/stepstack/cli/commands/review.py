"""The commands that accept or reject waiting work."""

from collections.abc import Sequence
from pathlib import Path

import click

from stepstack.cli.commands.editing import run_argument
from stepstack.cli.output import (
    execute,
    json_of,
    print_diff,
    print_outcome,
    print_result,
    print_summary,
)
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.changes import unified_diff
from stepstack.core.selection import Selection
from stepstack.workspace.paths import inside

only_option = click.option(
    "--only", multiple=True, metavar="PATH", help="Just this file or folder. May be repeated."
)


@project_command("accept")
@run_argument
@only_option
@click.option("--unverified", is_flag=True, help="Take work that did not pass the checks.")
def accept(terminal: Terminal, run: str | None, only: Sequence[str], unverified: bool) -> int:
    """Deliver work that waits for review or approval.

    A part is checked on its own before it is delivered, and the rest keeps waiting.
    """
    project = terminal.project
    job = project.accept(run, unverified, _selection(terminal, only))
    log = project.services.journal.changes(job.run)
    waiting, deliveries = log.net("work"), len(log.batches("delivered"))
    report = execute(terminal, job)
    if report.proposed in ((), waiting):
        return print_result(terminal, report)
    part = log.net("delivered", after=deliveries - 1)
    if terminal.json:
        terminal.print_json({**json_of(report), "diff": unified_diff(part, exact=True)})
    else:
        print_diff(terminal, part)
        print_summary(terminal, report, succeeded=True)
    return 0


@project_command("reject")
@run_argument
@only_option
def reject(terminal: Terminal, run: str | None, only: Sequence[str]) -> int:
    """Drop work that has not been delivered."""
    report = terminal.project.reject(run, _selection(terminal, only))
    dropped = f"Dropped the waiting work of run {report.run}."
    print_outcome(terminal, report, report.reason if report.proposed else dropped)
    return 0


def _selection(terminal: Terminal, names: Sequence[str]) -> Selection | None:
    """Read each name from the current folder if that leads into the project, else from its root."""
    root = terminal.project.root
    paths = [name and (inside(root, Path(name).absolute()) or name) for name in names]
    return Selection(paths) if names else None
