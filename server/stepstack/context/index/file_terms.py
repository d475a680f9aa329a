"""Counts one file's terms for the index. It uses patterns, as parsers cost 50 times more."""

import re
from collections import Counter
from dataclasses import dataclass

from stepstack.context.index.kinds import Kind, is_code, kind_of, module_parts
from stepstack.context.index.terms import (
    DEFINES,
    IMPORTS,
    IN_PATH,
    NAMED,
    Term,
    in_field,
    name_term,
    slices,
    terms_in,
    utf8,
    words_in,
)
from stepstack.core.text import is_binary, readable
from stepstack.syntax.grammars import suffix_of

LARGEST_FILE = 8_000_000
"""Bytes. A larger file is known by its path alone."""

_INDEXED_BYTES = {Kind.PROSE: 200_000, Kind.DATA: 32_000}
_GENERATED = re.compile(rb"@generated|(?i:generated\b.{0,80}\bdo not edit)")
_PYTHON = ("py", "pyi", "pyx")

# Each pattern starts with a literal, which the regex engine skips ahead to.
_PYTHON_NAMES = [
    re.compile(rb"def (\w+)[(\[]"),
    re.compile(rb"class (\w+)[(:\[]"),
    re.compile(rb"\n([A-Za-z_]\w*)(?: =|: .{1,80} =)"),
]
_OTHER_NAMES = [
    re.compile(
        rb"\n[ \t]*+(?:[a-z()]++ ){0,4}?(?:function\*?|func(?: \([^)\n]*+\))?|fn|fun|def|class"
        rb"|struct|enum|trait|interface|type|module|#define) ++(\w++)"
    ),
    re.compile(rb"\n(?:export |pub )?(?:const|let|var|static) (\w++) ?[=:]"),
    re.compile(
        rb"\n[ \t]*+(?!(?:if|for|while|switch|catch|else|return|match)\b)"
        rb"(?:[\w<>\[\],.]++[ *&:]++){0,8}(\w++)\([^;{\n]{0,200}+\n?[ \t]*+\{"
    ),
]
_PYTHON_IMPORT = re.compile(rb"from ([\w.]++) import (\([^)]{0,2000}+\)|.*+)|import ([\w.]++)")
_OTHER_IMPORT = re.compile(
    rb"(?:from|import|require|include)[ (]++[\"'<]([^\"'>\n]{1,200}+)"
    rb"|\n(?:import|use|mod) ([\w.:]++)"
    rb"|\n\t\"([\w./-]++)\"(?=\n)"
)
_FILE_ENDING = re.compile(rb"\.(?:[cm]?[jt]sx?|h|hh|hpp)$")


@dataclass(frozen=True)
class FileTerms:
    counts: Counter[Term]
    length: int
    """The number of terms in the text."""


def scan(path: str, data: bytes | None) -> FileTerms:
    data = b"\n" + searchable(path, data or b"")
    counts: Counter[Term] = Counter()
    names: list[bytes] = []
    code = is_code(path)
    for piece in slices(data):
        counts.update(terms_in(piece))
        if code:
            names += defined_names(path, piece)
    length = counts.total()
    counts.update(name_term(DEFINES, name) for name in names)
    if code:
        counts.update({import_term(module) for module in imported_modules(path, data)})
    counts.update(_path_terms(path))
    return FileTerms(counts, length)


def searchable(path: str, data: bytes) -> bytes:
    """Return the part of a file that is worth indexing, as UTF-8 or near enough."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = readable(data, path).encode()
    elif is_binary(data):
        return b""
    data = data[: _INDEXED_BYTES.get(kind_of(path), LARGEST_FILE)].removeprefix(b"\xef\xbb\xbf")
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    minified = len(data) > 5000 and len(data) > 500 * data.count(b"\n") and is_code(path)
    if minified or _GENERATED.search(data, 0, 400):
        return data[:400]
    return data


def defined_names(path: str, data: bytes) -> list[bytes]:
    patterns = _PYTHON_NAMES if suffix_of(path) in _PYTHON else _OTHER_NAMES
    return [name for pattern in patterns for name in pattern.findall(data)]


def imported_modules(path: str, data: bytes) -> list[tuple[bytes, ...]]:
    """Return each import as the parts of a name. `from a import b` gives `a` and `a.b`."""
    modules: list[tuple[bytes, ...]] = []
    folder = tuple(utf8(path).split(b"/")[:-1])
    if suffix_of(path) in _PYTHON:
        # Imports sit at the top, and searching the rest of every file would double the scan.
        for source, names, plain in _PYTHON_IMPORT.findall(data, 0, 4000):
            dotted = source or plain
            level = len(dotted) - len(dotted.lstrip(b"."))
            base = folder[: max(0, len(folder) + 1 - level)] if level else ()
            module = (*base, *filter(None, dotted.split(b".")))
            modules += [module, *((*module, name) for name in words_in(names) if name.islower())]
    else:
        for groups in _OTHER_IMPORT.findall(data, 0, 4000):
            target = b"".join(groups)
            base = (
                folder[: max(0, len(folder) - target.count(b"../"))] if target[:1] == b"." else ()
            )
            module = (*base, *filter(None, re.split(rb"[./:]", _FILE_ENDING.sub(b"", target))))
            module = module[1:] if module[:1] in ((b"crate",), (b"super",)) else module
            modules += [module, module[:-1]] if b"::" in target else [module]
    return [module for module in modules if module]


def import_term(module: tuple[bytes, ...]) -> Term:
    """Return a module's term. Its last two parts name it, wherever the source root is."""
    return name_term(IMPORTS, b".".join(module[-2:]))


def import_terms_for(path: str) -> set[Term]:
    """Return the terms that files which import `path` have."""
    module = tuple(utf8(part) for part in module_parts(path))
    at_a_root = len(module) <= 2 or module[-2] in (b"src", b"lib", b"include")
    return {import_term(module), *([import_term(module[-1:])] if at_a_root else [])}


def _path_terms(path: str) -> Counter[Term]:
    """Count a path's words. Those of the file's own name count three times."""
    *folders, name = (utf8(part) for part in module_parts(path))
    counts = Counter({in_field(IN_PATH, term): 1 for term in terms_in(b" ".join(folders))})
    counts.update({in_field(IN_PATH, term): 3 for term in terms_in(name)})
    counts[name_term(NAMED, name)] = 1
    return counts
