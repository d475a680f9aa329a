"""Puts a model's version of one statement, or of one condition, in the place of the old one."""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.core.findings import Span
from stepstack.core.text import with_lf
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.parse.elision import refuse_elisions
from stepstack.syntax.new_errors import new_syntax_errors
from stepstack.syntax.python_ast import parse_python
from stepstack.syntax.statements import Statement, bare_lines, statements, without_comments
from stepstack.workspace.snapshot import Snapshot

_REACH = 12
_BLOCK = re.compile(r"^[ \t]*```\w*[ \t]*\n(.*?)(?=^[ \t]*```|\Z)(?:[ \t]*```)?", re.M | re.S)
_HEAD = re.compile(r"\s*((?:el)?if|while|(?:async )?(?:for|with)|match)\b")
_BARE_NAME = re.compile(r"(?!(return|raise|break|continue|yield)$)[\w./-]+")
# These make a test pass by switching the code off.
_DOES_NOTHING = re.compile(r"pass|\.\.\.|(if|while|assert) ?\(?(True|False|[01])\)?:?")


def replace_clause(tree: Snapshot, span: Span, reply: str) -> Contents:
    """Takes what is new in the reply's code. A small model repeats the lines around it."""
    buffer = EditBuffer(span.path, tree.read(span.path))
    old = buffer.lines[span.first - 1 : span.last]
    nearby = buffer.lines[max(span.first - 1 - _REACH, 0) : span.last + _REACH]
    keyword = head_keyword(old)
    for block in code_blocks(reply):
        text = without_comments(re.sub(r"(?m)^(\s*)elif\b", r"\1if", block))
        lines = text.split("\n")
        written = statements(text)
        alone = len(written) == 1 and not written[0].children
        known = {_squeezed(each) for each in ["\n".join(old), *(() if alone else nearby)]}
        found = list(_new_statements(written, lines, known))
        new = _new_head(found, lines, keyword) if keyword else _new_body(found, lines)
        if new and not any(_DOES_NOTHING.fullmatch(each.code.strip()) for each in found[:1]):
            return replace_lines(buffer, span, _with_comments_of(old, indented(new, "", old[0])))
    raise InvalidReply("The reply holds no new version of the line.")


def code_blocks(reply: str) -> list[str]:
    """The last may be open: a reply is stopped as soon as it holds what was asked for."""
    return _BLOCK.findall(with_lf(reply))


def replace_lines(buffer: EditBuffer, span: Span, lines: Sequence[str]) -> Contents:
    buffer.replace(span.first - 1, span.last, lines)
    refuse_elisions(buffer.path, buffer.original_lines, buffer.lines)
    if new_syntax_errors(buffer.path, buffer.original, buffer.text):
        raise InvalidReply("The new code does not parse in the place of the old.")
    if tuple(buffer.lines) == buffer.original_lines:
        raise InvalidReply("The new code is the same as the old.")
    return {buffer.path: buffer.encode()}


def indented(lines: Sequence[str], indent: str, like: str) -> list[str]:
    """Moves lines from `indent` to that of the line `like`. The insides of strings stay."""
    wanted = like.removesuffix(like.lstrip())
    before = ["", *bare_lines("\n".join(lines))]
    moved = []
    for line, previous in zip(lines, before, strict=False):
        in_string = previous.endswith('""\\') or previous == "\\"
        bare = line.removeprefix(indent)
        bare = _tabbed(bare) if "\t" in wanted else bare
        moved.append(line if in_string else wanted + bare if line.strip() else "")
    return moved


def head_keyword(clause: Sequence[str]) -> str:
    """`if`, `for` and so on. Empty for a statement that opens no block."""
    keyword = _HEAD.match(clause[0])
    opens = bare_lines("\n".join(clause))[-1].rstrip().endswith(":")
    return keyword[1] if keyword and opens else ""


def holds_a_clause(reply: str) -> bool:
    """Whether the reply's code block has come to the end of its first statement or head."""
    code = without_comments("".join(code_blocks(reply)[:1])).strip()
    code = re.sub(r"^elif\b", "if", code) + " pass" * code.endswith(":")
    try:
        found = parse_python(code).body
    except (SyntaxError, ValueError, RecursionError):
        return False
    # A path or a single word parses too, and may be the start of prose.
    return bool(found) and not _BARE_NAME.fullmatch(code)


def _new_statements(
    found: Sequence[Statement], lines: Sequence[str], known: Collection[str]
) -> Iterator[Statement]:
    for each in found:
        if each.keyword or _squeezed("\n".join(lines[each.first - 1 : each.header])) in known:
            yield from _new_statements(each.children, lines, known)
        elif each.code.strip() != '""':
            yield each


def _new_head(found: Sequence[Statement], lines: Sequence[str], keyword: str) -> list[str]:
    for each in found:
        head = textwrap.dedent("\n".join(lines[each.first - 1 : each.header])).split("\n")
        if (written := head_keyword(head)) == keyword.removeprefix("el"):
            return [keyword + head[0].removeprefix(written), *head[1:]]
    return []


def _new_body(found: Sequence[Statement], lines: Sequence[str]) -> list[str]:
    texts = ("\n".join(lines[each.first - 1 : each.last]) for each in found)
    return [line for text in texts for line in textwrap.dedent(text).split("\n") if line.strip()]


def _with_comments_of(old: Sequence[str], lines: list[str]) -> list[str]:
    code = without_comments("\n".join(old)).split("\n")
    for number, (line, bare) in enumerate(zip(old, code, strict=True)):
        lines[number if len(lines) == len(old) else 0] += line[len(bare) :].rstrip()
    return lines


def _tabbed(line: str) -> str:
    return re.sub(r"^(?:    )+", lambda spaces: "\t" * (len(spaces[0]) // 4), line)


def _squeezed(code: str) -> str:
    return re.sub(r"\s", "", without_comments(code)).replace("'", '"').removeprefix("el")
