"""Rewrites common, valid code that tree-sitter's grammars reject into code that they accept.

Every byte keeps its place, and no rewrite makes invalid code valid.
"""

import re

_SCRIPT = (
    (rb"&", b"|"),  # In JSX text and attributes. As an operator, `|` fits wherever `&` does.
    (rb"\bexport\b[^;'\"]{0,2000}?\bfrom\s*['\"][^'\"\n]*['\"][ \t]*(with\s*\{[^{}\n]*\})", b" "),
    (rb"\bimport\s+(defer)\s+\*", b" "),
)
_TYPESCRIPT = (
    (rb"\bexport\s+(type)\s+\*", b" "),
    (rb"[<,]\s*(in +out|in|out) +[A-Z]\w*\s*(?:[,>=]|extends\b)", b" "),
    (rb"(?m)(?:^|[{;]|\b(?:static|public|private|protected))\s*?\b(accessor) +[#\w]", b" "),
    (rb"\b(import\(\s*['\"][^'\"\n]*['\"]\s*\))[.>]", b"x"),
)
_REWRITES = {
    "javascript": _SCRIPT,
    "typescript": _SCRIPT + _TYPESCRIPT,
    "rust": (
        (rb"\b(unsafe) +extern +(?:\"[\w-]+\" *)?\{", b"#[a] "),
        (rb"\b(safe) +(?:fn|static) ", b" "),
    ),
    "cpp": ((rb"[\w&*] *= *(\{\}) *[,)]", b"0"),),
}


def without_grammar_gaps(language: str, source: bytes) -> bytearray:
    rewritten = bytearray(source)
    for pattern, filler in _REWRITES.get(language, ()):
        for found in re.finditer(pattern, source):
            start, end = found.span(found.lastindex or 0)
            rewritten[start:end] = filler.ljust(end - start, filler[-1:])
    return rewritten
