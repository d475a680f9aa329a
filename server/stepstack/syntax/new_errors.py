"""Finds the syntax errors that an edit brought in, without starting a process."""

import json
import re
import tomllib
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from stepstack.core.findings import Finding
from stepstack.core.text import printable, with_lf
from stepstack.syntax.config_errors import is_config_file, new_config_errors
from stepstack.syntax.grammars import language_of, last_line, parse, suffix_of, text_of
from stepstack.syntax.python_errors import new_python_errors

if TYPE_CHECKING:
    from tree_sitter import Node

_JSON_EXTRAS = re.compile(r'("(?:[^"\\\n]++|\\.)*+")|//[^\n]*|/\*.*?\*/|,(?=\s*[\]}])', re.DOTALL)
_JSON_WITH_COMMENTS = re.compile(r"[tj]sconfig|\.vscode/|devcontainer|\.eslintrc")
_MACRO = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b|\b__\w+|^\s*#|\bva_arg\b|for_?each", re.MULTILINE)


def new_syntax_errors(path: str, before: str | None, after: str) -> list[Finding]:
    """Return the errors that only `after` has. Syntax newer than this Python is no error."""
    old = None if before is None else printable(with_lf(before))
    new = printable(with_lf(after))
    language = language_of(path)
    if old == new:
        errors = []
    elif language == "python":
        errors = new_python_errors(old, new)
    elif language:
        errors = _new_parse_errors(path, old or "", new)
    elif is_config_file(path):
        errors = new_config_errors(path, old, new)
    else:
        errors = _new_data_errors(path, old, new)
    return [replace(error, path=path, source="syntax") for error in errors]


def may_be_overruled(path: str) -> bool:
    """Check whether the file's errors come from tree-sitter, which rejects some valid code."""
    return language_of(path) not in (None, "python")


def _new_data_errors(path: str, old: str | None, new: str) -> list[Finding]:
    if suffix_of(path) == "json" and _JSON_WITH_COMMENTS.search(path):
        old, new = old and plain_json(old), plain_json(new)
    error = _data_error(path, new) if new.strip() else None
    return [error] if error and not (old and _data_error(path, old)) else []


def plain_json(text: str) -> str:
    """Return the text without the comments and trailing commas that some JSON files allow."""
    for _ in ("comments", "the commas that they hid"):
        text = _JSON_EXTRAS.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return text


def _data_error(path: str, text: str) -> Finding | None:
    try:
        if suffix_of(path) == "json":
            json.loads(text)
        elif suffix_of(path) == "toml":
            tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        return Finding("", int(line[1]) if line else 0, "syntax-error", str(error))
    return None


def _new_parse_errors(path: str, old: str, new: str) -> list[Finding]:
    broken = _broken_nodes(parse(path, new))
    if not broken:
        return []
    were_broken = _broken_nodes(parse(path, old))
    unbalanced = _imbalance(new) > _imbalance(old)
    # Recovery blames other places once the text moves, so only a rise counts.
    if len(broken) <= len(were_broken) and not unbalanced:
        return []
    known = Counter(map(_description, were_broken))
    lines = new.split("\n")
    findings = []
    for node in broken:
        row, column = node.start_point
        description = _description(node)
        known[description] -= 1
        # The grammar cannot expand macros, so the compiler must judge code that uses them.
        around = "\n".join(lines[row : last_line(node)])
        excused = language_of(path) in ("c", "cpp") and not unbalanced and _MACRO.search(around)
        if known[description] < 0 and not excused:
            line = min(row + 1, len(lines))
            findings.append(Finding("", line, "syntax-error", description, column=column + 1))
    return findings


def _broken_nodes(root: "Node") -> list["Node"]:
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        inner = [child for child in node.children if child.has_error or child.is_missing]
        if node.is_error or node.is_missing or (node.has_error and not inner):
            found.append(node)
        else:
            pending.extend(reversed(inner))
    return found


def _description(node: "Node") -> str:
    if node.is_missing:
        return f"missing `{node.type}`"
    start = text_of(node).strip().partition("\n")[0]
    return f"cannot parse `{start[:60]}`"


def _imbalance(text: str) -> int:
    return sum(abs(text.count(pair[0]) - text.count(pair[1])) for pair in ("()", "[]", "{}"))
