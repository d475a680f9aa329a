"""Finds the definition around the cursor without parsing the whole file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stepstack.lsp.text.positions import Lines
from stepstack.syntax.outline import definitions, language_of, walk

_SEARCH_LINES = 150
_OPENS_NOTHING = re.compile(r"\s*(?:$|[)\]{}#*]|/[/*]|\w+:\s*$(?<!try:))")
_CLOSES = re.compile(r"\s*[)\]}]")
_STUB = re.compile(
    r"pass|\.\.\.|raise NotImplementedError\b.*|(?:todo|unimplemented)!\(.*"
    r"|(?:throw|panic)\b.*(?:not (?:yet )?implemented|unimplemented|todo|UnsupportedOperation).*",
    re.IGNORECASE,
)
_NOT_CODE = re.compile(r'""".*?"""|\'\'\'.*?\'\'\'|/\*.*?\*/|(?:#|//)[^\n]*', re.DOTALL)


@dataclass(frozen=True)
class EnclosingDefinition:
    qualified: str
    first: int
    """Counted from 0."""
    last: int
    stub: bool


def enclosing_definition(path: str, lines: Lines, line: int) -> EnclosingDefinition | None:
    """Return the innermost function, method or type that holds the line."""
    language = language_of(path)
    if language is None or line >= len(lines):
        return None
    openers = list(_openers(lines, line))
    start = min((each for each in openers if line - each <= _SEARCH_LINES), default=line)
    # Far-off headers are kept, so that a method of a long class is still a method.
    headers = [lines[each] for each in reversed(openers) if each < start]
    if language != "python":
        headers = [each if "{" in each else each.rstrip() + " {\n" for each in headers]
    excerpt = [*headers, *lines[start : _block_end(lines, start, line)]]
    closing = "" if language == "python" else "\n}" * len(headers)
    shift = start - len(headers) - 1
    around = [
        each
        for each in walk(definitions(path, "".join(excerpt) + closing))
        if each.kind not in ("variable", "module")
        and each.first > len(headers)
        and each.first <= line - shift <= each.last
    ]
    if not around:
        return None
    found = around[-1]
    text = "".join(excerpt[found.first - 1 : found.last])
    stub = found.kind in ("function", "method") and _is_stub(text, language)
    return EnclosingDefinition(found.qualified, found.first + shift, found.last + shift, stub)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _openers(lines: Lines, line: int) -> Iterator[int]:
    """Yield the lines that open the blocks around `line`, innermost first."""
    limit = None
    for number in range(line, -1, -1):
        text = lines[number]
        if (limit is None or not text[:limit].isspace()) and not _OPENS_NOTHING.match(text):
            yield number
            if (limit := _indent(text)) == 0:
                return


def _block_end(lines: Lines, start: int, line: int) -> int:
    depth = _indent(lines[start])
    stop = min(line + _SEARCH_LINES, len(lines))
    for number in range(line + 1, stop):
        text = lines[number]
        if _indent(text) < depth and _CLOSES.match(text):
            return number
        decorated = lines[number - 1].lstrip().startswith("@")
        if _indent(text) <= depth and not decorated and not _OPENS_NOTHING.match(text):
            return number
    return stop


def _is_stub(text: str, language: str) -> bool:
    code = _NOT_CODE.sub("", text).strip()
    if language == "python":
        opening = re.search(r"\)\s*(?:->[^:]+)?:", code)
        body = code[opening.end() :] if opening else code
    else:
        body = code.partition("{")[2].removesuffix("}") if "{" in code else code
    return not body.strip() or bool(_STUB.fullmatch(body.strip()))
