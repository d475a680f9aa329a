"""Plans in Markdown, read as people write them rather than as CommonMark would.

CommonMark makes a paragraph of `•` and `a)` items, a sibling of a sub-step indented by two under
`1.`, and a code block of an indented list. Each of those would silently change a plan.
"""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from stepstack.core.errors import InvalidReply
from stepstack.core.text import with_lf
from stepstack.plan.grammar import parse_program
from stepstack.plan.markers import (
    MarkedLine,
    looks_like_a_numbered_title,
    looks_like_a_step,
    marked_line,
)
from stepstack.plan.primitives import PRIMITIVES
from stepstack.plan.tree import ListStep, Statement, outer_call, variables_read

_DEEPEST = 20
_HEADING_INDENT, _BOLD_INDENT = -4, -2
_FENCE = re.compile(r"(`{3,}|~{3,})\s*([^`\s]*)[^`]*")
_RULE = re.compile(r"([-*_=])(?:\s*\1){2,}")
_HEADING = re.compile(r"#{1,6}\s")
_FILES = re.compile(r"\(files?:([^()\n]+)\)$", re.IGNORECASE)


@dataclass
class OutlineEntry:
    """A list item or a plan block, before its meaning is checked."""

    line: int
    """Counted from 1."""
    indent: int
    text: str
    ticked: bool = False
    is_code: bool = False
    number: int | None = None
    children: list["OutlineEntry"] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.ticked or (bool(self.children) and all(each.finished for each in self.children))


@dataclass(frozen=True)
class _Block:
    """One line, or a whole fenced block."""

    line: int
    indent: int
    text: str
    tag: str | None = None
    code: str = ""
    is_hidden: bool = False
    """It follows a `<!--` that is never closed."""


class Outline:
    """The entries of a document, and the lines that come before them."""

    def __init__(self, document: str) -> None:
        self.entries: list[OutlineEntry] = []
        self.preamble: list[str] = []
        self._unread: list[_Block] = []
        self._title: _Block | None = None
        """A line such as `Phase 2: Build` that no step has followed yet."""
        self._open: list[OutlineEntry] = []
        self._gap = ""
        blocks = list(_blocks(normalised(document).split("\n")))
        for block in blocks:
            self._add(block)
        self._end_section()
        if not self.entries:
            self._unread.clear()
            untagged = (block for block in blocks if block.tag in ("", "python", "py"))
            self.entries = [
                OutlineEntry(each.line, 0, each.code, is_code=True) for each in untagged
            ]

    def require_all_read(self) -> None:
        """Refuse a document in which a line that looks like a step would be left out."""
        if not self._unread:
            return
        block = min(self._unread, key=lambda each: each.line)
        if block.is_hidden:
            advice = "Close the comment before it with `-->`."
        else:
            advice = "Start it with `- ` to make it one, or put it between `<!--` and `-->`."
        raise InvalidReply(
            f"Line {block.line} of the plan looks like a step, but would be left out: "
            f"`{block.text:.80}`. {advice}"
        )

    def _add(self, block: _Block) -> None:
        if block.is_hidden:
            self._unread += [block] if looks_like_a_step(block.text) else []
        elif block.tag == "plan":
            self._nest(OutlineEntry(block.line, block.indent, block.code, is_code=True))
            self._open.pop()
            self._gap = "\n\n"
        elif _RULE.fullmatch(block.text):
            self._open.clear()
        elif block.tag is None and (marked := marked_line(block.text)):
            self._add_step(block, marked)
        elif not self.entries:
            self.preamble.append(block.text)
            if block.tag is None and not block.text.startswith(">"):
                self._leave_out(block)
        elif not block.text:
            self._gap = "\n\n"
        elif _HEADING.match(block.text) and not block.indent:
            self._open.clear()
            self._end_section()
            self._leave_out(block)
        else:
            self._continue_item(block)

    def _add_step(self, block: _Block, marked: MarkedLine) -> None:
        indent = block.indent or 2 * marked.outline_depth
        if marked.is_heading:
            indent = _HEADING_INDENT
        elif not indent and (marked.is_bold or self._continues_bold_list(marked)):
            indent = _BOLD_INDENT
        self._nest(
            OutlineEntry(block.line, indent, marked.text, marked.ticked, number=marked.number)
        )
        self._gap = "\n\n" if marked.is_heading or marked.is_bold else " "

    def _continues_bold_list(self, marked: MarkedLine) -> bool:
        """Tell whether this is the `3.` after `**2. Text**`, and so no sub-step of it."""
        bold = next((each for each in self._open if each.indent == _BOLD_INDENT), None)
        if bold is None or bold.number is None or marked.number != bold.number + 1:
            return False
        return not bold.children or bold.children[-1].number != bold.number

    def _leave_out(self, block: _Block) -> None:
        """Ignore a line that belongs to no step, and remember it if it looks like one."""
        if block.tag in ("", "md", "markdown", "text"):
            lines = enumerate(map(str.strip, block.code.split("\n")), block.line + 1)
            self._unread += [_Block(number, 0, line) for number, line in lines if marked_line(line)]
        elif looks_like_a_numbered_title(block.text):
            if self.entries:
                self._end_section()
            self._title = block
        elif looks_like_a_step(block.text):
            self._unread.append(block)

    def _end_section(self) -> None:
        self._unread += [self._title] if self._title else []
        self._title = None

    def _nest(self, entry: OutlineEntry) -> None:
        self._title = None
        self._close_from(entry.indent)
        del self._open[_DEEPEST:]
        (self._open[-1].children if self._open else self.entries).append(entry)
        self._open.append(entry)

    def _close_from(self, indent: int) -> None:
        # One space is a slip of the hand, or numbers aligned on the right.
        while self._open and indent < self._open[-1].indent + 2:
            self._open.pop()

    def _continue_item(self, block: _Block) -> None:
        fenced = block.tag is not None
        if self._gap != " " and not (fenced and not block.indent):
            self._close_from(block.indent)
        # Under a ticked step it is skipped, which is meant only if it is indented as part of it.
        under = self._open[-1] if self._open else None
        if under is None or (under.ticked and not fenced and block.indent <= max(0, under.indent)):
            self._leave_out(block)
        if self._open:
            entry = self._open[-1]
            entry.text = (entry.text + ("\n\n" if fenced else self._gap) + block.text).lstrip()
        self._gap = "\n\n" if fenced else " "


def normalised(source: str) -> str:
    return with_lf(source.removeprefix("\ufeff"))


def _blocks(lines: Sequence[str]) -> Iterator[_Block]:
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        text = line.strip()
        indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
        if text.startswith("<!--"):
            hidden = []
            while "-->" not in line and (following := next(numbered, None)):
                number, line = following
                hidden.append(_Block(number, 0, line.strip(), is_hidden=True))
            if "-->" not in line:
                yield from hidden
            elif marked_line(after := line.rpartition("-->")[2].strip()):
                yield _Block(number, indent, after)
        elif fence := _FENCE.fullmatch(text):
            inside = []
            for _, line in numbered:
                if line.strip().startswith(fence[1]) and not line.strip().strip(fence[1][0]):
                    break
                inside.append(line)
            code = textwrap.dedent("\n".join(inside))
            yield _Block(number, indent, f"{text}\n{code}\n{fence[1]}", fence[2].lower(), code)
        else:
            yield _Block(number, indent, text)


def starts_with_item(source: str) -> bool:
    """Tell whether the first line that is no heading or comment is a list item."""
    lines = (line.strip() for line in source.split("\n"))
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return marked_line(first) is not None


def statements_of(entries: Iterable[OutlineEntry]) -> Iterator[Statement]:
    """Yield the statements of the entries that are not ticked."""
    for entry in entries:
        if entry.finished:
            continue
        if not entry.is_code:
            yield from _item(entry)
        elif starts_with_item(entry.text) and "```" not in entry.text and "~~~" not in entry.text:
            inner = Outline(entry.text)
            inner.require_all_read()
            yield from statements_of(inner.entries)
        else:
            yield from parse_program(entry.text)


def _item(entry: OutlineEntry) -> Sequence[Statement]:
    substeps = tuple(statements_of(entry.children))
    text, files = entry.text, list[str]()
    if not text:
        return substeps
    if not substeps and (call := _primitive_call(text)):
        return call
    if (named := _FILES.search(text)) and named.start():
        text = text[: named.start()].rstrip()
        files = [path.strip(" `") for path in named[1].split(",")]
    return [ListStep(text, tuple(filter(None, files)), substeps)]


def _primitive_call(text: str) -> Sequence[Statement]:
    """Return the call if an item is exactly one, such as `rename("a", "b")`, or else nothing."""
    code = text.strip("`")
    if code.partition("(")[0] not in PRIMITIVES:
        return ()
    try:
        statements = parse_program(code)
    except InvalidReply:
        return ()
    exact = len(statements) == 1 and outer_call(statements[0]) and not variables_read(statements)
    return statements if exact else ()


def write(statements: Iterable[Statement]) -> str:
    """Return the statements as Markdown that `statements_of` reads back."""
    parts = []
    for are_items, group in groupby(statements, lambda statement: isinstance(statement, ListStep)):
        members = list(group)
        if are_items:
            parts.append(
                "\n".join(_write_item(each) for each in members if isinstance(each, ListStep))
            )
        else:
            code = "\n".join(ast.unparse(each) for each in members if isinstance(each, ast.stmt))
            fence = max(["``", *re.findall("`+", code)], key=len) + "`"
            parts.append(f"{fence}plan\n{code}\n{fence}")
    return "\n\n".join(parts)


def _write_item(item: ListStep) -> str:
    # A fence opens and closes on a line of its own.
    text = f"\n{item.text}" if _FENCE.fullmatch(item.text.partition("\n")[0]) else item.text
    if item.files:
        gap = "\n\n" if text.endswith(("```", "~~~")) else " "
        text += f"{gap}(files: {', '.join(f'`{path}`' for path in item.files)})"
    first, _, rest = text.partition("\n")
    below = "\n".join(part for part in (rest, write(item.substeps)) if part)
    return f"- [ ] {first}" + ("\n" + textwrap.indent(below, "  ") if below else "")
