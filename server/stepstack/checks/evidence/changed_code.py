"""Finds the lines of code that a change adds or edits."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stepstack.checks.discovery.languages import family_of, is_prose
from stepstack.core.diff import hunks
from stepstack.core.text import printable, with_lf
from stepstack.syntax.grammars import language_of, last_line, parse, suffix_of
from stepstack.syntax.python_ast import PARSING
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from tree_sitter import Node

_DOCUMENT = re.compile(r"(^|/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE\w+|NEWS)(\.txt)?$")
_DIRECTIVE = re.compile(rb"//go:|#!|///? *```")
_ONLY_STRUCTURE = re.compile(r"(?:[\s{}()\[\];,]|\b(?:else|try|finally|do)\b)*")
_NEVER_RUNS = (
    r"^\s*if (typing\.|t\.)?TYPE_CHECKING:|^\s*(((async )?def .*)?\)( *->.*)?: *)?\.\.\.\s*$"
)
_STATEMENT = re.compile(r".*(statement|declaration|definition|_case|_clause|_item)")

Statements = Mapping[str, Mapping[int, tuple[int, ...]]]
"""By file and changed line, the lines whose coverage tells whether it ran, best first."""


@dataclass(frozen=True)
class ChangedCode:
    statements: Statements = field(default_factory=dict)
    unparsed: tuple[str, ...] = ()
    """Changed source files in which code cannot be told from comments."""
    other: tuple[str, ...] = ()
    """Files that changed in effect but have no new line to run: data, settings, removed code."""

    @property
    def is_empty(self) -> bool:
        return not (self.statements or self.unparsed or self.other)


def is_document(path: str) -> bool:
    return is_prose(path) or bool(_DOCUMENT.search(path))


ParsedFiles = dict[str, tuple[tuple[str, str], ChangedCode]]
"""By path, the stamps of a file's old and new version, and the code that differs between them."""


def changed_code(tree: Snapshot, parsed: ParsedFiles | None = None) -> ChangedCode:
    """Return the change's code. That of the tests counts only if nothing else changed.

    `parsed` is filled in, so that each step of a long run parses only the files that it changed.
    """
    parsed = {} if parsed is None else parsed
    paths = [path for path in sorted(tree.overlay) if not is_document(path)]
    code = _changed_in(tree, [path for path in paths if not is_test_file(path)], parsed)
    return _changed_in(tree, [*filter(is_test_file, paths)], parsed) if code.is_empty else code


def _changed_in(tree: Snapshot, paths: list[str], parsed: ParsedFiles) -> ChangedCode:
    files = []
    removed = {tree.base.peek(path) for path in paths if tree.overlay[path] is None}
    for path in paths:
        data = tree.overlay[path]
        is_source = family_of(path) or suffix_of(path) == "ipynb"
        if data is None or data in removed or not is_source or suffix_of(path) == "pyi":
            files.append(ChangedCode(other=(path,)))
        elif not language_of(path):
            files.append(ChangedCode(unparsed=(path,)))
        else:
            stamps, known = (tree.base.stamp(path), tree.stamp(path)), parsed.get(path)
            if known is None or known[0] != stamps:
                known = parsed[path] = stamps, _changed_in_file(tree, path)
            files.append(known[1])
    return ChangedCode(
        {path: lines for each in files for path, lines in each.statements.items()},
        tuple(path for each in files for path in each.unparsed),
        tuple(path for each in files for path in each.other),
    )


def _changed_in_file(tree: Snapshot, path: str) -> ChangedCode:
    text = printable(with_lf(tree.peek_text(path)))
    root = parse(path, text)
    old_text = printable(with_lf(tree.base.peek_text(path)))
    old, new = _code_lines(old_text, parse(path, old_text)), _code_lines(text, root)
    differences, numbers = hunks([*old.values()], [*new.values()]), [*new]
    lines = [numbers[index] for _, added in differences for index in added]
    found = (
        _python_statements(text, lines)
        if language_of(path) == "python"
        else _statements(root, {line: new[line] for line in lines})
    )
    if found is None:
        return ChangedCode(unparsed=(path,))
    return (
        ChangedCode({path: found}) if found else ChangedCode(other=(path,) if differences else ())
    )


def _code_lines(text: str, root: "Node") -> dict[int, bytes]:
    """Return the lines that hold code, by number and without their comments."""
    lines, in_string = [*text.encode().split(b"\n"), b""], set[int]()
    for node in reversed(list(_comments_and_strings(root))):
        (first, start), (last, end) = node.start_point, node.end_point
        if "comment" in node.type or _is_docstring(node):
            for row in range(first, min(last + 1, len(lines))):
                head = lines[row][:start] if row == first else b""
                lines[row] = head + (lines[row][end:] if row == last else b"")
        else:
            in_string.update(range(first, last))
    return {
        row + 1: line if row in in_string else line.rstrip()
        for row, line in enumerate(lines)
        if row in in_string or line.strip()
    }


def _comments_and_strings(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        node = pending.pop()
        if "comment" in node.type:
            if not _DIRECTIVE.match(node.text or b""):
                yield node
        elif "string" in node.type:
            yield node
        else:
            pending += reversed(node.named_children)


def _is_docstring(node: "Node") -> bool:
    statement = node.parent
    if not (statement and statement.type == "expression_statement" and statement.parent):
        return False
    has_code = any(child.type == "interpolation" for child in node.children)
    return statement.parent.type in ("module", "block") and not has_code


def _python_statements(text: str, lines: list[int]) -> dict[int, tuple[int, ...]] | None:
    """Return the changed statements as coverage.py counts them, each at its first changed line.

    `# pragma: no cover` is not honoured, or a change could excuse itself.
    """
    if not lines:
        return {}
    from coverage.exceptions import CoverageException
    from coverage.parser import PythonParser

    parser = PythonParser(text=text, exclude=_NEVER_RUNS)
    try:
        with PARSING, warnings.catch_warnings(action="ignore"):
            parser.parse_source()
    except (CoverageException, SyntaxError, ValueError, RecursionError):
        return None  # It may be written for a newer Python than ours.
    spans = defaultdict[int, list[int]](list)
    for line in range(1, text.count("\n") + 2):
        spans[parser.first_line(line)].append(line)
    changed = {parser.first_line(line): line for line in reversed(lines)}
    return {line: tuple(spans[at]) for at, line in changed.items() if at in parser.statements}


def _statements(root: "Node", lines: Mapping[int, bytes]) -> dict[int, tuple[int, ...]]:
    """Return each line with the first line of its statement, which may be all that is reported."""
    found: dict[int, tuple[int, ...]] = {}
    for line, code in lines.items():
        if _ONLY_STRUCTURE.fullmatch(code.decode(errors="replace")):
            continue
        point = (line - 1, len(code) - len(code.lstrip()))
        node = root.descendant_for_point_range(point, point)
        while node and not (_STATEMENT.fullmatch(node.type) and last_line(node) >= line):
            node = node.parent
        found[line] = (line, node.start_point[0] + 1 if node else line)
    return found
