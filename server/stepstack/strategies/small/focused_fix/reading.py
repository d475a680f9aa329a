"""The edit in the reply to a try. One in any of the usual forms is welcome too."""

import re
from contextlib import suppress

from stepstack.context.source import Source
from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.apply_reply import Applied, Scope, apply_reply
from stepstack.edits.parse.reply import names_its_file, parse_reply
from stepstack.journal.records import Aim
from stepstack.strategies.small.focused_fix.choice import function_at
from stepstack.strategies.small.focused_fix.replace_body import replace_body
from stepstack.strategies.small.focused_fix.replace_clause import replace_clause
from stepstack.strategies.small.focused_fix.statement_view import MARK, Closeup, closeup
from stepstack.syntax.outline import Definition
from stepstack.workspace.snapshot import Snapshot


def read_aimed_reply(tree: Snapshot, aim: Aim, text: str) -> Applied:
    text = re.sub(rf"[ \t]*{re.escape(MARK)}.*", "", text)
    if aim.at_body:
        name = function_of(tree, aim)[1].name
        return _as_usual(tree, aim, text) or Applied(replace_body(tree, aim.span, name, text))
    view = clause_of(tree, aim)
    if aim.way == "refill":
        text = text.replace(view.before_blank, view.keyword, 1)
    rewritten = view.whole and f"def {view.function}(" in text
    usual = _as_usual(tree, aim, text, needs_path=not rewritten)
    return usual or Applied(replace_clause(tree, aim.span, text))


def clause_of(tree: Snapshot, aim: Aim) -> Closeup:
    if view := closeup(tree, aim.span):
        return view
    raise InvalidReply(f"{aim.span.path} has no statement at line {aim.span.first}.")


def function_of(tree: Snapshot, aim: Aim) -> tuple[Source, Definition]:
    if found := function_at(tree, aim.span):
        return found
    raise InvalidReply(f"{aim.span.path} has no function at line {aim.span.first}.")


def _as_usual(tree: Snapshot, aim: Aim, text: str, *, needs_path: bool = True) -> Applied | None:
    with suppress(InvalidReply):
        reply = parse_reply(text)
        if not needs_path or any(map(names_its_file, reply.edits)):
            applied = apply_reply(reply, tree, Scope([aim.span.path]))
            return applied if applied.contents else None
    return None
