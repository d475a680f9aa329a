"""Decides whether a block is a new version of a whole file, or only a part of it.

A part leaves out the file's start or its end, much of its middle, or a function. A block that
deletes just those things looks the same, so it must be marked `(whole file)`.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from stepstack.edits.definitions.by_indentation import PREAMBLE, Function, functions_in
from stepstack.edits.definitions.indentation import indent_of
from stepstack.edits.lost_lines import Replacement, has_content, replacements, words_in
from stepstack.edits.parse.labels import is_prose
from stepstack.syntax.grammars import language_of, suffix_of

_KEY = re.compile(r"""(?:export |- )?["']?[\w.$@/*-]++["']?(?= *+(?:[=<>~?+]?=|:(?!:)))""")
_HEADING = re.compile(r"(#{1,6}) ")
_FILE_START = re.compile(r"#!|<!doctype|<html|<\?xml|<\?php|FROM (?=\S+:)", re.IGNORECASE)
_IMPORT = re.compile(r"(?:from \S+ )?import [^*]*\w$")
_LIST_FILE = re.compile(r"requirements[^/]*$|ignore$")
_TEXT_DEPTH = 7  # Below every heading.


def first_lost_line(path: str, file: Sequence[str], block: Sequence[str]) -> str | None:
    """Return a line that the block leaves out, or None if it is plausibly the whole new file."""
    file, block = _one_value_a_line(path, file), _one_value_a_line(path, block)
    old_functions, new_functions = functions_in(path, file), functions_in(path, block)
    if function := _lost_function(file, old_functions, block, new_functions):
        return file[function.start]
    old, new = _outline(file, old_functions), _outline(block, new_functions)
    if language_of(path) and len(old) <= 2 and new_functions and not old_functions:
        return None  # A script of two lines has become a program.
    if not old_functions:
        used = set(words_in("\n".join(block)))
        old = [line for line in old if not _IMPORT.match(line) or words_in(line)[-1] in used]
    changes = replacements(old, new, str.strip if is_prose(path) else key_of)
    losses = [change for change in changes if change.lost]
    if not losses or _is_rewrite(path, old, new, losses):
        return None
    ends_alike = not has_content(_last(file)) and _last(file) == _last(block)
    if lost := _lost_at_an_edge(path, old, new, losses, ends_alike):
        return lost
    only_deletes = {*map(str.strip, file)}.issuperset(map(str.strip, block))
    dropped = sum(change.shortfall for change in losses)
    if dropped * (2 if only_deletes else 4) <= len(old):
        return None
    return old[max(losses, key=lambda change: change.shortfall).lost[0]]


def key_of(line: str) -> str:
    """Return what identifies a line although its value changes: `port` for `port = 80`."""
    found = _KEY.match(line.strip())
    return found[0] if found else line.strip()


def _one_value_a_line(path: str, lines: Sequence[str]) -> Sequence[str]:
    """Lay JSON out in one way, since it may hold many values on one line."""
    if suffix_of(path) in ("json", "ipynb"):
        with suppress(ValueError, RecursionError):
            value = json.loads("\n".join(lines))
            return json.dumps(value, indent=1, ensure_ascii=False).split("\n")
    return lines


def _lost_function(
    file: Sequence[str], old: list[Function], block: Sequence[str], new: list[Function]
) -> Function | None:
    """Return a function that the block lacks, and does not have under another name."""
    missing = _unmatched(old, new)
    if not missing:
        return None
    added = {
        line.strip() for each in _unmatched(new, old) for line in block[each.start : each.stop]
    }
    for function in missing:
        body = list(filter(has_content, file[function.start + 1 : function.stop]))
        if 2 * sum(line.strip() in added for line in body) <= len(body):
            return function
    return None


def _unmatched(functions: list[Function], others: list[Function]) -> list[Function]:
    """Return the functions that are left when each of the others cancels one of its name."""
    by_name: dict[str, list[Function]] = {}
    for function in functions:
        by_name.setdefault(function.name, []).append(function)
    for other in others:
        del by_name.get(other.name, [])[:1]
    return [function for group in by_name.values() for function in group]


def _outline(lines: Sequence[str], functions: list[Function]) -> list[str]:
    """Return the lines with content. A function, whose text is free to change, is one line."""
    shown = list(lines)
    for function in reversed(functions):
        shown[function.start : function.stop] = [f"{indent_of(lines[function.start])}function"]
    return list(filter(has_content, shown))


def _last(lines: Sequence[str]) -> str:
    return next(filter(str.strip, reversed(lines)), "").strip()


def _depth(path: str, line: str) -> int:
    if is_prose(path):
        heading = _HEADING.match(line)
        return len(heading[1]) if heading else _TEXT_DEPTH
    if _FILE_START.match(line):
        return -2
    return -1 if re.fullmatch(r"\[.*\]", line) else len(indent_of(line).expandtabs(4))


def _lost_at_an_edge(
    path: str, old: list[str], new: list[str], losses: list[Replacement], ends_alike: bool
) -> str | None:
    """Return a lost line that came before or after all that the block has."""
    depths = [_depth(path, line) for line in new]
    enclosing = _enclosing(new, depths)
    top = min(depths[enclosing:], default=0)
    # A part has no reason to repeat lines that it does not change.
    repeated = len({*map(str.strip, old)} & {*map(str.strip, new[enclosing:])})
    is_repetitive = 2 * repeated >= max(len(old) - enclosing, 1)
    is_mostly_kept = 3 * sum(len(change.lost) for change in losses) <= len(old)
    for change in losses:
        lost = [old[number] for number in change.lost]
        has_keys = any(key_of(line) != line.strip() for line in lost)
        is_replaced = is_repetitive and not change.shortfall and (is_mostly_kept or not has_keys)
        is_trifle = len(lost) <= min(len(old) // 20, 2)
        has_sibling = any(_depth(path, line) <= top for line in lost)
        is_at_end = change.old.stop == len(old) and (has_sibling or not ends_alike)
        if (change.new.start <= enclosing or is_at_end) and not (is_replaced or is_trifle):
            return lost[0]
    return None


def _enclosing(lines: list[str], depths: list[int]) -> int:
    """Count the first lines that only lead to a part, such as its class, section or parent key."""
    start = next((n for n, line in enumerate(lines) if not PREAMBLE.match(line)), 0)
    for number in range(start, min(len(lines) - 1, start + _TEXT_DEPTH)):
        if depths[number] >= min(depths[number + 1 :]):
            return number
    return min(max(len(lines) - 1, 0), start + _TEXT_DEPTH)


def _is_rewrite(path: str, old: list[str], new: list[str], changes: list[Replacement]) -> bool:
    """Check whether the block is a complete text of its own, which shares little with the file."""
    if not new:
        return False
    old_size, new_size = (len(words_in(" ".join(lines))) for lines in (old, new))
    if len(old) == 1:
        is_entry = key_of(old[0]) != old[0].strip() or _LIST_FILE.search(path)
        return not is_entry and 2 * new_size >= old_size
    survivors = len(old) - sum(len(change.lost) for change in changes)
    if survivors > 1 and 2 * (survivors - 1) >= len(new) - 1:
        return False
    if is_prose(path):
        return 3 * new_size >= old_size and _is_same_document(path, old, new)
    is_as_long = len(new) >= len(old) or (len(new) > 4 and 2 * len(new) > len(old))
    return is_as_long and all(_FILE_START.match(lines[0]) for lines in (old, new))


def _is_same_document(path: str, old: list[str], new: list[str]) -> bool:
    """Check for a title and the file's sections. A title above other sections only adds those."""
    old_headings, new_headings = ([x for x in side if _HEADING.match(x)] for side in (old, new))
    if not (_depth(path, old[0]) == _depth(path, new[0]) == 1 and len(new) > 1):
        return False
    if old[0] != new[0]:
        return len(new_headings) >= len(old_headings)
    return set(old_headings) <= set(new_headings) and _depth(path, old[1]) == _depth(path, new[1])
