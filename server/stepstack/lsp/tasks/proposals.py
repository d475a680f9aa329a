"""Marks the lines that a waiting change would touch, so that they get review actions."""

from stepstack.core.diff import hunks, line_after_changes
from stepstack.core.runs import RunReport
from stepstack.lsp.editor.diagnostics import line_bodies
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.session import Session
from stepstack.lsp.text.marks import Mark, Proposal
from stepstack.lsp.text.positions import body


def mark_proposal(session: Session, folder: WorkspaceFolder, report: RunReport) -> None:
    """Mark the lines of a change that waits for review, or clear them if it no longer does."""
    proposal = Proposal(report.run, report.request)
    marks = {}
    for change in report.proposed if report.waiting_for == "review" else ():
        path = folder.root / change.path
        before = line_bodies(change.before)
        typed = hunks(before, [*map(body, session.documents.lines(path) or ())])
        # An insertion has no lines of its own, so it is offered on both of its neighbours.
        spans = [
            (old.start, old.stop - 1) if old else (max(old.start - 1, 0), old.start)
            for old, _ in hunks(before, line_bodies(change.after))
        ]
        marks[path] = [
            Mark(line_after_changes(a, typed), line_after_changes(b, typed), proposal)
            for a, b in spans
        ]
    if session.proposals.replace(report.run, marks):
        session.editor.refresh_lenses()
