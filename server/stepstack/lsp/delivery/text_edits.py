"""Computes the smallest LSP edits between two texts, so that cursors, marks and folds stay."""

from collections.abc import Sequence

from lsprotocol.types import Position, Range, TextEdit

from stepstack.core.diff import ChangedLines, hunks, shared_ends
from stepstack.core.text import split_lines
from stepstack.lsp.text.positions import ending, lines_of, replace_range, width


def text_edits(before: str, after: str, encoding: str) -> list[TextEdit]:
    old, new = split_lines(before), split_lines(after)
    old_end, new_end = (ending(lines[-1]) if lines else "" for lines in (old, new))
    # To Neovim the final line end is no text: writing at or after it adds a blank line.
    if old_end and old_end == new_end:
        old, new = (split_lines(text.removesuffix(old_end)) for text in (before, after))
    edits = [_edit(old, new, hunk, encoding) for hunk in hunks(old, new)]
    if new_end and not old_end:
        # It writes a final line end properly only over a range that runs past the last line.
        edits[-1].range.end = Position(max(len(old), 1), 0)
    return edits


def edited(text: str, edits: Sequence[TextEdit], encoding: str) -> str:
    lines = lines_of(text)
    for edit in reversed(edits):
        lines = replace_range(lines, edit.range, edit.new_text, encoding)
    return "".join(lines)


def _edit(old: list[str], new: list[str], hunk: ChangedLines, encoding: str) -> TextEdit:
    removed = "".join(old[hunk.old.start : hunk.old.stop])
    added = "".join(new[hunk.new.start : hunk.new.stop])
    head, tail = shared_ends(removed, added)
    if _inside_crlf(removed, head) or _inside_crlf(added, head):
        head -= 1
    if _inside_crlf(removed, len(removed) - tail) or _inside_crlf(added, len(added) - tail):
        tail -= 1
    start = _position_after(removed[:head], hunk.old.start, encoding)
    end = _position_after(removed[: len(removed) - tail], hunk.old.start, encoding)
    return TextEdit(Range(start, end), added[head : len(added) - tail])


def _inside_crlf(text: str, offset: int) -> bool:
    return offset > 0 and text[offset - 1 : offset + 1] == "\r\n"


def _position_after(text: str, first_line: int, encoding: str) -> Position:
    lines = split_lines(text)
    if not lines or ending(lines[-1]):
        return Position(first_line + len(lines), 0)
    return Position(first_line + len(lines) - 1, width(lines[-1], encoding))
