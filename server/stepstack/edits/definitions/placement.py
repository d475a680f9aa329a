"""Decides where a new definition goes, and which blank lines go around it."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise, takewhile

from stepstack.edits.definitions.items import CodeItem, ParsedCode


def neighbour_above(
    new: CodeItem,
    snippet: ParsedCode,
    siblings: Sequence[CodeItem],
    after: CodeItem | None,
    before: CodeItem | None,
) -> int:
    """Return the index of the sibling that `new` goes below, or -1 for the top.

    `after` and `before` are the file's items between which the reply put it.
    """
    if new.kind == "docstring":
        return -1
    if new.kind == "main":
        return len(siblings) - 1
    is_preamble = new.kind in ("variable", "loose")
    if after and after.kind == "section":
        start = _index(after, siblings)
        section = takewhile(lambda item: item.kind != "section", siblings[start + 1 :])
        return start + len(list(section))
    if after:
        place = _index(after, siblings)
    elif is_preamble:
        kinds = (
            ("docstring", "import") if new.kind == "loose" else ("docstring", "import", "variable")
        )
        head = list(takewhile(lambda item: not item.defines and item.kind != "main", siblings))
        place = max(
            (n for n, item in enumerate(head) if item.kind in kinds or _is_header(item)), default=-1
        )
    elif before:
        place = _index(before, siblings) - 1
    else:
        defining = (n for n, item in enumerate(siblings) if item.defines)
        place = max(defining, default=len(siblings) - 1)
    if is_preamble:
        # It runs when the file is loaded, so what it uses must come first.
        words = snippet.words(new)
        used = (n for n, item in enumerate(siblings) if item.name in words and _binds(item))
        place = max(place, max(used, default=-1))
    return place


def gap(above: CodeItem, below: CodeItem, siblings: Sequence[CodeItem], usual: int) -> list[str]:
    """Return the blank lines between two items: as many as the file uses, or else `usual`."""
    if not above.defines and not below.defines and below.kind != "main":
        return [] if above.kind == below.kind or above.kind == "section" else [""]
    habits = (b.comment_start - a.stop for a, b in pairwise(siblings) if a.defines and b.defines)
    return [""] * next((lines for lines in habits if 0 < lines < 3), usual)


def _index(item: CodeItem, siblings: Sequence[CodeItem]) -> int:
    """Return the index of the item, or of the `if` that holds it."""
    return bisect_right(siblings, item.start, key=lambda sibling: sibling.start) - 1


def _is_header(item: CodeItem) -> bool:
    return item.kind == "section" or item.signature.startswith(("package ", '"use ', "'use "))


def _binds(item: CodeItem) -> bool:
    return item.defines or item.kind == "variable"
