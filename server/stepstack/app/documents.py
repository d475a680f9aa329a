"""A run as Markdown."""

import re

from stepstack.core.changes import unified_diff
from stepstack.core.findings import Finding
from stepstack.core.phrases import STEP_MARKS, counted, headline
from stepstack.core.runs import RunReport
from stepstack.engine.stack import replay_plan
from stepstack.journal.journal import Journal
from stepstack.journal.progress import Progress
from stepstack.plan.document import render_document


def plan_document(journal: Journal, report: RunReport) -> str:
    """What is done, then the steps that remain, which the user may edit."""
    remaining = None
    with journal.transaction():
        roots = [step for step in journal.steps(report.run, "running") if step.parent is None]
        progress = journal.log(report.run, roots[0].id).view(Progress) if roots else Progress()
        if progress.plan:
            plan = replay_plan(roots[0], progress)
            remaining = plan.execution.remaining() if plan.call else None
    done = [step for step in report.steps if step.depth and step.state == "done"]
    unfinished = {step.id for step in report.steps if step.depth and step.state != "done"}
    return render_document(
        report.request, [s for s in done if s.parent not in unfinished], remaining
    )


def show_document(report: RunReport) -> str:
    verdict = f", verdict {report.verdict}" if report.verdict else ""
    lines = [f"# {headline(report.request)}", "", f"Run {report.run}: {report.status}{verdict}."]
    lines += [_contained(report.reason), "", spending(report)]
    said = report.message.removesuffix(report.answer).strip()
    evidence = [report.evidence.summary, *report.evidence.details] if report.evidence else []
    evidence += [ran.summary for ran in report.reproductions]
    sections = {
        "Evidence": [_list_item(text) for text in evidence],
        "Steps": [
            _list_item(
                f"{STEP_MARKS[step.state]} {headline(step.text, 200)}"
                + (f" — {step.note}" if step.note else ""),
                step.depth,
            )
            for step in report.steps
        ],
        "Answer": [_contained(report.answer)] if report.answer else [],
        "The model said": [_contained(said)] if said else [],
        "Findings": [_list_item(located(finding)) for finding in report.findings],
        "Needs approval": [_list_item(text) for text in report.approvals],
        "Failed before and still fail": [_list_item(test) for test in report.still_failing],
        "To run once it is delivered": [_list_item(text) for text in report.setup_commands],
        "Notes": [_list_item(text) for text in report.notes],
    }
    for title, changes in (("Delivered", report.delivered), ("Not delivered", report.proposed)):
        sections[title] = [_fenced_diff(unified_diff(changes))] if changes else []
    if report.set_aside:
        sections["Set aside after a conflict"] = [_fenced_diff(report.set_aside)]
    for title, body in sections.items():
        lines += ["", f"## {title}", "", *body] if body else []
    return "\n".join(lines) + "\n"


def _fenced_diff(diff: str) -> str:
    """Return a code block whose fence is longer than any run of backticks in the diff."""
    fence = max(["```", *re.findall("`+", diff)], key=len) + "`"
    return f"{fence}diff\n{diff}{fence}"


def _list_item(text: str, depth: int = 0) -> str:
    """Return a list item. Its later lines are indented, so a fence in them ends with the item."""
    indent = "  " * depth
    return f"{indent}- " + f"\n{indent}  ".join(text.splitlines())


def _contained(text: str) -> str:
    """Return Markdown as it is, or as a quotation if it would leave a fence or a tag open."""
    fence = ""
    for mark, rest in re.findall(r"^ {0,3}(`{3,}|~{3,}|<)(.*)", text, re.MULTILINE):
        if not fence:
            fence = mark
        elif fence != "<" and mark.startswith(fence) and not rest.strip():
            fence = ""
    return "\n".join(f"> {line}" for line in text.splitlines()) if fence else text


def located(finding: Finding) -> str:
    place = ":".join(str(part) for part in (finding.path, finding.line) if part)
    return f"{place}: {finding.message}" if place else finding.message


def spending(report: RunReport) -> str:
    usage, about = report.usage, "about " if report.usage.estimated else ""
    parts = [counted(report.calls, "model call")]
    if report.calls:
        parts.append(f"{about}{usage.prompt_tokens:,} tokens in, {usage.completion_tokens:,} out")
    if report.cost:
        parts.append(f"${report.cost:.4f}")
    return " · ".join([*parts, f"{report.seconds:.1f} s"])
