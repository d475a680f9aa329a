"""Tells which language a file is in, and parses it with tree-sitter."""

import functools
import importlib
from typing import TYPE_CHECKING

from stepstack.core.text import printable, with_lf
from stepstack.syntax.grammar_gaps import without_grammar_gaps

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts tsx mts cts",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "c": "c h",
    "cpp": "cc cpp cxx c++ hh hpp hxx",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(suffix_of(path))


def parse(path: str, text: str) -> "Node":
    """Return the root node. Its rows are the text's lines, whatever their ends."""
    source = printable(with_lf(text)).encode() + b"\n"
    suffix = suffix_of(path)
    root = _parse(suffix, source)
    if suffix == "h" and (root.has_error or b"class " in source or b"namespace " in source):
        as_cpp = _parse("hpp", source)
        if not as_cpp.has_error or b"class " in source or b"::" in source:
            return as_cpp
    return root


def _parse(suffix: str, source: bytes) -> "Node":
    from tree_sitter import Parser

    parser = Parser(_grammar(suffix))
    root = parser.parse(source).root_node
    if root.has_error and (rewritten := without_grammar_gaps(_LANGUAGES[suffix], source)) != source:
        root = parser.parse(rewritten).root_node
        rewritten[:] = source  # The nodes read their text from this buffer.
    return root


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def last_line(node: "Node") -> int:
    """Return the node's last line, counted from 1, ignoring a line end that closes it."""
    row, column = node.end_point
    return row if column == 0 and row > node.start_point[0] else row + 1


@functools.cache
def _grammar(suffix: str) -> "Language":
    from tree_sitter import Language

    name = _LANGUAGES[suffix]
    module = importlib.import_module(f"tree_sitter_{name}")
    if name == "typescript":
        return Language(module.language_tsx() if suffix == "tsx" else module.language_typescript())
    return Language(module.language())
