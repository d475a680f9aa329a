"""Converts LSP positions in any of the three encodings.

Lines keep their line ends. pygls's own functions are not used, because they split lines at form
feeds and miscount at the end of a file.
"""

from collections.abc import Sequence

from lsprotocol.types import Position, Range

from stepstack.core.text import printable, split_lines

Lines = tuple[str, ...]

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def lines_of(text: str) -> Lines:
    return tuple(split_lines(text))


def body(line: str) -> str:
    return line.rstrip("\r\n")


def ending(line: str) -> str:
    return line[len(body(line)) :]


def line_at(lines: Sequence[str], number: int) -> str:
    """Return a line without its line end, or an empty string beyond the text."""
    return body(lines[number]) if 0 <= number < len(lines) else ""


def width(text: str, encoding: str) -> int:
    """Return the length of a text in the code units of a position encoding."""
    codec, size = _CODECS[encoding]
    return len(text) if text.isascii() else len(printable(text).encode(codec)) // size


def column_of(lines: Sequence[str], position: Position, encoding: str) -> int:
    """Return a position's column in characters.

    A position beyond its line, or inside a character, moves back.
    """
    codec, size = _CODECS[encoding]
    data = printable(line_at(lines, position.line)).encode(codec)
    return len(data[: position.character * size].decode(codec, "ignore"))


def line_range(lines: Sequence[str], number: int, encoding: str, column: int = 0) -> Range:
    """Return the range from `column`, or else the first word, to the end of the line."""
    line = line_at(lines, number)
    start = column if 0 < column < len(line) else len(line) - len(line.lstrip())
    return Range(
        Position(number, width(line[:start], encoding)), Position(number, width(line, encoding))
    )


def rows(selection: Range) -> range:
    """Return the selected line numbers, leaving out a last line with nothing selected."""
    start, end = selection.start, selection.end
    last = end.line - 1 if end.character == 0 else end.line
    return range(start.line, max(start.line, last) + 1)


def replace_range(lines: Lines, where: Range, text: str, encoding: str) -> Lines:
    """Return the lines with a range replaced by `text`."""
    start, end = where.start, where.end
    if start.line >= len(lines) > 0 and not ending(lines[-1]):
        # Neovim counts on a final line end that it did not send.
        lines = (*lines[:-1], lines[-1] + (ending(lines[0]) or "\n"))
    head = line_at(lines, start.line)[: column_of(lines, start, encoding)]
    tail = "".join(lines[end.line : end.line + 1])[column_of(lines, end, encoding) :]
    # The line before takes part, because its CR may now meet an LF.
    first = max(0, min(start.line, len(lines)) - 1)
    middle = "".join(lines[first : start.line]) + head + text + tail
    return (*lines[:first], *split_lines(middle), *lines[end.line + 1 :])
