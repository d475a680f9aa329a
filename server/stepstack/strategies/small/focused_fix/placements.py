"""Lists the places in a Python function where the new statements of a reply could go.

A small model often writes the statement that is needed, but puts it in the wrong place, or spoils
the code around it.
"""

import ast
import builtins
import difflib
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress

from stepstack.checks.tests.edit_search import LineEdit
from stepstack.context.source import Source
from stepstack.core.findings import Span
from stepstack.strategies.small.focused_fix.replace_clause import code_blocks, indented
from stepstack.syntax.clauses import own_parts
from stepstack.syntax.outline import Definition
from stepstack.syntax.python_ast import parse_python

_LONGEST = 6
_MOST_STATEMENTS = 12
_LEAST_LIKENESS = 0.5
_INLINE_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_HEADS = (ast.If, ast.While, ast.For)
_UNPARSED = (SyntaxError, ValueError, RecursionError)


def placements(source: Source, function: Definition, reply: str) -> list[LineEdit]:
    """Return each new statement in the place of those like it, and then in every gap."""
    with suppress(*_UNPARSED):
        for node in ast.walk(parse_python(source.text)):
            if isinstance(node, _FUNCTIONS) and function.first <= node.lineno <= function.header:
                return _Function(source, node).placements(reply)
    return []


class _Function:
    def __init__(self, source: Source, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._source = source
        self._names = {*re.findall(r"\w+", source.text), *dir(builtins)}
        self._blocks = list(_blocks(node))
        self._old = [each for block in self._blocks for each in block]

    def placements(self, reply: str) -> list[LineEdit]:
        written = [pair for code in _pieces_of_code(reply) for pair in _statements(code)]
        known = {ast.dump(each) for each in self._old}
        new = {
            ast.dump(node): (node, code)
            for node, code in written
            if ast.dump(node) not in known and _has_an_effect(node)
        }
        chosen = list(new.values())[-_MOST_STATEMENTS:]
        alike = [pair for node, code in chosen for pair in self._replacements(node, code)]
        replacements = [edit for _, edit in sorted(alike, key=lambda pair: -pair[0])]
        insertions = [edit for node, code in chosen for edit in self._insertions(node, code)]
        return list(dict.fromkeys([*replacements, *insertions]))

    def _replacements(self, new: ast.stmt, code: str) -> Iterator[tuple[float, LineEdit]]:
        """Replace a statement of the same kind, or only its head if it opens a block."""
        parts = own_parts(new)
        if not (parts and self._knows_names(parts)):
            return
        text = _text_of(parts, code.split("\n"))
        for old in (own_parts(each) for each in self._old if type(each) is type(new)):
            before, old_text, after = _split(old, self._source.lines) if old else ("", "", "")
            likeness = difflib.SequenceMatcher(None, old_text, text).ratio()
            if _LEAST_LIKENESS <= likeness < 1:
                first = old[0].lineno
                head, *rest = text.split("\n")
                rest = indented(rest, " " * new.col_offset, like=before)
                lines = ("\n".join([before + head, *rest]) + after).split("\n")
                span = Span(self._source.path, first, first + old_text.count("\n"))
                yield likeness, LineEdit(span, tuple(lines))

    def _insertions(self, new: ast.stmt, code: str) -> Iterator[LineEdit]:
        # An `if` is taken without its other branches, which mostly hold the rest of the function.
        kept: list[ast.stmt | ast.expr]
        kept = [new.test, *new.body] if isinstance(new, ast.If) else [new]
        text = _text_of([new, kept[-1]], code.split("\n"))
        lines = (" " * new.col_offset + re.sub(r"^elif\b", "if", text)).split("\n")
        is_head = isinstance(new, _HEADS) and isinstance(new.body[-1], ast.Pass)
        if is_head or len(lines) > _LONGEST or not self._knows_names(kept):
            return
        path, old = self._source.path, self._source.lines
        for block in self._blocks:
            start = block[0].lineno
            if old[start - 1].encode()[: block[0].col_offset].strip() or _is_elif(old[start - 1]):
                continue
            moved = indented(lines, " " * new.col_offset, like=old[start - 1])
            # After a jump a statement would never run, and before one it would switch code off.
            if not isinstance(new, _JUMPS) and not _is_docstring(block[0]):
                yield LineEdit(Span(path, start, start), (*moved, old[start - 1]))
            for each in block[-1:] if isinstance(new, _JUMPS) else block:
                if not isinstance(each, _JUMPS) and (end := each.end_lineno):
                    yield LineEdit(Span(path, end, end), (old[end - 1], *moved))

    def _knows_names(self, parts: Sequence[ast.AST]) -> bool:
        """Whether it can run here. The reply may have given the variables other names."""
        names = [each for part in parts for each in ast.walk(part) if isinstance(each, ast.Name)]
        read = {each.id for each in names if isinstance(each.ctx, ast.Load)}
        return read <= self._names | {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _pieces_of_code(reply: str) -> Iterator[str]:
    for piece in (*_INLINE_CODE.findall(reply), *code_blocks(reply)):
        code = textwrap.dedent(piece.expandtabs(4)).strip("\n").rstrip()
        yield re.sub(r"^elif\b", "if", code) + " pass" * code.endswith(":")


def _statements(code: str) -> list[tuple[ast.stmt, str]]:
    with suppress(*_UNPARSED):
        return [(each, code) for each in ast.walk(parse_python(code)) if isinstance(each, ast.stmt)]
    return []


def _blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """Yield the blocks of a function, but not those of the functions and classes inside it."""
    for _, field in ast.iter_fields(node):
        if isinstance(field, list) and field and isinstance(field[0], ast.stmt):
            yield field
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (*_FUNCTIONS, ast.ClassDef, ast.expr)):
            yield from _blocks(child)


def _has_an_effect(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name("print"))) | ast.If(ast.Constant()):
            return False
        case ast.Expr(value):
            return isinstance(value, ast.Call | ast.Yield | ast.YieldFrom | ast.Await)
    return isinstance(node, (ast.Assign, ast.AugAssign, ast.Delete, *_JUMPS, *_HEADS))


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_elif(line: str) -> bool:
    return bool(re.match(r"\s*elif\b", line))


def _text_of(parts: Sequence[ast.stmt | ast.expr], lines: Sequence[str]) -> str:
    return _split(parts, lines)[1]


def _split(parts: Sequence[ast.stmt | ast.expr], lines: Sequence[str]) -> tuple[str, str, str]:
    """Return what precedes the parts on their lines, their own text, and what follows it."""
    first, last = parts[0], parts[-1]
    *above, final = (line.encode() for line in lines[first.lineno - 1 : last.end_lineno])
    text = b"\n".join([*above, final[: last.end_col_offset]])
    start = first.col_offset  # Python counts columns in the bytes of UTF-8.
    return text[:start].decode(), text[start:].decode(), final[last.end_col_offset :].decode()
