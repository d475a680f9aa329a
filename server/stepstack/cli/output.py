"""Prints how a run ended, as text or as JSON."""

from collections.abc import Sequence
from itertools import filterfalse

from rich.console import Console
from rich.text import Text

from stepstack.app.disk_front import DiskFront
from stepstack.app.documents import located, spending
from stepstack.app.job import Job
from stepstack.cli.terminal import Terminal
from stepstack.core.changes import FileChange, unified_diff
from stepstack.core.evidence import Evidence
from stepstack.core.findings import Finding
from stepstack.core.phrases import listed
from stepstack.core.runs import RunReport

DIFF_STYLES = {"+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}
SEVERITY_STYLES = {"error": "red", "warning": "yellow", "info": "dim"}
FINDINGS_SHOWN = 10


def execute(terminal: Terminal, job: Job) -> RunReport:
    """Run a job to its end, delivering to the disk, and return its report."""
    report = job.execute_until(
        terminal.cancel, DiskFront(terminal.project, terminal.emit, terminal.ask)
    )
    terminal.progress.stop()
    return report


def print_result(terminal: Terminal, report: RunReport) -> int:
    """Print the result of a run and return the command's exit status."""
    if report.waiting_for == "plan":
        document = terminal.project.plan_document(report.run)
        if terminal.json:
            terminal.print_json({**json_of(report), "plan": document})
        else:
            terminal.print_document(document)
        return 0
    if terminal.json:
        terminal.print_json(json_of(report))
        if report.status != "done":
            terminal.err.print(report.reason, soft_wrap=True)
    else:
        if report.status == "done" or report.waiting_for or report.stop_code == "approval":
            print_diff(terminal, report.proposed or changes_made(report))
        print_summary(terminal, report)
    return exit_status(report)


def print_outcome(
    terminal: Terminal, report: RunReport, text: str, *, succeeded: bool = True
) -> None:
    """Print the result of a command that changes no file, and so has no diff to show."""
    if terminal.json:
        terminal.print_json(json_of(report))
    if not (terminal.json and succeeded):
        mark, style = ("✓", "bold green") if succeeded else ("✗", "bold red")
        terminal.err.print(f"{mark} {text}", style=style, soft_wrap=True)


def json_of(report: RunReport) -> dict[str, object]:
    diff = unified_diff(report.proposed or changes_made(report), exact=True)
    return {**report.to_json(), "diff": diff}


def changes_made(report: RunReport) -> Sequence[FileChange]:
    """Return what the command did to the files, which for an undo is the reverse diff."""
    return [change.reversed() for change in report.delivered] if report.undone else report.delivered


def exit_status(report: RunReport) -> int:
    if report.status in ("done", "cancelled"):
        return 0 if report.status == "done" else 130
    return {"endpoint": 3, "setup": 2}.get(report.stop_code or "", 1)


def print_diff(terminal: Terminal, changes: Sequence[FileChange]) -> None:
    if not terminal.out.is_terminal:
        terminal.print_document(unified_diff(changes, exact=True))
        return
    for line in diff_lines(changes):
        terminal.out.print(line)


def diff_lines(changes: Sequence[FileChange]) -> list[Text]:
    """Return the lines of the unified diff, in colour."""
    return [
        Text(line, next((s for start, s in DIFF_STYLES.items() if line.startswith(start)), ""))
        for line in unified_diff(changes).split("\n")[:-1]
    ]


def print_findings(
    terminal: Terminal, findings: Sequence[Finding], most: int | None = None
) -> None:
    for finding in findings[:most]:
        severity = (f"{finding.severity} ", SEVERITY_STYLES[finding.severity])
        terminal.out.print(Text.assemble(severity, located(finding)))
    if most and len(findings) > most:
        terminal.out.print(f"and {len(findings) - most:,} more")


def print_evidence(console: Console, evidence: Evidence | None) -> None:
    if evidence and evidence.level != "no-code":
        style = "green" if evidence.meets("exercised") else "yellow"
        console.print(evidence.summary, style=style, soft_wrap=True)
        for detail in evidence.details:
            console.print(f"  {detail}", style="dim", soft_wrap=True)


def _how_to_go_on(report: RunReport) -> str:
    needs_setting = report.fix and report.fix.kind != "budget" and report.resumable
    return " Then go on with `stepstack resume`." if needs_setting else ""


def print_summary(terminal: Terminal, report: RunReport, *, succeeded: bool = False) -> None:
    def say(text: str, style: str = "") -> None:
        terminal.err.print(text, style=style, soft_wrap=True)

    done = report.status == "done"
    if report.answer:
        terminal.out.print(report.answer)
    words = report.message.removesuffix(report.answer).strip()
    if words and not report.undone:
        say(words)
    if report.stop_code == "checks":
        print_findings(terminal, report.findings, FINDINGS_SHOWN)
    if not report.undone:
        for note in filterfalse(terminal.progress.notices.__contains__, report.notes):
            say(note, "yellow")
        if report.still_failing and done:
            say(f"Failed before and still fail: {listed(report.still_failing)}", "yellow")
        for ran in report.reproductions:
            say(ran.summary, "dim" if ran.status == 0 else "yellow")
        print_evidence(terminal.err, report.evidence)
    mark, style = ("✓", "bold green") if done or succeeded else ("✗", "bold red")
    say(f"{mark} {report.reason}{_how_to_go_on(report)}", style)
    if report.setup_commands and (report.changed or report.proposed):
        when = "" if report.changed else " once this is delivered"
        say(f"To bring your environment up to date{when}, run:", "yellow")
        for command in report.setup_commands:
            say(f"  {command}", "bold")
    if report.changed and report.resumable and not report.undone:
        say(f"Already delivered: {listed(report.changed)}. `stepstack undo` reverses that.")
    if report.proposed and not done:
        work = "The later work" if report.changed else "That work"
        say(f"{work} is not in your files. See it with `stepstack show`.")
    verdict = [f"verdict {report.verdict}"] if report.verdict and not report.undone else []
    if verdict and not report.confined and report.calls:
        verdict.append("unconfined")
    say(" · ".join([f"Run {report.run}", *verdict, spending(report)]), "dim")
