"""The commands that show past runs: `log`, `show` and `export`."""

import json
import time

import click
from rich.text import Text

from stepstack.app.documents import spending
from stepstack.cli.live_view import step_line
from stepstack.cli.output import json_of, print_diff, print_evidence, print_findings
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.phrases import counted, headline
from stepstack.core.runs import RunReport

ALL_RUNS = 1_000_000


@project_command("log")
@click.option("-n", "limit", default=20, type=click.IntRange(min=1), help="How many runs to list.")
def log(terminal: Terminal, limit: int) -> int:
    """List past runs, newest first."""
    reports = terminal.project.reports(limit)
    if terminal.json:
        terminal.print_json({"runs": [report.to_json() for report in reports]})
        return 0
    for report in reports:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(report.started))
        terminal.out.print(
            Text.assemble(
                (report.run, "yellow"),
                f"  {when}  ",
                (f"{_state(report):<18}", "green" if report.status == "done" else "red"),
                headline(report.request, 60),
                (f"  {spending(report)}", "dim"),
            )
        )
    if not reports:
        terminal.err.print("There has been no run in this project.")
    return 0


@project_command("show")
@click.argument("run", required=False)
@click.option("--plan", is_flag=True, help="Print the steps that remain, for `resume --plan`.")
def show(terminal: Terminal, run: str | None, plan: bool) -> int:
    """Show a run's steps, findings, diff and cost."""
    report = terminal.project.known_report(run)
    if terminal.json:
        terminal.print_json({**json_of(report), "plan": terminal.project.plan_document(report.run)})
    elif plan:
        terminal.print_document(terminal.project.plan_document(report.run))
    else:
        _print_run(terminal, report)
    return 0


@project_command("export")
@click.argument("run", required=False)
@click.option("--all", "every_run", is_flag=True, help="Export every run that is kept.")
def export(terminal: Terminal, run: str | None, every_run: bool) -> int:
    """Print the calls that led to verified work, as chat-format JSON Lines."""
    runs = [report.run for report in terminal.project.reports(ALL_RUNS)] if every_run else [run]
    total = 0
    for each in runs:
        for example in terminal.project.training_examples(each):
            click.echo(json.dumps(example))
            total += 1
    terminal.err.print(f"Exported {counted(total, 'call')}. Only verified work is exported.")
    return 0


def _state(report: RunReport) -> str:
    detail = "undone" if report.undone else report.stop_code or report.waiting_for or report.verdict
    kind = "script" if report.kind == "script" else None
    return ", ".join(filter(None, [report.status, kind, detail]))


def _print_run(terminal: Terminal, report: RunReport) -> None:
    terminal.out.print(f"Run {report.run}: {_state(report)}. {report.reason}", style="bold")
    for step in report.steps:
        terminal.out.print(step_line(step))
        if step.note:
            terminal.out.print(f"{'  ' * step.depth}  {step.note}", style="dim")
    print_evidence(terminal.out, report.evidence)
    for ran in report.reproductions:
        terminal.out.print(ran.summary)
    print_findings(terminal, report.findings)
    for line in (*report.approvals, *report.notes):
        terminal.out.print(line, style="yellow")
    for test in report.still_failing:
        terminal.out.print(f"Failed before and still fails: {test}", style="yellow")
    delivered = "Delivered, then undone" if report.undone else "Delivered"
    for title, changes in ((delivered, report.delivered), ("Not delivered", report.proposed)):
        if changes:
            terminal.out.print(f"\n{title}:", style="bold")
            print_diff(terminal, changes)
    if report.set_aside:
        terminal.out.print("\nSet aside after a conflict:", style="bold")
        terminal.out.print(report.set_aside, end="")
    terminal.out.print(spending(report), style="dim")
