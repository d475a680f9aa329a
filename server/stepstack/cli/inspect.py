"""The commands that look at the project and change nothing."""

from dataclasses import asdict

import click

from stepstack.app.preview import preview
from stepstack.cli.results import print_findings
from stepstack.cli.shell import Shell, project_command
from stepstack.core.phrases import counted


@project_command("check")
def check(shell: Shell) -> int:
    """Run the checks on the project as it is."""
    verdict = shell.project.check(shell.cancel, shell.emit)
    shell.progress.stop()
    if shell.json:
        fields = asdict(verdict)
        del fields["tolerated"], fields["approvals"]
        shell.print_json({"verdict": fields.pop("outcome"), **fields})
    else:
        print_findings(shell, verdict.findings)
        for note in verdict.notes:
            shell.out.print(note, style="yellow")
        mark, colour = ("✓", "green") if verdict.green else ("✗", "red")
        where = "" if verdict.confined else " (unconfined)"
        shell.out.print(
            f"{mark} {verdict.outcome}{where}: {verdict.reason}", style=f"bold {colour}"
        )
    return 0 if verdict.green else 1


@project_command("context")
@click.argument("request")
@click.argument("files", nargs=-1)
def context(shell: Shell, request: str, files: tuple[str, ...]) -> int:
    """Show what the model would see for a request. No model is called."""
    seen = preview(shell.project, request, files, shell.cancel)
    if shell.json:
        shell.print_json(asdict(seen))
    else:
        click.echo(seen.text)
        shell.err.print(f"{counted(len(seen.shown), 'file')}, about {seen.tokens:,} tokens")
    return 0
