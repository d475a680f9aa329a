"""Puts a model's body for one Python function in the place of the old one."""

import re
import sys
from collections.abc import Iterator, Sequence

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.core.findings import Span
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.parse.reply import parse_reply
from stepstack.strategies.small.focused_fix.replace_clause import (
    code_blocks,
    indented,
    replace_lines,
)
from stepstack.syntax.statements import Statement, bare_lines, statements
from stepstack.workspace.snapshot import Snapshot

_IMPORT = re.compile(r"import |from \S+ import ")


def replace_body(tree: Snapshot, span: Span, name: str, reply: str) -> Contents:
    """The signature and the docstring stay. The imports and helpers that it needs come too."""
    for block in code_blocks(reply):
        lines, found = block.split("\n"), statements(block)
        function = next((each for each in _all(found) if _is_function(each, name)), None)
        if body := _code_of(function) if function else []:
            buffer = EditBuffer(span.path, tree.read(span.path))
            old = buffer.lines[span.first - 1 : span.last]
            new = _with_comments_above(lines, body)
            contents = replace_lines(buffer, span, indented(new, body[0].indent, like=old[0]))
            return _with_needs(tree.with_changes(contents), buffer, lines, found) or contents
    raise InvalidReply(f"The reply holds no body for {name}.")


def has_left_the_function(reply: str) -> bool:
    """Whether a reply that began with a function has gone on to what is of no use."""
    found = statements("".join(code_blocks(reply)[:1]))
    later = [each for each in found[1:] if not _IMPORT.match(each.code)]
    repeats = len({each.name for each in found}) < len(found)
    return reply.count("```") > 1 or any(not each.keyword for each in later) or repeats


def _all(found: Sequence[Statement]) -> Iterator[Statement]:
    for each in found:
        yield each
        yield from _all(each.children)


def _is_function(statement: Statement, name: str) -> bool:
    return statement.keyword == "def" and statement.name == name


def _code_of(function: Statement) -> list[Statement]:
    children = function.children
    has_docstring = bool(children) and children[0].code.lstrip("rRuU").strip() == '""'
    return children[1:] if has_docstring else children


def _with_comments_above(lines: Sequence[str], body: Sequence[Statement]) -> Sequence[str]:
    start = body[0].first - 1
    while lines[start - 1].startswith(f"{body[0].indent}#"):
        start -= 1
    return lines[start : body[-1].last]


def _with_needs(
    tree: Snapshot, buffer: EditBuffer, lines: Sequence[str], found: Sequence[Statement]
) -> Contents:
    """Adds what the new body uses and the file lacks."""
    written = "\n".join(bare_lines("\n".join(lines)))
    there = "\n".join(bare_lines(buffer.original or ""))
    used = set(re.findall(r"(?<![.\w])\w+", written)) & set(re.findall(r"\w+", buffer.text))
    new = used - set(re.findall(r"\w+", there))
    needs = [
        "\n".join(lines[each.first - 1 : each.last])
        for each in found
        if not each.indent and each.keyword != "class"
        if each.name in new
        or (_IMPORT.match(each.code) and new & set(re.findall(r"\w+", each.code)))
    ]
    # A reply that was begun at the `def` line had no place for its imports.
    modules = [
        f"import {module}"
        for module in sorted(new & sys.stdlib_module_names)
        if len(re.findall(rf"\b{module}\b", written)) == len(re.findall(rf"\b{module}\.", written))
    ]
    if not needs and not modules:
        return {}
    block = "\n\n".join([*modules, *needs])
    reply = parse_reply(f"{buffer.path}\n````python\n{block}\n````\n")
    return apply_reply(reply, tree, Scope([buffer.path])).contents
