"""Merges a reply's imports into a Python file. LibCST parses only the statements involved."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import libcst

from stepstack.core.errors import InvalidReply
from stepstack.edits.definitions.items import CodeItem, ParsedCode, Splice, nested
from stepstack.edits.definitions.python_layout import PARSE_ERRORS
from stepstack.syntax.python_errors import is_safe_for_libcst

_Statement = libcst.Import | libcst.ImportFrom


@dataclass(frozen=True)
class _Import:
    module: str
    """Empty for a plain `import`."""
    name: str
    """With its `as`."""

    @property
    def source(self) -> str:
        return self.module or self.name.partition(" ")[0]

    @property
    def group(self) -> int:
        """The sort group: `__future__`, the standard library, packages, or relative imports."""
        if self.source == "__future__":
            return 0
        if self.source.startswith("."):
            return 3
        return 1 if self.source.partition(".")[0] in sys.stdlib_module_names else 2


def merge_imports(file: ParsedCode, wanted: Sequence[CodeItem]) -> list[Splice]:
    known = [(item, _imports(item)) for item in file.items if item.kind == "import"]
    guarded = (c for p, c in nested(file.items) if c.kind == "import" and p.signature == "try:")
    present = {found for _, imports in known for found in imports}
    present.update(found for item in guarded for found in _imports(item))
    missing: dict[tuple[str, str], list[_Import]] = {}
    for item in wanted:
        if not (imports := _imports(item)):
            raise InvalidReply(f"`{item.signature[:200]}` is not a valid import.")
        for found in (found for found in imports if found not in present):
            present.add(found)
            alone = found.name if not found.module or found.name == "*" else ""
            missing.setdefault((found.module, alone), []).append(found)
    body = next((i.start for i in file.items if i.defines), len(file.lines))
    leading = [(item, imports) for item, imports in known if imports and item.start < body]
    splices = []
    for (module, alone), imports in sorted(missing.items(), key=lambda pair: pair[1][0].group):
        names = [found.name for found in imports]
        targets = (item for item, has in leading if has[0].module == module and has[0].name != "*")
        target = None if alone else next((item for item in targets if not item.shares_line), None)
        if target and (extended := _extended(file.of(target), names)):
            splices.append(Splice(target.start, target.stop, extended))
        else:
            line = (f"from {module} " if module else "") + f"import {', '.join(names)}"
            splices.append(_insertion(file, leading, imports[0], line))
    return splices if leading or not splices else _as_first_imports(file, splices)


def _parse(code: str) -> libcst.SimpleStatementLine | None:
    # A long list of names is not deep.
    if not is_safe_for_libcst(re.sub(r"\w+\s*,\s*", "", code)):
        return None
    try:
        line = libcst.parse_statement(code + "\n")
    except PARSE_ERRORS:
        return None
    return line if isinstance(line, libcst.SimpleStatementLine) else None


def _imports(item: CodeItem) -> list[_Import]:
    line = _parse(item.signature)
    parts = (part for part in line.body if isinstance(part, _Statement)) if line else ()
    return [found for part in parts for found in _names(part)]


def _names(statement: _Statement) -> Iterator[_Import]:
    module = ""
    if isinstance(statement, libcst.ImportFrom):
        dotted = libcst.Module([]).code_for_node(statement.module) if statement.module else ""
        module = "." * len(statement.relative) + dotted
    if isinstance(statement.names, libcst.ImportStar):
        yield _Import(module, "*")
        return
    for alias in statement.names:
        renamed = f" as {alias.evaluated_alias}" if alias.evaluated_alias else ""
        yield _Import(module, alias.evaluated_name + renamed)


def _extended(lines: Sequence[str], names: list[str]) -> list[str] | None:
    """Add names to a `from` import, in its own layout, and in order if it was in order."""
    line = _parse("\n".join(lines))
    statement = line.body[0] if line else None
    if not isinstance(statement, libcst.ImportFrom) or not isinstance(statement.names, Sequence):
        return None
    old = [found.name for found in _names(statement)]
    order = next((key for key in (str, str.lower) if old == sorted(old, key=key)), None)
    if len(lines) == len(old) + 2 and statement.names[-1].comma is not libcst.MaybeSentinel.DEFAULT:
        rows = list(zip(old, lines[1:-1], strict=True))
        rows += [(name, lines[1][: -len(lines[1].lstrip())] + name + ",") for name in names]
        rows = sorted(rows, key=lambda row: order(row[0])) if order else rows
        return [lines[0], *(text for _, text in rows), lines[-1]]
    if len(lines) > 1 or line is None:
        return None
    merged = ", ".join(sorted(old + names, key=order) if order else old + names)
    aliases = libcst.ensure_type(libcst.parse_statement(f"from _ import {merged}"), type(line))
    grown = statement.with_changes(names=libcst.ensure_type(aliases.body[0], type(statement)).names)
    return [libcst.Module([line.with_changes(body=[grown])]).code.rstrip("\n")]


def _insertion(
    file: ParsedCode, leading: list[tuple[CodeItem, list[_Import]]], new: _Import, line: str
) -> Splice:
    def rank(found: _Import) -> tuple[int, bool, str]:
        return found.group, bool(found.module), found.source.lower()

    earlier = [(item, has[0]) for item, has in leading if rank(has[0]) <= rank(new)]
    later = [(item, has[0]) for item, has in leading if rank(has[0]) > rank(new)]
    starts_group = later and later[0][1].group == new.group
    if earlier and (earlier[-1][1].group == new.group or not starts_group):
        item, neighbour = earlier[-1]
        return Splice(item.stop, item.stop, [""] * (neighbour.group != new.group) + [line])
    if later:
        item, neighbour = later[0]
        start = item.comment_start or item.start
        return Splice(start, start, [line] + [""] * (neighbour.group != new.group))
    return Splice(0, 0, [line])


def _as_first_imports(file: ParsedCode, splices: list[Splice]) -> list[Splice]:
    """Place a file's first imports below its docstring and its header comments."""
    lines = [line for splice in splices for line in splice.lines]
    first = file.items[0]
    if first.kind == "docstring":
        return [Splice(first.stop, first.stop, ["", *lines])]
    is_header = not first.comment_start and re.search(
        r"copyright|licen[cs]e", file.lines[0], re.IGNORECASE
    )
    start = first.start if is_header else first.comment_start
    return [Splice(start, start, lines + [""] * (2 if first.defines else 1))]
