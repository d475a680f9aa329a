"""Applies search blocks and the hunks of diffs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise

from stepstack.core.diff import origins
from stepstack.core.errors import InvalidReply
from stepstack.edits.apply import explanations
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.apply.matching import LineRange, find_lines, narrowed, region_of
from stepstack.edits.definitions.indentation import indent_of, reindent, unit_of, units_between
from stepstack.edits.parse.forms import Hunk, SearchBlock
from stepstack.edits.parse.labels import is_prose
from stepstack.syntax.grammars import language_of
from stepstack.syntax.makefiles import is_makefile

_MOST_DIVIDERS = 20
_REACH = 30


def hunk_of(block: SearchBlock, path: str, lines: Sequence[str]) -> Hunk:
    """Split a search block at its divider: the last `=======` whose text above is in the file."""
    divider = block.dividers[0]
    for later in block.dividers[1:_MOST_DIVIDERS]:
        if not find_lines(block.lines[:later], lines):
            break
        divider = later
    for extra in (number for number in block.dividers if number > divider):
        underlines = extra > divider + 1 and block.lines[extra - 1].strip()
        ends_block = (
            extra == len(block.lines) - 1 and block.lines[divider - 1] != block.lines[extra]
        )
        if ends_block or not underlines or not (is_prose(path) or language_of(path)):
            raise InvalidReply(
                f"A search block for {path} has two `=======` lines. Send it with one."
            )
    return Hunk(block.lines[:divider], block.lines[divider + 1 :])


def apply_hunks(buffer: EditBuffer, hunks: Sequence[Hunk]) -> None:
    length = len(buffer.lines)
    for hunk in hunks:
        if "\ufeff" in "".join(hunk.before[:1] + hunk.after[:1]) and "\ufeff" not in buffer.text:
            before, after = (tuple(buffer.without_bom(side)) for side in (hunk.before, hunk.after))
            hunk = replace(hunk, before=before, after=after)
        shift = len(buffer.lines) - length
        if any(map(str.strip, hunk.before)):
            place = _locate(buffer, hunk, shift)
            lines = _rewritten(hunk, buffer, place)
        else:
            place, lines = _insertion_point(buffer, hunk), list(hunk.after)
        # Models invent line numbers. Where they are right, so is the count that fell short.
        if hunk.short and (not hunk.before or hunk.line == place.start + 1 - shift):
            raise InvalidReply(f"The diff for {buffer.path} was cut off. Send the complete diff.")
        buffer.replace(place.start, place.stop, lines)
        if hunk.final_newline is not None and place.start + len(lines) == len(buffer.lines):
            buffer.final_newline = hunk.final_newline


def _locate(buffer: EditBuffer, hunk: Hunk, shift: int) -> LineRange:
    places = narrowed(find_lines(hunk.before, buffer.lines), hunk, buffer.lines, shift)
    if len(places) == 1:
        return places[0]
    if places:
        raise InvalidReply(explanations.ambiguous(buffer.path, places, buffer.lines))
    message = explanations.not_found(buffer.path, hunk.before, hunk.after, buffer.lines)
    if find_lines(hunk.before, buffer.original_lines):
        message = f"An earlier edit in the reply changed the same lines: join the two. {message}"
    raise InvalidReply(message)


def _insertion_point(buffer: EditBuffer, hunk: Hunk) -> LineRange:
    if buffer.is_blank:
        return LineRange(0, len(buffer.lines))
    if hunk.at_end:
        return LineRange(len(buffer.lines), len(buffer.lines))
    if hunk.line is None and (region := region_of(hunk.anchors, buffer.lines)):
        return LineRange(region.start + 1, region.start + 1)
    raise InvalidReply(
        f"{buffer.path} exists, and the edit does not say where its lines go. Quote a line that is "
        f"next to the place. The file ends with:\n{explanations.quoted(buffer.lines[-4:])}"
    )


def _rewritten(hunk: Hunk, buffer: EditBuffer, place: LineRange) -> list[str]:
    """Return the new lines for a match. Lines that the hunk only quotes stay as they are."""
    found = buffer.lines[place.start : place.stop]
    if tuple(found) == hunk.before:
        return _with_files_tabs(hunk, buffer)
    before, after = _with_files_blank_lines(hunk, found)
    units = units_between([*before, *after], unit_of(buffer.lines[max(place.start - 500, 0) :]))
    solid = next(number for number, line in enumerate(before) if line)
    first = indent_of(next(filter(None, after), ""))
    fits_already = first == indent_of(found[solid]) != indent_of(before[solid])
    lines = []
    for line, origin in zip(after, origins(before, after), strict=True):
        if origin.kept or fits_already:
            lines.append(found[origin.line] if origin.kept else line)
        else:
            model = _reference_line(line, before, max(origin.line, solid))
            lines.append(reindent(line, indent_of(before[model]), indent_of(found[model]), units))
    return lines


def _with_files_blank_lines(hunk: Hunk, found: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the hunk's two sides, corrected to have the blank lines of the file."""
    before, after = (
        [line if line.strip() else "" for line in side] for side in (hunk.before, hunk.after)
    )
    quoted, real = ([n for n, line in enumerate(side) if line.strip()] for side in (before, found))
    if quoted == real and len(before) == len(found):
        return before, after
    omitted = {b: (d - c) - (b - a) for (a, c), (b, d) in pairwise(zip(quoted, real, strict=True))}
    invented = {*range(quoted[0]), *range(quoted[-1] + 1, len(before))}
    invented.update(n for line, count in omitted.items() for n in range(line + count, line))
    corrected: list[str] = []
    for line, origin in zip(after, origins(before, after), strict=True):
        if corrected and corrected[-1] and line:
            corrected += [""] * omitted.pop(origin.line, 0)
        if not (origin.kept and origin.line in invented):
            corrected.append(line)
    solid = filter(None, before)
    return [next(solid) if line.strip() else "" for line in found], corrected


def _reference_line(line: str, before: Sequence[str], near: int) -> int:
    """Return the nearby quoted line of the same depth, whose indentation a new line takes."""
    above = list(islice((n for n in range(near, -1, -1) if before[n]), _REACH))
    below = [n for n in range(near + 1, min(near + _REACH, len(before))) if before[n]]
    return next((n for n in above + below if indent_of(before[n]) == indent_of(line)), above[0])


def _with_files_tabs(hunk: Hunk, buffer: EditBuffer) -> list[str]:
    """Return the new lines as sent, unless that would mix tabs and spaces in code."""
    quoted = set(hunk.before)
    added = {line[0] for line in hunk.after if line.strip() and line not in quoted} & {" ", "\t"}
    if len(added) != 1 or not (language_of(buffer.path) or is_makefile(buffer.path)):
        return list(hunk.after)
    ours = unit_of(buffer.lines)
    if not ours or ours[0] in added or any(line[:1] in added for line in hunk.before):
        return list(hunk.after)
    units = units_between([line for line in hunk.after if line[:1] != ours[0]], ours)
    return [line if line in quoted else reindent(line, "", "", units) for line in hunk.after]
