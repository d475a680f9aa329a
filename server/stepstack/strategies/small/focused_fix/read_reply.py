"""Reads the edit in the reply to a focused fix, which may also be in any of the usual forms."""

import re
from contextlib import suppress

from stepstack.context.source import Source
from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.apply_reply import Applied, Scope, apply_reply
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.parse.reply import names_its_file, parse_reply
from stepstack.journal.entries import FocusedFix
from stepstack.strategies.small.focused_fix.replace_body import replace_body
from stepstack.strategies.small.focused_fix.replace_clause import replace_clause, replace_lines
from stepstack.strategies.small.focused_fix.statement_view import MARK, Closeup, closeup
from stepstack.strategies.text.stubs import function_at
from stepstack.syntax.outline import Definition
from stepstack.workspace.snapshot import Snapshot


def read_focused_reply(tree: Snapshot, fix: FocusedFix, text: str) -> Applied:
    text = re.sub(rf"[ \t]*{re.escape(MARK)}.*", "", text)
    if fix.at_body:
        name = function_of(tree, fix)[1].name
        return _as_usual(tree, fix, text) or Applied(replace_body(tree, fix.span, name, text))
    view = clause_of(tree, fix)
    if fix.prompt_style == "refill":
        text = text.replace(view.before_blank, view.keyword, 1)
    rewritten = view.whole and f"def {view.function}(" in text
    usual = _as_usual(tree, fix, text, needs_path=not rewritten)
    return usual or Applied(replace_clause(tree, fix.span, text))


def found_edit(tree: Snapshot, fix: FocusedFix) -> Contents:
    """Return the file with the lines that the search found, or nothing if they cannot go there."""
    with suppress(InvalidReply):
        buffer = EditBuffer(fix.span.path, tree.read(fix.span.path))
        return replace_lines(buffer, fix.span, fix.lines)
    return {}


def clause_of(tree: Snapshot, fix: FocusedFix) -> Closeup:
    if view := closeup(tree, fix.span):
        return view
    raise InvalidReply(f"{fix.span.path} has no statement at line {fix.span.first}.")


def function_of(tree: Snapshot, fix: FocusedFix) -> tuple[Source, Definition]:
    if found := function_at(tree, fix.span):
        return found
    raise InvalidReply(f"{fix.span.path} has no function at line {fix.span.first}.")


def _as_usual(
    tree: Snapshot, fix: FocusedFix, text: str, *, needs_path: bool = True
) -> Applied | None:
    with suppress(InvalidReply):
        reply = parse_reply(text)
        if not needs_path or any(map(names_its_file, reply.edits)):
            applied = apply_reply(reply, tree, Scope([fix.span.path]))
            return applied if applied.contents else None
    return None
