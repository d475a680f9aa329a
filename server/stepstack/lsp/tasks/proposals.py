"""Marks the lines that a waiting change would touch, so that they get review actions."""

from collections.abc import Iterator

from stepstack.core.changes import FileChange
from stepstack.core.diff import hunks, line_after_changes
from stepstack.core.hunks import hunks_of
from stepstack.core.runs import RunReport
from stepstack.lsp.editor.diagnostics import line_bodies
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.session import Session
from stepstack.lsp.text.marks import Mark, Proposal, ProposedLines
from stepstack.lsp.text.positions import body


def mark_proposal(session: Session, folder: WorkspaceFolder, report: RunReport) -> None:
    """Mark the lines of a change that waits for review, or clear them if it no longer does."""
    verified = report.verdict not in (None, "failed") and not report.verdict_is_of_part
    proposal = Proposal(report.run, report.request, verified, len(report.proposed))
    marks = {}
    for change in report.proposed if report.waiting_for == "review" else ():
        path = folder.root / change.path
        typed = hunks(line_bodies(change.before), [*map(body, session.documents.lines(path) or ())])
        marks[path] = [
            Mark(
                line_after_changes(first, typed),
                line_after_changes(last, typed),
                ProposedLines(proposal, change.path, hunk),
            )
            for first, last, hunk in _places(change)
        ]
    if session.proposals.replace(report.run, marks):
        session.editor.refresh_lenses()


def _places(change: FileChange) -> Iterator[tuple[int, int, str | None]]:
    """Yield the first and last line of each hunk, with its id if the file has several."""
    found = hunks_of(change)
    if not found:
        yield 0, max(len(line_bodies(change.before)) - 1, 0), None
    for hunk in found:
        old, name = hunk.before, hunk.id if len(found) > 1 else None
        # An insertion has no lines of its own, so it is offered on both of its neighbours.
        yield (old.start, old.stop - 1, name) if old else (max(old.start - 1, 0), old.start, name)
