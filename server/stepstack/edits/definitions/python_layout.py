"""Re-indents a Python definition with LibCST, which knows what is code and what is a string."""

from collections.abc import Sequence

import libcst

from stepstack.edits.definitions.indentation import indent_of, reindent
from stepstack.edits.definitions.items import nested
from stepstack.edits.definitions.python_items import read_python
from stepstack.syntax.python_errors import is_safe_for_libcst

PARSE_ERRORS = (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError, RecursionError)


class _Reindenter(libcst.CSTTransformer):
    def __init__(self, units: tuple[str, str]) -> None:
        self.units = units

    def leave_IndentedBlock(
        self, original_node: libcst.IndentedBlock, updated_node: libcst.IndentedBlock
    ) -> libcst.IndentedBlock:
        return updated_node.with_changes(indent=None)

    def leave_Match(self, original_node: libcst.Match, updated_node: libcst.Match) -> libcst.Match:
        return updated_node.with_changes(indent=None)

    def leave_EmptyLine(
        self, original_node: libcst.EmptyLine, updated_node: libcst.EmptyLine
    ) -> libcst.EmptyLine:
        return updated_node if updated_node.comment else libcst.EmptyLine(indent=False)

    def leave_ParenthesizedWhitespace(
        self,
        original_node: libcst.ParenthesizedWhitespace,
        updated_node: libcst.ParenthesizedWhitespace,
    ) -> libcst.ParenthesizedWhitespace:
        hanging = indent_of(reindent(updated_node.last_line.value + ".", "", "", self.units))
        return updated_node.with_changes(last_line=libcst.SimpleWhitespace(hanging))


def reindented(lines: Sequence[str], indent: str, units: tuple[str, str]) -> list[str] | None:
    """Return the lines at that indentation, or None if they do not parse."""
    if not is_safe_for_libcst("\n".join(lines)):
        return None
    header = ["if True:"] if indent_of(lines[0]) else []
    try:
        module = libcst.parse_module("\n".join([*header, *lines, ""])).visit(_Reindenter(units))
        block = libcst.IndentedBlock(module.body, footer=module.footer)
        if header:
            block = libcst.ensure_type(
                libcst.ensure_type(module.body[0], libcst.If).body, libcst.IndentedBlock
            )
        # LibCST indents only what is in a block, so the depth comes from a throwaway one.
        holder = libcst.If(libcst.Name("True"), block.with_changes(indent=indent or None))
        blank = libcst.Module([], default_indent=units[1])
        code = blank.with_changes(body=[holder] if indent else block.body).code
    except PARSE_ERRORS:
        return None
    result = code.split("\n")[bool(indent) : -1]
    return _with_docstrings_moved(lines, result) if len(result) == len(lines) else None


def _with_docstrings_moved(old: Sequence[str], new: list[str]) -> list[str]:
    for parent, item in nested(read_python(old).items):
        if item.kind == "docstring" and parent.defines:
            target = indent_of(new[item.start])
            for number in range(item.start + 1, item.stop):
                if old[number].startswith(item.indent):
                    new[number] = target + old[number].removeprefix(item.indent)
    return new
