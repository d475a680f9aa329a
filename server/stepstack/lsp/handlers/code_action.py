"""Handles `textDocument/codeAction`, from the buffer and the server's state alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from lsprotocol import types

from stepstack.core.evidence import SourceLine, line_ranges
from stepstack.core.phrases import headline, listed
from stepstack.lsp.editor.diagnostics import NOT_RUN, SOURCE, message_of
from stepstack.lsp.editor.generated_documents import identify_generated
from stepstack.lsp.editor.open_documents import Document
from stepstack.lsp.handlers import action_commands, chat_actions
from stepstack.lsp.session import Session
from stepstack.lsp.text.enclosing_definition import enclosing_definition
from stepstack.lsp.text.marks import Mark, Subject
from stepstack.lsp.text.positions import column_of, line_at, rows
from stepstack.syntax.comments import ai_comments

KINDS = [types.CodeActionKind.QuickFix, types.CodeActionKind.RefactorRewrite]

_TODO = re.compile(r"(?:#|//|/\*|--|<!--)\s*(?:TODO|FIXME)\b(?:\([^)]*\))?:?(.*?)(?:\*/|-->)?\s*$")
_LONGEST_COMMENT = 30
_MOST_FIXES = 5


@dataclass(frozen=True)
class ActionContext:
    """The document and the lines that code actions were requested for."""

    session: Session
    document: Document
    params: types.CodeActionParams
    rows: range

    def touches(self, first: int, last: int) -> bool:
        return first < self.rows.stop and last >= self.rows.start

    def subjects(self, marks: list[Mark[Subject]]) -> list[Subject]:
        here = (mark.subject for mark in marks if self.touches(mark.first, mark.last))
        return list(dict.fromkeys(here))

    def request(self, title: str, words: str, **more: object) -> types.Command:
        return action_commands.request(
            title, words, self.document, self.rows[0], self.rows[-1], **more
        )


def code_action(session: Session, params: types.CodeActionParams) -> list[types.CodeAction]:
    document = session.documents.get(params.text_document.uri)
    if document is None:
        return []
    context = ActionContext(session, document, params, rows(params.range))
    # VS Code asks at every move of the cursor, and lights its bulb for any answer.
    invoked = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
    fixes, rewrites = list(_answers(context)), []
    if page := identify_generated(document.path):
        fixes += action_commands.run_plan(page[1]) if page[0] == "plan" else []
        fixes += chat_actions.in_conversation(session, document) if page[0] == "chat" else []
    else:
        fixes += [
            *_proposals(context),
            *_comments(context),
            *_tests(context),
            *_lines_not_run(context),
            *_diagnostics(context),
        ]
        rewrites += [*_todo(context), *_selection(context), *_definition(context, invoked)]
        rewrites += chat_actions.after_stop(session, document) if invoked else ()
    rewrites += _cancels(context) if invoked else ()
    wanted = params.context.only
    return [
        types.CodeAction(f"Stepstack: {command.title}", kind, command=command)
        for kind, commands in zip(KINDS, (fixes, rewrites), strict=True)
        if not wanted or any(f"{kind.value}.".startswith(_prefix(each)) for each in wanted)
        for command in commands
    ]


def _prefix(kind: types.CodeActionKind | str) -> str:
    name = getattr(kind, "value", kind)
    return f"{name}." if name else ""


def _answers(context: ActionContext) -> Iterator[types.Command]:
    for task in context.session.tasks.live():
        if asking := task.asking:
            for choice in asking.question.choices:
                title = f"{choice} ({headline(asking.question.text)})"
                yield action_commands.command(title, "answer", run=task.id, value=choice)


def _cancels(context: ActionContext) -> Iterator[types.Command]:
    for task in context.session.tasks.live():
        if not task.quiet:
            yield action_commands.command(
                f"Cancel: {headline(task.request, 40)}", "cancel", run=task.id
            )


def _proposals(context: ActionContext) -> Iterator[types.Command]:
    here = context.subjects(context.session.proposals.at(context.document.path))
    for proposal, places in groupby(here, lambda each: each.proposal):
        yield from action_commands.review(proposal)
        yield from action_commands.review_part(list(places))


def _comments(context: ActionContext) -> Iterator[types.Command]:
    document = context.document
    near = document.lines[max(context.rows.start - _LONGEST_COMMENT, 0) : context.rows.stop + 1]
    if "ai:" in "".join(near).lower():
        for comment in ai_comments(document.path.name, document.text):
            if context.touches(comment.first - 1, comment.last - 1):
                yield action_commands.run_comment(
                    f"Run “{headline(comment.text)}”", document, comment
                )


def _tests(context: ActionContext) -> Iterator[types.Command]:
    findings = context.subjects(context.session.diagnostics.marks.at(context.document.path))
    for test in list(dict.fromkeys(each.test for each in findings if each.test))[:_MOST_FIXES]:
        yield action_commands.pass_test(context.document, test)


def _lines_not_run(context: ActionContext) -> Iterator[types.Command]:
    session, document = context.session, context.document
    hints = [m for m in session.diagnostics.marks.at(document.path) if m.subject.code == NOT_RUN]
    here = next((m.subject for m in hints if context.touches(m.first, m.last)), None)
    if here is None:
        return
    title = "Write a test for the lines that never ran"
    # A waiting change has its own line numbers, and only a follow-up can see its code.
    waiting = [mark.subject.proposal for mark in session.proposals.at(document.path)]
    lines = sorted({m.subject.line if waiting else m.first + 1 for m in hints})
    places = listed(line_ranges(tuple(SourceLine(here.path, line) for line in lines)), 30)
    words = f"Write a test that runs and checks {places}. Do not change that code."
    if waiting:
        yield action_commands.command(title, "revise", run=waiting[0].run, request=words)
    else:
        yield action_commands.request(title, words, document, lines[0] - 1, lines[-1] - 1)


def _diagnostics(context: ActionContext) -> Iterator[types.Command]:
    session, document = context.session, context.document
    # Neovim tells each server of its own diagnostics only; the plugin forwards the rest.
    reported = session.reported.get(document.path, [])
    here = [
        *(each for each in context.params.context.diagnostics if each.source != SOURCE),
        *(each for each in reported if context.touches(each.range.start.line, each.range.end.line)),
        *(
            session.diagnostics.diagnostic(mark, document.lines)
            for mark in session.diagnostics.marks.at(document.path)
            if context.touches(mark.first, mark.last)
            and not mark.subject.test
            and mark.subject.code != NOT_RUN
        ),
    ]
    distinct = {(each.range.start.line, message_of(each)): each for each in here}
    for (line, message), diagnostic in list(distinct.items())[:_MOST_FIXES]:
        title, words = f"Fix “{headline(message)}”", f"Fix this problem: {headline(message, 300)}"
        yield action_commands.request(title, words, document, line, line, diagnostics=[diagnostic])
    if here and len(reported) > 1:
        title = "Fix all problems in this file"
        yield action_commands.command(title, "run", request=f"{title}.", uri=document.uri)


def _todo(context: ActionContext) -> Iterator[types.Command]:
    if found := _TODO.search(line_at(context.document.lines, context.rows.start)):
        words = f"Do what this TODO says, then remove it: {found[1].strip()}"
        yield context.request("Implement this TODO", words.removesuffix(": "))


def _selection(context: ActionContext) -> Iterator[types.Command]:
    start, end = context.params.range.start, context.params.range.end
    lines, encoding = context.document.lines, context.session.editor.encoding
    stop = column_of(lines, end, encoding) if end.line == start.line else None
    selected = line_at(lines, start.line)[column_of(lines, start, encoding) : stop]
    # In Helix the cursor is a selection of one character.
    if len(context.rows) > 1 or len(selected) > 1:
        words = "Refactor the selected code so that it is clearer, without changing what it does."
        yield context.request("Refactor the selection", words, ask="How should it be refactored?")
        if not context.session.editor.options.plugin:
            where = {"uri": context.document.uri, "range": context.params.range}
            words = "Explain the selected code."
            yield action_commands.command("Explain the selection", "ask", request=words, **where)


def _definition(context: ActionContext, invoked: bool) -> Iterator[types.Command]:
    document = context.document
    found = enclosing_definition(document.path.name, document.lines, context.rows.start)
    if found is None:
        return
    name = found.qualified

    def about(title: str, words: str) -> types.Command:
        return action_commands.request(title, words, document, found.first, found.last)

    if found.stub:
        yield about(f"Implement {name}", f"Implement `{name}`.")
    if not invoked:
        return
    folder = context.session.folders.around(document.path)
    if not name.rpartition(".")[2].lower().startswith("test"):
        yield about(f"Write tests for {name}", f"Write tests for `{name}`. Do not change it.")
    elif folder and document.path.suffix == ".py":
        test = f"{folder.relative(document.path)}::{name.replace('.', '::')}"
        if action_commands.pass_test(document, test) not in _tests(context):
            yield action_commands.pass_test(document, test)
    yield about(f"Document {name}", f"Document `{name}`, without changing what it does.")
