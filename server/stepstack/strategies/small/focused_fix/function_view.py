"""One Python function as a focused fix shows it, and what the file says that it should do."""

import ast
import re
import textwrap
from contextlib import suppress

from stepstack.context.source import FUNCTIONS, Source
from stepstack.core.findings import Span
from stepstack.core.tokens import clip
from stepstack.syntax.outline import Definition, docstring_end
from stepstack.syntax.python_ast import parse_python

DESCRIPTION_TOKENS = 250
_FEW_FUNCTIONS = 2


def body_of(source: Source, function: Definition) -> Span:
    """Return the function's lines after its docstring."""
    start = docstring_end(function, source.lines) + 1
    while start < function.last and not source.lines[start - 1].strip():
        start += 1
    return Span(source.path, start, function.last)


def function_code(source: Source, function: Definition) -> str:
    """Return the function without its docstring, which a small model would write out again."""
    body = body_of(source, function)
    lines = [source.between(function.first, function.header), source.between(body.first, body.last)]
    return textwrap.dedent("\n".join(lines).expandtabs(4))


def description(source: Source, function: Definition) -> str:
    """Return its docstring, the comment above it, and the file's loose texts that are about it."""
    docstring = source.between(function.header + 1, docstring_end(function, source.lines))
    above = function.first - 1
    while above and source.lines[above - 1].lstrip().startswith("#"):
        above -= 1
    comment = re.sub(r"(?m)^\s*#+ ?", "", source.between(above + 1, function.first - 1))
    own = re.sub(r"""[rRuU]?("{3}|'{3})""", "", docstring)
    parts = (own, comment, *_loose_texts(source, function))
    text = "\n".join(line.strip() for part in parts for line in part.splitlines() if line.strip())
    return clip(text, DESCRIPTION_TOKENS)


def _loose_texts(source: Source, function: Definition) -> list[str]:
    """Return the top-level strings that name the function, or have little else to describe."""
    alone = sum(each.kind in (*FUNCTIONS, "class") for each in source.definitions) <= _FEW_FUNCTIONS
    alone &= source.around(function.header)[0].kind != "class"
    found = []
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in parse_python(source.text).body:
            match node:
                case ast.Expr(ast.Constant(str(text))):
                    named = rf"\b{function.name}\(|`{function.name}`"
                    paragraphs = re.split(r"\n\s*\n", text)
                    found += [each for each in paragraphs if alone or re.search(named, each)]
    return found
