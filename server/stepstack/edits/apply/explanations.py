"""Explains why an edit did not match, with enough of the file for the next attempt to succeed."""

import re
from collections.abc import Sequence
from itertools import accumulate

from stepstack.edits.apply.invisible import invisible_difference
from stepstack.edits.apply.matching import MOST_MATCHES, LineRange, find_lines
from stepstack.edits.definitions.indentation import indent_of

_WORD = re.compile(r"\w+")
_MOST_LINES = 24
_PLACES_SHOWN = 4
_WIDEST = 240


def quoted(lines: Sequence[str]) -> str:
    shown = [line[:_WIDEST] for line in lines[:_MOST_LINES]]
    fence = "````" if any("```" in line for line in shown) else "```"
    return "\n".join([fence, *shown, fence])


def not_found(path: str, wanted: Sequence[str], new: Sequence[str], lines: Sequence[str]) -> str:
    present = set(map(str.strip, lines))
    absent = next((line for line in map(str.strip, wanted) if line and line not in present), "")
    message = f"The lines to replace were not found in {path}"
    message += f": it has no line `{absent[:_WIDEST]}`." if absent else " in that order."
    if any(map(str.strip, new)) and find_lines(new, lines):
        message += " The new lines are there already."
    return _with_closest(message, "Copy whole lines exactly.", wanted, lines)


def text_not_found(path: str, old: str, new: str, lines: Sequence[str]) -> str:
    """Explain why `old`, which may be part of a line, is not in the file."""
    wanted, text = old.split("\n"), "\n".join(lines)
    message = f"The text to replace was not found in {path}."
    if old.strip() and "".join(old.split()) in "".join(text.split()):
        message += " The file has it with other white space."
    elif "\\n" in old and old.replace("\\n", "\n").strip() in text:
        message += " It has a backslash and an `n` where the file has a line break."
    elif new.strip() and new not in old and new.strip() in text:
        message += " The new text is there already."
    return _with_closest(message, "Copy it exactly.", wanted, lines)


def text_is_ambiguous(path: str, offsets: Sequence[int], text: str) -> str:
    """List the lines on which a text that must occur once starts."""
    count = len(offsets) if len(offsets) < MOST_MATCHES else "too many"
    numbers = dict.fromkeys(str(text.count("\n", 0, at) + 1) for at in offsets[:_MOST_LINES])
    more = ", and later" if len(offsets) > _MOST_LINES else ""
    return (
        f"The text to replace matches {count} places in {path}, on "
        f"{'lines' if len(numbers) > 1 else 'line'} {', '.join(numbers)}{more}. "
        "Include enough of the text around it to match only one, or set `all` to replace each."
    )


def _with_closest(message: str, remedy: str, wanted: Sequence[str], lines: Sequence[str]) -> str:
    if invisible := invisible_difference(wanted, lines):
        message += f" {invisible}"
    closest = _closest(wanted, lines)
    if closest is None:
        return f"{message} Nothing in the file resembles them: check the path, or read the file."
    return (
        f"{message} {remedy} The closest are lines {closest.start + 1}-"
        f"{closest.stop}:\n{quoted(lines[closest.start : closest.stop])}"
    )


def ambiguous(path: str, places: Sequence[LineRange], lines: Sequence[str]) -> str:
    count = len(places) if len(places) < MOST_MATCHES else "too many"
    parts = [
        f"The lines to replace match {count} places in {path}. "
        "Include enough of the lines around them to match only one."
    ]
    for place in places[:_PLACES_SHOWN]:
        around = lines[max(place.start - 2, 0) : min(place.stop, place.start + 4) + 1]
        parts.append(f"Line {place.start + 1}{_under(place.start, lines)}:\n{quoted(around)}")
    return "\n".join(parts)


def _under(number: int, lines: Sequence[str]) -> str:
    depth = len(indent_of(lines[number]))
    outer = (line for line in reversed(lines[:number]) if len(indent_of(line)) < depth)
    heading = next(filter(str.strip, outer), "").strip()
    return f", under `{heading[:_WIDEST]}`" if heading else ""


def _closest(wanted: Sequence[str], lines: Sequence[str]) -> LineRange | None:
    wanted = wanted[: _MOST_LINES - 4]
    exact = set(map(str.strip, wanted))
    words = set(_WORD.findall(" ".join(wanted)))

    def likeness(line: str) -> float:
        own = set(_WORD.findall(line))
        shared = len(own & words)
        return shared * shared / (len(own) + 1) + bool(own and line.strip() in exact)

    totals = [0.0, *accumulate(map(likeness, lines))]
    size = min(len(wanted), len(lines))
    start = max(range(len(lines) - size + 1), key=lambda n: totals[n + size] - totals[n])
    if not lines or (not totals[-1] and len(lines) > _MOST_LINES):
        return None
    return LineRange(max(start - 2, 0), min(start + size + 2, len(lines)))
