"""The `script` command, which writes a script or checks one."""

from dataclasses import asdict
from pathlib import Path

import click

from stepstack.app.disk_front import DiskFront
from stepstack.app.script import check_script, destination_of, write_script
from stepstack.cli.output import print_findings
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.errors import UsageError
from stepstack.core.phrases import counted
from stepstack.scripts.write.report import ScriptReport
from stepstack.scripts.write.script_request import ScriptRequest

OUTPUT_LINES_SHOWN = 12


@project_command("script")
@click.argument("request", required=False)
@click.option("--check", "checked", metavar="FILE", help="Check a script without running it.")
@click.option("--no-run", is_flag=True, help="Write and check the script, but do not try it.")
@click.option(
    "--samples", type=click.IntRange(1, 50), default=1, help="Keep the best of K.", metavar="K"
)
@click.option("--output", type=Path, metavar="PATH", help="Save the script as PATH.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long a trial may last (default 60).",
)
@click.option("--yes", is_flag=True, help="Try the script even where it cannot be confined.")
def command(
    terminal: Terminal,
    request: str | None,
    checked: str | None,
    no_run: bool,
    samples: int,
    output: Path | None,
    timeout: float | None,
    yes: bool,
) -> int:
    """Write and try a script for REQUEST, or check one against the repository."""
    if checked is not None and request is None:
        return _check(terminal, checked)
    if checked is not None or request is None:
        raise UsageError("Give either a request or --check FILE.")
    wanted = ScriptRequest(
        request, samples=samples, try_it=not no_run, seconds=timeout, allow_unconfined=yes
    )
    project = terminal.project
    destination = destination_of(project, output) if output else None
    front = DiskFront(project, terminal.emit, terminal.ask)
    run, result = write_script(project, wanted, destination, front, terminal.cancel)
    terminal.progress.stop()
    report, replaced = result.script, result.replaced and str(result.replaced)
    saved = str(output) if result.saved else None
    if result.problem:
        terminal.err.print(result.problem, style="red", soft_wrap=True)
    if terminal.json:
        terminal.print_json(
            {**report.to_json(), "saved": saved, "replaced": replaced, "run": run.run}
        )
    else:
        _print(terminal, report)
        if saved:
            undo = " `stepstack undo` reverses that." if run.changed else ""
            terminal.err.print(f"Saved as {saved}.{undo}", soft_wrap=True)
    if replaced:
        terminal.err.print(f"The file that was there is kept as {replaced}", soft_wrap=True)
    finished = report.outcome == ("not-run" if no_run else "ran")
    return 0 if finished and run.status == "done" else 1


def _check(terminal: Terminal, path: str) -> int:
    if not (terminal.project.root / path).exists() and Path(path).exists():
        path = str(Path(path).resolve())
    findings = check_script(terminal.project, path)
    errors = sum(finding.severity == "error" for finding in findings)
    if terminal.json:
        terminal.print_json({"findings": [asdict(finding) for finding in findings]})
    else:
        print_findings(terminal, findings)
        terminal.err.print(f"✗ {counted(errors, 'error')}." if errors else "✓ No errors.")
    return 1 if errors else 0


def _print(terminal: Terminal, report: ScriptReport) -> None:
    """Print a report. Only the script goes to standard output, so that it can be redirected."""

    def say(text: str, style: str = "") -> None:
        terminal.err.print(text, style=style, soft_wrap=True)

    terminal.print_document(report.script)
    for line in report.trial_output.splitlines()[-OUTPUT_LINES_SHOWN:]:
        say(f"│ {line}", "dim")
    for finding in report.findings:
        if finding.message not in report.reason:
            say(f"{finding.severity}: {finding.message}", "yellow")
    if not report.usable:
        say(f"✗ {report.reason}", "bold red")
    elif report.outcome == "ran":
        say(f"✓ {report.reason}", "bold green")
    else:
        say(report.reason, "bold yellow")
