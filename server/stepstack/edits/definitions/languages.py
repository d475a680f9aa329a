"""Chooses each language's way to read, indent and import. LibCST loads only when it is needed."""

from collections.abc import Sequence

from stepstack.edits.definitions import tree_imports
from stepstack.edits.definitions.indentation import reindent, unit_of, units_between
from stepstack.edits.definitions.items import CodeItem, ParsedCode, Splice, nested
from stepstack.edits.definitions.python_items import read_python
from stepstack.edits.definitions.tree_items import read_tree, read_tree_snippet
from stepstack.syntax.grammars import language_of
from stepstack.syntax.statements import bare_lines


def read_file(path: str, lines: Sequence[str]) -> ParsedCode:
    language = language_of(path)
    if language is None:
        return ParsedCode(lines, ())
    return read_python(lines) if language == "python" else read_tree(path, lines)


def read_snippet(path: str, lines: Sequence[str]) -> ParsedCode:
    if language_of(path) in ("python", None):
        return read_file(path, lines)
    return read_tree_snippet(path, lines)


def indented(
    path: str, snippet: ParsedCode, item: CodeItem, indent: str, file: ParsedCode
) -> list[str]:
    """Return the item's lines at that depth, in the file's own indentation."""
    lines = snippet.of(item)
    units = units_between(lines, file.unit)
    if item.indent == indent and unit_of(lines) in ("", units[1]):
        return list(lines)
    literal = snippet.literal
    if language_of(path) == "python":
        from stepstack.edits.definitions.python_layout import reindented

        if (result := reindented(lines, indent, units)) is not None:
            return result
        bare = bare_lines("\n".join(lines))
        literal = frozenset(
            item.start + n + 1 for n, code in enumerate(bare) if code.endswith("\\")
        )
    return [
        line if number in literal else reindent(line, item.indent, indent, units)
        for number, line in enumerate(lines, item.start)
    ]


def import_splices(
    path: str, file: ParsedCode, snippet: ParsedCode, wanted: Sequence[CodeItem]
) -> list[Splice]:
    present = {item.signature for item in file.items if item.kind == "import"}
    wanted = [item for item in wanted if item.signature not in present]
    if not wanted:
        return []
    if language_of(path) != "python":
        return tree_imports.merge_imports(file, snippet, wanted)
    from stepstack.edits.definitions import python_imports

    return python_imports.merge_imports(file, wanted)


def has_definitions(source: ParsedCode) -> bool:
    guarded = (child for parent, child in nested(source.items) if parent.kind == "loose")
    return any(item.defines for item in source.items) or any(item.defines for item in guarded)
