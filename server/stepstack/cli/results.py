"""How a run ended, for people or as JSON."""

from collections.abc import Sequence

import click
from rich.text import Text

from stepstack.app.disk_front import DiskFront
from stepstack.app.documents import located, spending
from stepstack.app.job import Job
from stepstack.cli.shell import Shell
from stepstack.core.changes import FileChange, unified_diff
from stepstack.core.findings import Finding
from stepstack.core.phrases import listed
from stepstack.core.runs import RunReport

DIFF_STYLES = {"+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}
SEVERITY_STYLES = {"error": "red", "warning": "yellow", "info": "dim"}
FINDINGS_SHOWN = 10


def execute(shell: Shell, job: Job) -> RunReport:
    report = job.execute_until(shell.cancel, DiskFront(shell.project, shell.emit, shell.ask))
    shell.progress.stop()
    return report


def conclude(shell: Shell, report: RunReport) -> int:
    """Prints the end of a run and gives its exit status."""
    if report.waiting_for == "plan":
        document = shell.project.plan_document(report.run)
        if shell.json:
            shell.print_json({**json_of(report), "plan": document})
        else:
            click.echo(document, nl=False)
        return 0
    if shell.json:
        shell.print_json(json_of(report))
        if report.status != "done":
            shell.err.print(report.reason, soft_wrap=True)
    else:
        if report.status == "done" or report.waiting_for or report.stop_code == "approval":
            print_diff(shell, report.proposed or changes_made(report))
        print_summary(shell, report)
    return exit_status(report)


def json_of(report: RunReport) -> dict[str, object]:
    diff = unified_diff(report.proposed or changes_made(report), exact=True)
    return {**report.to_json(), "diff": diff}


def changes_made(report: RunReport) -> Sequence[FileChange]:
    return [change.reversed() for change in report.delivered] if report.undone else report.delivered


def exit_status(report: RunReport) -> int:
    if report.status in ("done", "cancelled"):
        return 0 if report.status == "done" else 130
    return {"endpoint": 3, "setup": 2}.get(report.stop_code or "", 1)


def print_diff(shell: Shell, changes: Sequence[FileChange]) -> None:
    if not shell.out.is_terminal:
        click.echo(unified_diff(changes, exact=True).encode("utf-8", "replace"), nl=False)
        return
    for line in unified_diff(changes).split("\n")[:-1]:
        style = next((s for start, s in DIFF_STYLES.items() if line.startswith(start)), "")
        shell.out.print(Text(line.replace("\x1b", "␛"), style))


def print_findings(shell: Shell, findings: Sequence[Finding], most: int | None = None) -> None:
    for finding in findings[:most]:
        severity = (f"{finding.severity} ", SEVERITY_STYLES[finding.severity])
        shell.out.print(Text.assemble(severity, located(finding)))
    if most and len(findings) > most:
        shell.out.print(f"and {len(findings) - most:,} more")


def print_summary(shell: Shell, report: RunReport) -> None:
    def say(text: str, style: str = "") -> None:
        shell.err.print(text, style=style, soft_wrap=True)

    done = report.status == "done"
    if report.answer:
        shell.out.print(report.answer)
    if report.stop_code == "checks":
        print_findings(shell, report.findings, FINDINGS_SHOWN)
    if not report.undone:
        for note in report.notes:
            say(note, "yellow")
        if report.still_failing and done:
            say(f"Failed before and still fail: {listed(report.still_failing)}", "yellow")
    say(f"{'✓' if done else '✗'} {report.reason}", "bold green" if done else "bold red")
    if report.changed and report.resumable and not report.undone:
        say(f"Already delivered: {listed(report.changed)}. `stepstack undo` reverses that.")
    if report.proposed and not done:
        work = "The later work" if report.changed else "That work"
        say(f"{work} is not in your files. See it with `stepstack show`.")
    verdict = [f"verdict {report.verdict}"] if report.verdict and not report.undone else []
    if verdict and not report.confined and report.calls:
        verdict.append("unconfined")
    say(" · ".join([f"Run {report.run}", *verdict, spending(report)]), "dim")
