"""Converts a reply's indentation to a file's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

_SAMPLE = 2000


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def unit_of(lines: Iterable[str]) -> str:
    """Return one level of indentation, or "" if the lines do not show it."""
    steps: Counter[str] = Counter()
    for above, line in pairwise(islice(filter(str.strip, lines), _SAMPLE)):
        outer, inner = indent_of(above), indent_of(line)
        if len(inner) > len(outer) and inner.startswith(outer):
            step = inner[len(outer) :]
            if step == "\t" or above.rstrip().endswith((":", "{")):
                steps[step] += 1
    return max(steps, key=steps.__getitem__, default="")


def reindent(line: str, base: str, target: str, units: tuple[str, str]) -> str:
    """Re-indent a line from `base` to `target`. `units` are the reply's and the file's."""
    if not line.strip():
        return line
    theirs, ours = units
    size = len(theirs.expandtabs(4))
    depth = len(indent_of(line).expandtabs(4)) - len(base.expandtabs(4))
    levels, alignment = divmod(abs(depth), size)
    if alignment and "\t" not in ours:
        levels, alignment = 0, abs(depth)
    step = ours * levels + " " * alignment
    indent = target + step if depth >= 0 else target[: max(len(target) - len(step), 0)]
    return indent + line.lstrip(" \t")


def units_between(reply: Sequence[str], file_unit: str) -> tuple[str, str]:
    has_tabs = any(line.startswith("\t") for line in reply)
    theirs = unit_of(reply) or ("\t" if has_tabs else "")
    ours = file_unit or theirs or "    "
    return theirs or ("    " if ours == "\t" else ours), ours
