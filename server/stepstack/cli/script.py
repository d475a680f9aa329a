"""`stepstack script`."""

from dataclasses import asdict
from pathlib import Path

import click

from stepstack.app.script import check_script, destination, save_script, write_script
from stepstack.cli.output import print_findings
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.errors import StepstackError, UsageError
from stepstack.core.phrases import counted
from stepstack.scripts.write.report import ScriptReport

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
    shell: Terminal,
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
        return _check(shell, checked)
    if checked is not None or request is None:
        raise UsageError("Give either a request or --check FILE.")
    target = destination(shell.project, output) if output else None
    report = write_script(
        shell.project,
        request,
        run=not no_run,
        samples=samples,
        output=target.path if target else output.name if output else None,
        seconds=timeout,
        allow_unconfined=yes,
        cancel=shell.cancel,
        emit=shell.emit,
    )
    shell.progress.stop()
    saved = kept = None
    if output and report.usable:
        try:
            kept = save_script(shell.project, output, target, report.script)
            saved = str(output)
        except StepstackError as error:
            shell.err.print(str(error), style="red", soft_wrap=True)
    if shell.json:
        shell.print_json({**report.to_json(), "saved": saved, "replaced": kept and str(kept)})
    else:
        _print(shell, report, saved)
    if kept:
        shell.err.print(f"The file that was there is kept as {kept}", soft_wrap=True)
    finished = report.outcome == ("not-run" if no_run else "ran")
    return 0 if finished and report.usable and (saved or not output) else 1


def _check(shell: Terminal, path: str) -> int:
    if not (shell.project.root / path).exists() and Path(path).exists():
        path = str(Path(path).resolve())
    findings = check_script(shell.project, path)
    errors = sum(finding.severity == "error" for finding in findings)
    if shell.json:
        shell.print_json({"findings": [asdict(finding) for finding in findings]})
    else:
        print_findings(shell, findings)
        shell.err.print(f"✗ {counted(errors, 'error')}." if errors else "✓ No errors.")
    return 1 if errors else 0


def _print(shell: Terminal, report: ScriptReport, saved: str | None) -> None:
    """Only the script goes to standard output, so that it can be redirected."""

    def say(text: str, style: str = "") -> None:
        shell.err.print(text, style=style, soft_wrap=True)

    shell.print_document(report.script)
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
    if saved:
        say(f"Saved as {saved}.")
