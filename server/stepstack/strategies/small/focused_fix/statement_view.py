"""One statement of a Python function with the lines around it, marked or blanked."""

import re
import textwrap
from dataclasses import dataclass

from stepstack.core.findings import Span
from stepstack.syntax.statements import Statement, statements, without_comments
from stepstack.workspace.snapshot import Snapshot

MARK = "# <-- BUG"
BLANK = "<MISSING>"
_BEFORE, _AFTER = 12, 8
_LONGEST_DOCSTRING = 4
_KEYWORD = re.compile(r"\s*((?:el)?if|while|(?:async )?(?:for|with))\b")


@dataclass(frozen=True)
class Closeup:
    function: str
    clause: str
    keyword: str
    """Of a clause that opens a block."""
    marked: str
    blanked: str
    whole: bool
    """All of the function's code is shown, and it is not inside another."""

    @property
    def is_condition(self) -> bool:
        return self.keyword in ("if", "elif", "while")

    @property
    def before_blank(self) -> str:
        return self.blanked.partition(BLANK)[0].rstrip(" ")


def closeup(tree: Snapshot, span: Span) -> Closeup | None:
    text = tree.text(span.path) if tree.visible(span.path) else ""
    functions = _functions_around(statements(text), span)
    if not functions:
        return None
    function = functions[-1]
    lines = [re.sub(r"^\t+", lambda tabs: "    " * len(tabs[0]), n) for n in text.split("\n")]
    clause = lines[span.first - 1 : span.last]
    left_out = _long_docstring(function)
    body = [n for n in range(function.header + 1, function.last + 1) if n not in left_out]
    near = [n for n in body if span.first - _BEFORE <= n <= span.last + _AFTER]
    gap = [function.children[0].indent.replace("\t", "    ") + "..."]
    before = [
        *lines[function.opening - 1 : function.header],
        *(gap if near[0] != body[0] else []),
        *(lines[n - 1] for n in near if n < span.first),
    ]
    after = [lines[n - 1] for n in near if n > span.last]
    head = _KEYWORD.match(clause[0])
    blank = f"{head[0]} {BLANK}:" if head else clause[0].replace(clause[0].lstrip(), BLANK)

    def shown(middle: list[str]) -> str:
        return textwrap.dedent("\n".join([*before, *middle, *after])).rstrip()

    return Closeup(
        function.name,
        without_comments(textwrap.dedent("\n".join(clause))),
        head[1] if head else "",
        shown([*clause[:-1], f"{clause[-1]}  {MARK}"]),
        shown([blank]),
        near == body and len(functions) == 1,
    )


def _functions_around(found: list[Statement], span: Span) -> list[Statement]:
    for each in found:
        if each.header < span.first and span.last <= each.last:
            own = [each] if each.keyword == "def" else []
            return own + _functions_around(each.children, span)
    return []


def _long_docstring(function: Statement) -> range:
    first = function.children[0]
    is_long = first.last - first.first >= _LONGEST_DOCSTRING
    is_text = first.code.lstrip("rRuU").startswith('""') and len(first.code.split("(")) == 1
    return range(first.first, first.last + 1) if is_text and is_long else range(0)
