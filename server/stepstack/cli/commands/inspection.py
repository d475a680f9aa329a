"""The commands that look at the project and change nothing: `check` and `context`."""

from dataclasses import asdict

import click

from stepstack.app.preview import preview
from stepstack.cli.output import print_findings
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.phrases import counted


@project_command("check")
def check(terminal: Terminal) -> int:
    """Run the checks on the project as it is."""
    verdict = terminal.project.check(terminal.cancel, terminal.emit)
    terminal.progress.stop()
    if terminal.json:
        fields = asdict(verdict)
        del fields["tolerated"], fields["approvals"]
        terminal.print_json({"verdict": fields.pop("outcome"), **fields})
    else:
        print_findings(terminal, verdict.findings)
        for note in verdict.notes:
            terminal.out.print(note, style="yellow")
        mark, colour = ("✓", "green") if verdict.green else ("✗", "red")
        where = "" if verdict.confined else " (unconfined)"
        terminal.out.print(
            f"{mark} {verdict.outcome}{where}: {verdict.reason}", style=f"bold {colour}"
        )
    return 0 if verdict.green else 1


@project_command("context")
@click.argument("request")
@click.argument("files", nargs=-1)
def context(terminal: Terminal, request: str, files: tuple[str, ...]) -> int:
    """Show what the model would see for a request. No model is called."""
    seen = preview(terminal.project, request, files, terminal.cancel)
    if terminal.json:
        terminal.print_json(asdict(seen))
    else:
        terminal.print_document(f"{seen.text}\n")
        terminal.err.print(f"{counted(len(seen.shown), 'file')}, about {seen.tokens:,} tokens")
    return 0
