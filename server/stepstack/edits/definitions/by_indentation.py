"""Finds and merges the functions of languages for which there is no parser, by their layout.

A function is a header line, the deeper lines below it, and a `}` or `end` at the header's depth.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.edits.definitions.indentation import indent_of, reindent, unit_of, units_between
from stepstack.edits.definitions.items import Splice, start_of_comments
from stepstack.edits.lost_lines import has_content
from stepstack.edits.parse.labels import is_data, is_prose
from stepstack.syntax.grammars import suffix_of

_LONGEST_HEADER = 300
_BY_KEYWORD = re.compile(
    r"(?:[\w@]++ ){0,5}?(?:def|defp|defmacro|function|func|fun|fn|sub|proc|procedure)\b[ *&]++"
    r"(?:<[^<>]*+> )?([\w.:$-]++[?!=]?)"
    r"|([\w.]++) *+(?:<-|=) *+function\b"
    r"|(?:export )?(?:const|let) (\w++) = (?:async )?\([^()]*+\) => \{$",
    re.IGNORECASE,
)
_BY_PARAMETERS = re.compile(
    r"(?!(?:if|else|elif|for|foreach|while|switch|catch|using|lock|when|return|new|await|try)\b)"
    r"(?:[\w<>\[\],.?]++ ){0,6}?([\w-]++)(?:<[\w, ]++>)? ?\([^\"';]*\)[\w :<>?,]*+(\{|=> .*;)?"
)
_END = re.compile(r"(?:\}|end\w*+(?: \w++)?)[;,)]*+", re.IGNORECASE)
_CLAUSE = re.compile(r"[{)]|(?:rescue|ensure|else|begin)\b")
_ONE_LINE = re.compile(r"(?:\}|\bend|;)$|\) *+=")
_MULTILINE_STRING = re.compile(r'<<[~-]?["\']?[A-Z]|"""|@"|`|\[\[')
_ABOVE = ("#", "//", "/*", "*", "--", "@", "[")
PREAMBLE = re.compile(
    r"#!|<\?php|(?:from \S+ )?(?:import|require\w*|using|use|#?include|package|namespace)\b[^{]*$"
)
"""A line that stands at the top of a source file, and may come with any part of it."""
_OBJECT = re.compile(r"(?:[:=(]|default) *\{$")
_WITHOUT_OVERLOADS = ("rb", "php", "lua", "sh", "bash", "zsh", "vue", "svelte", "pl", "r", "ps1")
_STYLE_SHEETS = ("css", "scss", "less", "sass")


@dataclass(frozen=True)
class Function:
    name: str
    start: int
    stop: int
    parents: tuple[str, ...]
    """The lines that open what holds it, outermost first."""
    is_closed: bool
    """Its last line is certain."""

    @property
    def parent(self) -> str:
        return "".join(self.parents[-1:])


def functions_in(path: str, lines: Sequence[str]) -> list[Function]:
    """Return the outermost functions and methods, in order."""
    if is_prose(path) or is_data(path) or suffix_of(path) in _STYLE_SHEETS:
        return []
    found: list[Function] = []
    parents: list[str] = []
    for number, line in enumerate(lines):
        if (found and number < found[-1].stop) or not re.match(r"\s*[\w@]", line):
            continue
        while parents and len(indent_of(parents[-1])) >= len(indent_of(line)):
            parents.pop()
        if name := _name_at(lines, number):
            stop, is_closed = _end_of(lines, number)
            found.append(Function(name, number, stop, tuple(map(str.strip, parents)), is_closed))
        else:
            parents.append(line)
    return found


def function_splices(path: str, file: Sequence[str], block: Sequence[str]) -> list[Splice]:
    """Return the edits that merge a block of functions, or none if any part has no sure place."""
    old, new = functions_in(path, file), functions_in(path, block)
    if not old or not all(function.is_closed for function in (*old, *new)):
        return []
    by_name: dict[str, list[Function]] = defaultdict(list)
    for function in old:
        by_name[function.name].append(function)
    last_in = {function.parent: function for function in old}
    splices: list[Splice] = []
    others, done, previous = list[str](), 0, None
    for function in new:
        above = start_of_comments(block, function.start, done, _ABOVE)
        others += block[done:above]
        done = function.stop
        if by_name[function.name]:
            target = _replaced(path, function, block, by_name[function.name], file)
            previous = target
        else:
            target = _neighbour(function, last_in, previous)
        splice = target and _splice(function, above, block, target, file)
        if not splice:
            return []
        splices.append(splice)
    others += block[done:]
    # Were any other line allowed, the block could be a version that means to delete some.
    wrappers = {line.strip() for line in file if _is_wrapper(line.strip())}
    wrappers.update(parent for function in old for parent in function.parents)
    only_quotes = {*wrappers, ""}.issuperset(map(str.strip, others))
    replaced = [splice.start for splice in splices if splice.start < splice.stop]
    return splices if only_quotes and len(replaced) == len(set(replaced)) else []


def _is_wrapper(line: str) -> bool:
    return bool(PREAMBLE.match(line)) or line.startswith("<script") or not has_content(line)


def _name_at(lines: Sequence[str], number: int) -> str:
    line = lines[number].strip()
    if len(line) > _LONGEST_HEADER or re.search(r"\b(?:class|record|struct|object) ", line):
        return ""
    if found := _BY_KEYWORD.match(line):
        return next(filter(None, found.groups()))
    found = _BY_PARAMETERS.fullmatch(line)
    opens_below = "".join(lines[number + 1 : number + 2]).strip() == "{"
    return found[1] if found and (found[2] or opens_below) else ""


def _end_of(lines: Sequence[str], start: int) -> tuple[int, bool]:
    """Return the line after a function, and whether that is certain."""
    depth, stop = len(indent_of(lines[start])), start + 1
    for number in range(start + 1, len(lines)):
        line = lines[number].strip()
        if not line:
            continue
        if len(indent_of(lines[number])) <= depth:
            if stop == start + 1 and _ONE_LINE.search(lines[start].rstrip()):
                break
            if len(indent_of(lines[number])) == depth and _END.fullmatch(line):
                return number + 1, True
            if not _CLAUSE.match(line):
                break
        stop = number + 1
    return stop, stop == start + 1 and bool(_ONE_LINE.search(lines[start].rstrip()))


def _replaced(
    path: str, new: Function, block: Sequence[str], named: list[Function], file: Sequence[str]
) -> Function | None:
    """Return the one function of that name that `new` is a version of."""
    found = [old for old in named if new.parent in ("", old.parent)]
    if suffix_of(path) not in _WITHOUT_OVERLOADS:
        found = [old for old in found if file[old.start].split() == block[new.start].split()]
    return found[0] if len(found) == 1 else None


def _neighbour(
    new: Function, last_in: dict[str, Function], previous: Function | None
) -> Function | None:
    """Return the function that a new one goes below, if only one class could be meant."""
    parent = new.parent or (next(iter(last_in)) if len(last_in) == 1 else None)
    if parent is None or parent not in last_in or _OBJECT.search(parent):
        return None
    return previous if previous and previous.parent == parent else last_in[parent]


def _splice(
    new: Function, above: int, block: Sequence[str], target: Function, file: Sequence[str]
) -> Splice | None:
    lines = list(block[above : new.stop])
    base, indent = indent_of(block[new.start]), indent_of(file[target.start])
    if base != indent:
        if any(map(_MULTILINE_STRING.search, lines)):
            return None
        units = units_between(lines, unit_of(file))
        lines = [reindent(line, base, indent, units) for line in lines]
    if new.name != target.name:
        return Splice(target.stop, target.stop, ["", *lines])
    if file[target.stop - 1].rstrip().endswith(","):
        lines[-1] = lines[-1].rstrip().removesuffix(",") + ","
    # The file's comments and attributes stay, unless the block has them all.
    start = start_of_comments(file, target.start, 0, _ABOVE)
    sent = set(map(str.strip, lines[: new.start - above]))
    if sent.issuperset(map(str.strip, file[start : target.start])):
        return Splice(start, target.stop, lines)
    return None if sent else Splice(target.start, target.stop, lines)
