"""Pins verified work that waits for review to the lines that it would change."""

from stepstack.core.runs import RunReport
from stepstack.lsp.diagnostics import line_bodies
from stepstack.lsp.differences import hunks, moved
from stepstack.lsp.folders import Folder
from stepstack.lsp.marks import Mark, Proposal
from stepstack.lsp.positions import body
from stepstack.lsp.session import Session


def offer(session: Session, folder: Folder, report: RunReport) -> None:
    """Withdraws the offer if the run no longer waits."""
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
        marks[path] = [Mark(moved(a, typed), moved(b, typed), proposal) for a, b in spans]
    if session.proposals.replace(report.run, marks):
        session.editor.refresh_lenses()
