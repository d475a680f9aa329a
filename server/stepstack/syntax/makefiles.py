"""Finds the recipe lines of a makefile that start with spaces, where make requires a tab."""

import re
from collections.abc import Sequence

_MAKEFILE = re.compile(r"(?:^|/)(?:GNU)?makefile$|\.mk$", re.IGNORECASE)
_RULE = re.compile(r"[^\s:=#][^:=#]*+::?+(?!=)[^=]*+")
_CONDITIONAL = re.compile(r" *+(?:#|(?:ifn?eq|ifn?def|else|endif)\b|$)")
_OTHER_STATEMENT = re.compile(
    r" *+(?:[^\s:=]++ *+[:?+!]*+=|\$\((?:error|warning|info|eval|call|foreach)\b"
    r"|(?:[-s]?include|export|unexport|override|define|vpath)\b|[^\s:=\"']++ *+:(?!\S))"
)


def is_makefile(path: str) -> bool:
    return bool(_MAKEFILE.search(path))


def recipes_without_tabs(lines: Sequence[str]) -> list[int]:
    """Return the numbers of those lines, counted from 0."""
    if any(".RECIPEPREFIX" in line for line in lines):
        return []
    found = []
    in_rule = in_definition = False
    for number, line in enumerate(lines):
        is_continued = number > 0 and lines[number - 1].endswith("\\")
        if in_definition or line.lstrip().startswith("define "):
            in_rule, in_definition = False, line.strip() != "endef"
        elif is_continued or line.startswith("\t") or _CONDITIONAL.match(line):
            continue
        elif in_rule and line.startswith(" ") and not _OTHER_STATEMENT.match(line):
            found.append(number)
        else:
            in_rule = bool(_RULE.fullmatch(line.lstrip()))
    return found
