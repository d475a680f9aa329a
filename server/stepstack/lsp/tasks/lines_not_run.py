"""Marks the changed lines that no test ran, as hints."""

from stepstack.core.findings import Finding
from stepstack.core.runs import RunReport
from stepstack.lsp.editor.diagnostics import NOT_RUN
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.session import Session

MOST_HINTS = 500


def mark_lines_not_run(session: Session, folder: WorkspaceFolder, report: RunReport) -> None:
    """Show the hints of the latest change, or clear them once it is rejected or undone."""
    proposed = () if report.verdict_is_of_part else report.proposed
    changes, evidence = proposed or report.delivered, report.evidence
    if not changes and report.status == "done":
        return  # An answer or a check leaves the hints of the last change as they are.
    is_over = report.waiting_for == "review" or (report.status == "done" and not report.undone)
    waits = bool(proposed) and report.waiting_for == "review"
    stands = is_over and not (report.verdict_is_of_part and report.stop_code)
    # Without any tests, every line would be marked.
    lines = evidence.not_run if evidence and stands and report.verdict != "untested" else ()
    hints = [
        Finding(
            each.path,
            each.line,
            NOT_RUN,
            f"No test runs line {each.line} of the proposed change."
            if waits
            else "No test runs this changed line.",
            "info",
        )
        for each in lines[:MOST_HINTS]
    ]
    session.diagnostics.show(folder, NOT_RUN, hints, changes)
