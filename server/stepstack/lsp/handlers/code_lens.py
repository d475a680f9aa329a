"""Lists code lenses for `ai:` comments, failing tests, waiting changes and plan steps."""

from collections.abc import Iterator

from lsprotocol import types

from stepstack.lsp.editor.generated_documents import identify_generated
from stepstack.lsp.editor.open_documents import Document
from stepstack.lsp.handlers import action_commands, chat_actions
from stepstack.lsp.session import Session
from stepstack.syntax.comments import ai_comments

Lenses = Iterator[tuple[int, types.Command]]


def code_lens(session: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = session.documents.get(params.text_document.uri)
    if document is None:
        return []
    if page := identify_generated(document.path):
        lenses = {"plan": _plan, "chat": _chat}.get(page[0])
        found = lenses(session, document, page[1]) if lenses else iter(())
    else:
        found = _source(session, document)
    return [
        types.CodeLens(types.Range(types.Position(line, 0), types.Position(line, 0)), command)
        for line, command in found
    ]


def _source(session: Session, document: Document) -> Lenses:
    for comment in ai_comments(document.path.name, document.text):
        yield (
            comment.first - 1,
            action_commands.run_comment("Run with Stepstack", document, comment),
        )
    failing = {
        mark.subject.test: mark.first for mark in session.diagnostics.marks.at(document.path)
    }
    for test, line in failing.items():
        if test:
            yield line, action_commands.pass_test(document, test)
    marks = session.proposals.at(document.path)
    waiting = {mark.subject.proposal: mark.first for mark in reversed(marks)}
    for proposal, line in waiting.items():
        yield from ((line, command) for command in action_commands.review(proposal))


def _chat(session: Session, document: Document, _conversation: str) -> Lenses:
    from stepstack.lsp.chat.markdown import DRAFT_HEADING

    headings = (n for n, line in enumerate(document.lines) if line.strip() == DRAFT_HEADING)
    line = next(headings, max(len(document.lines) - 1, 0))
    return ((line, command) for command in chat_actions.in_conversation(session, document))


def _plan(session: Session, document: Document, run: str) -> Lenses:
    from stepstack.plan.document import step_lines

    task = session.tasks.get(run)
    lines = [line - 1 for line in step_lines(document.text)]
    if task and task.live:
        yield from (
            (line, action_commands.command("Running: cancel", "cancel", run=run))
            for line in lines[:1]
        )
    elif lines:
        yield from ((lines[0], command) for command in action_commands.run_plan(run))
        for steps, line in enumerate(lines[1:], 2):
            yield line, action_commands.command("Run to here", "step", run=run, steps=steps)
