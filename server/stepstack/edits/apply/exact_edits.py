"""The two edits that a model makes with a tool call: replace some text, and write a file.

Neither checks the syntax, because a model may need several calls to reach code that parses.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from stepstack.core.errors import InvalidReply
from stepstack.core.text import printable, with_lf
from stepstack.edits.apply import explanations
from stepstack.edits.apply.apply_reply import Applied
from stepstack.edits.apply.edit_buffer import LARGEST_FILE, EditBuffer
from stepstack.edits.apply.matching import MOST_MATCHES, LineRange
from stepstack.edits.apply.pending_edits import PendingEdits, Scope
from stepstack.edits.parse.elision import refuse_elisions
from stepstack.edits.parse.line_numbers import without_line_numbers
from stepstack.syntax.notebooks import is_notebook
from stepstack.workspace.snapshot import Snapshot

_UNCHANGED = "Nothing changed: the file holds that text already."


def replace_text(tree: Snapshot, path: str, old: str, new: str, *, every: bool = False) -> Applied:
    """Replace `old`, which may be part of a line, with `new`. It must occur once, unless `every`.

    Line ends need not match: the file keeps its own.
    """
    pending = PendingEdits(tree, Scope(shown=()))
    path = tree.resolve(path)
    if not pending.exists(path):
        raise pending.missing(path)
    buffer = pending.get(path)
    if old != new and with_lf(old) == with_lf(new):
        raise InvalidReply(f"The two texts differ only in line ends, and {path} keeps its own.")
    old, new = _as_shown(old), _as_shown(new)
    if not old and buffer.lines:
        raise InvalidReply(f"The text to replace is empty. Quote the part of {path} to change.")
    starts = _find(buffer, old, new, every) if old else [0]
    _refuse_oversize(path, len(buffer.text) + len(starts) * (len(new) - len(old)))
    for place, text in reversed(list(_rewritten_lines(buffer.text, starts, old, new))):
        if text and not text.endswith("\n"):
            buffer.final_newline = False
        buffer.replace(place.start, place.stop, _lines_of(text))
    contents = pending.contents()
    if not contents:
        return Applied(contents, (_UNCHANGED,))
    return Applied(contents, (f"Replaced {len(starts)} matches.",) if len(starts) > 1 else ())


def write_file(tree: Snapshot, path: str, content: str) -> Applied:
    """Create a file, or replace all the text of one.

    A new file gets exactly `content`. An existing one keeps its encoding, its byte order
    mark, its line ends, and whether it ends with one.
    """
    pending = PendingEdits(tree, Scope(shown=()))
    buffer = pending.get(tree.resolve(path))
    _refuse_oversize(buffer.path, len(content))
    lines = _lines_of(_as_shown(content))
    is_new = not buffer.exists
    buffer.replace(0, len(buffer.lines), lines)
    if is_new and not is_notebook(buffer.path):
        return Applied({buffer.path: buffer.decoded.encode(printable(content))})
    if buffer.original_lines:
        refuse_elisions(buffer.path, buffer.original_lines, lines)
    else:
        buffer.final_newline = content.endswith(("\n", "\r"))
    contents = pending.contents()
    return Applied(contents, () if contents else (_UNCHANGED,))


def _as_shown(text: str) -> str:
    """Return the text in the form in which a model sees a file."""
    return printable(with_lf(text)).removeprefix("\ufeff")


def _lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _refuse_oversize(path: str, size: int) -> None:
    if size > LARGEST_FILE:
        raise InvalidReply(f"{path} would be over the limit of 10 MB for edits.")


def _find(buffer: EditBuffer, old: str, new: str, every: bool) -> list[int]:
    """Return the offsets to replace at, or raise an error that helps the next call to match."""
    text = buffer.text
    # The buffer ends every line. That last line end counts only if nothing matches without it.
    searched = text if buffer.final_newline or old not in text[:-1] else text[:-1]
    if old not in searched:
        raise InvalidReply(_why_not_found(buffer, old, new))
    if every:
        return list(_offsets(searched, old, len(old)))
    starts = list(islice(_offsets(searched, old, 1), MOST_MATCHES))
    if len(starts) > 1:
        raise InvalidReply(explanations.text_is_ambiguous(buffer.path, starts, text))
    return starts


def _offsets(text: str, wanted: str, step: int) -> Iterator[int]:
    position = text.find(wanted)
    while position >= 0:
        yield position
        position = text.find(wanted, position + step)


def _why_not_found(buffer: EditBuffer, old: str, new: str) -> str:
    bare = "\n".join(without_line_numbers(_lines_of(old)) or ()).strip()
    if bare and all(line.strip() in buffer.text for line in bare.split("\n", 20)[:20]):
        return (
            "The text to replace starts its lines with line numbers, which are not part of "
            f"{buffer.path}. Send the old and the new text without them."
        )
    return explanations.text_not_found(buffer.path, old, new, buffer.lines)


def _rewritten_lines(
    text: str, starts: Sequence[int], old: str, new: str
) -> Iterator[tuple[LineRange, str]]:
    """Yield each run of whole lines that the matches touch, with its new text."""
    line = done = index = 0
    while index < len(starts):
        first = position = stop = text.rfind("\n", 0, starts[index]) + 1
        parts: list[str] = []
        while index < len(starts) and (not parts or starts[index] < stop):
            parts += text[position : starts[index]], new
            position = starts[index] + len(old)
            if position >= stop:
                stop = text.find("\n", position) + 1 or len(text)
            index += 1
        line += text.count("\n", done, first)
        count = text.count("\n", first, stop)
        yield LineRange(line, line + count), "".join([*parts, text[position:stop]])
        line, done = line + count, stop
