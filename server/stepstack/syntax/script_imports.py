"""Finds the module specifiers in a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stepstack.syntax.grammars import language_of, parse, suffix_of

_CALLS = (
    r"import|require(?:\.resolve)?|import\.meta\.resolve"
    r"|(?:jest|vi)\.(?:(?:do|un|doUn)?[mM]ock|(?:require|import)(?:Actual|Mock))"
)
_SPECIFIER = re.compile(
    rf"(?:(?<![\w$.])(?:from|import|(?:{_CALLS})(?:<[^\n]*?>)?\s*\((?:\s*/\*.*?\*/)*|declare\s+module)"
    r"|^///\s*<reference\s+path\s*=)\s*([\"'`])(?P<text>[^\"'`\n]+)\1",
    re.MULTILINE,
)
_URL = re.compile(r"\bnew\s+URL\(\s*([\"'`])(?P<text>\.[^\"'`\n]+)\1\s*,\s*import\.meta\.url")
_IN_TYPE = re.compile(r"""<typeof import\(([\"'])(?P<text>[^\"'\n]+)\1""")
_EMBEDDING = ("vue", "svelte", "astro", "mdx")


class Specifier(NamedTuple):
    text: str
    start: int
    """Its offset in the file's text, in characters."""


def has_script_imports(path: str) -> bool:
    return language_of(path) in ("javascript", "typescript") or suffix_of(path) in _EMBEDDING


def possible_specifiers(text: str) -> list[Specifier]:
    """Return the specifiers without parsing, and so also those quoted in strings and comments."""
    matches = (
        found for pattern in (_SPECIFIER, _URL, _IN_TYPE) for found in pattern.finditer(text)
    )
    return sorted({Specifier(m["text"], m.start("text")) for m in matches}, key=lambda s: s.start)


def in_code(path: str, text: str, specifiers: list[Specifier]) -> Iterator[Specifier]:
    """Yield the specifiers that are not part of a longer string. Those in comments are kept."""
    if language_of(path) is None:
        yield from specifiers
        return
    root = parse(path, text)
    position = offset = 0
    for specifier in specifiers:
        passed = text[position : specifier.start].replace("\r\n", "\n")
        position, offset = specifier.start, offset + len(passed.encode(errors="replace"))
        node = root.descendant_for_byte_range(offset, offset + 1)
        if (
            not node
            or node.type not in ("string_fragment", "jsx_text")
            or node.start_byte == offset
        ):
            yield specifier
