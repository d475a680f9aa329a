"""The commands that look at the project and change nothing: `check` and `context`."""

from dataclasses import asdict

import click

from stepstack.app.preview import preview
from stepstack.cli.commands.editing import require_option
from stepstack.cli.output import print_evidence, print_findings
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.errors import UsageError
from stepstack.core.evidence import Evidence, Required
from stepstack.core.phrases import counted


@project_command("check")
@click.option("--since", metavar="REF", help="Check your changes since this commit or branch.")
@require_option
def check(terminal: Terminal, since: str | None, require: Required | None) -> int:
    """Run the checks on the project as it is, or say what the tests prove about your changes."""
    if since is not None:
        verdict = terminal.project.check_since(since, require, terminal.cancel, terminal.emit)
    elif require:
        raise UsageError("--require needs a change to judge. Add --since HEAD, or --since main.")
    else:
        verdict = terminal.project.check(terminal.cancel, terminal.emit)
    terminal.progress.stop()
    if terminal.json:
        fields = asdict(verdict)
        if since is None:
            del fields["tolerated"], fields["approvals"], fields["evidence"]
        else:
            fields["evidence"] = asdict(verdict.evidence or Evidence())
        terminal.print_json({"verdict": fields.pop("outcome"), **fields})
    else:
        print_findings(terminal, verdict.findings)
        for note in (*verdict.notes, *verdict.approvals):
            terminal.out.print(note, style="yellow")
        print_evidence(terminal.out, verdict.evidence)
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
