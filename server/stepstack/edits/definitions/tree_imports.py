"""Merges a reply's imports into JavaScript, TypeScript, Go, Rust, Java, C and C++."""

import re
from collections.abc import Sequence

from stepstack.edits.definitions.indentation import indent_of
from stepstack.edits.definitions.items import CodeItem, ParsedCode, Splice

_BRACED = re.compile(r"([^{}]*)\{([^{}]*)\}([^{}]*)")
_RUST_USE = re.compile(r"((?:pub )?use [\w:]+::)(\w+(?: as \w+)?);")
_GO_SPEC = re.compile(r"(?:(?!import\b)(?:\b\w+|\.) +)?\"[^\"]+\"")
_PREAMBLE = re.compile(r"package\b|[\"']use \w+[\"']|#\s*pragma once|#!")


def merge_imports(
    file: ParsedCode, snippet: ParsedCode, wanted: Sequence[CodeItem]
) -> list[Splice]:
    known = [item for item in file.items if item.kind == "import"]
    present = {name for item in known for name in _names(item.signature)}
    grown: dict[CodeItem, list[str]] = {}
    added: list[str] = []
    for item in wanted:
        names = _names(item.signature)
        missing = [(origin, name) for origin, name in names if (origin, name) not in present]
        present.update(missing)
        if not missing:
            continue
        origin, fresh = missing[0][0], [name for _, name in missing]
        target = next((old for old in known if _can_hold(old, origin)), None)
        if target:
            grown.setdefault(target, []).extend(fresh)
        elif len(missing) == len(names):
            added += [line.removeprefix(item.indent) for line in snippet.of(item)]
        elif origin == "go":
            added += [f"import {name}" for name in fresh]
        else:
            added.append(_BRACED.sub(rf"\1{{{', '.join(fresh)}}}\3", item.signature))
    splices = [
        Splice(old.start, old.stop, _extended(file.of(old), new)) for old, new in grown.items()
    ]
    return [*splices, _insertion(file, known, added)] if added else splices


def _plain(text: str) -> str:
    return "".join(text.replace("'", '"').split()).rstrip(";")


def _names(statement: str) -> list[tuple[str, str]]:
    """Return each imported name as a pair of its module and itself."""
    if (
        re.match(r"import ?\(|import (?:\S+ )?\"[^\"]+\"$", statement)
        and "from" not in statement.split()
    ):
        return [("go", spec) for spec in _GO_SPEC.findall(statement)]
    if braced := _BRACED.fullmatch(statement):
        names = filter(None, map(str.strip, braced[2].split(",")))
        return [(_plain(braced[1] + braced[3]), name) for name in names]
    single = _RUST_USE.fullmatch(statement)
    return [(_plain(single[1]), single[2]) if single else ("", _plain(statement))]


def _can_hold(old: CodeItem, origin: str) -> bool:
    names = _names(old.signature)
    is_group = old.stop - old.start > 2 if origin == "go" else _BRACED.fullmatch(old.signature)
    return bool(origin and is_group and names and names[0][0] == origin and not old.shares_line)


def _extended(lines: Sequence[str], names: list[str]) -> list[str]:
    if lines[-1].strip().startswith(")"):
        rows = list(lines[1:-1])
        for name in names:
            above = [n for n, row in enumerate(rows) if row.strip() and row.strip() < name]
            rows.insert(above[-1] + 1 if above else 0, indent_of(lines[1]) + name)
        return [lines[0], *rows, lines[-1]]
    head, brace, tail = "\n".join(lines).partition("}")
    listed = head.rstrip()
    separator = "\n" + indent_of(lines[-2]) if lines[-1].strip().startswith("}") else " "
    comma = "," * listed.endswith(",")
    addition = "".join(f",{separator}{name}" for name in names)
    return f"{listed.removesuffix(',')}{addition}{comma}{head[len(listed) :]}{brace}{tail}".split(
        "\n"
    )


def _insertion(file: ParsedCode, known: list[CodeItem], lines: list[str]) -> Splice:
    body = next((item for item in file.items if item.defines), file.items[-1])
    if leading := [item for item in known if item.start <= body.start]:
        return Splice(leading[-1].stop, leading[-1].stop, lines)
    if preamble := [item for item in file.items[:2] if _PREAMBLE.match(item.signature)]:
        return Splice(preamble[-1].stop, preamble[-1].stop, ["", *lines])
    return Splice(file.items[0].comment_start, file.items[0].comment_start, [*lines, ""])
