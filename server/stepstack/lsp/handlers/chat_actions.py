"""Builds the code actions and lenses of a conversation's document, and of a run that stopped."""

from collections.abc import Iterator

from lsprotocol import types

from stepstack.core.phrases import headline
from stepstack.core.runs import RunReport
from stepstack.lsp.editor.open_documents import Document
from stepstack.lsp.handlers.action_commands import command
from stepstack.lsp.session import Session


def in_conversation(session: Session, document: Document) -> Iterator[types.Command]:
    yield command("Send the message", "chat", uri=document.uri)
    yield command("Send it as a question, which changes nothing", "ask", uri=document.uri)
    page = session.chats.at(document.path)
    reports = page.reports if page else []
    # A question that was asked since does not hide the work before it.
    if work := next((r for r in reports if r.resumable or r.proposed or r.changed), None):
        yield from _next_moves(work)
    yield command("Start a new conversation", "chat", uri=document.uri, new=True)


def after_stop(session: Session, document: Document) -> Iterator[types.Command]:
    """Yield the ways to go on with the latest run, if that failed or was cancelled."""
    task = next((each for each in session.tasks.newest_first() if each.kind == "run"), None)
    report = task.report if task and task.folder.relative(document.path) else None
    if not (report and report.resumable and report.status in ("failed", "cancelled")):
        return
    name = headline(report.request, 40)
    yield command(f"Resume: {name}", "resume", run=report.run)
    if report.stop_code == "checks" and session.editor.options.plugin:
        yield command(f"Give a hint: {name}", "revise", run=report.run, ask="What should it try?")
    elif report.stop_code == "checks":
        yield command(f"Give a hint: {name}", "chat", conversation=report.conversation)


def _next_moves(report: RunReport) -> Iterator[types.Command]:
    run = report.run
    if report.waiting_for == "review":
        yield command("Accept the change", "accept", run=run)
    elif report.resumable:
        yield command("Resume", "resume", run=run)
    if report.proposed or report.changed:
        yield command("Show the change", "show", run=run)
    if report.proposed:
        yield command("Reject the change", "reject", run=run)
    if report.changed and not report.undone:
        yield command("Undo the change", "undo", run=run)
