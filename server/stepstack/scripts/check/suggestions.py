"""Suggests real names in place of one that does not exist."""

import difflib
from collections.abc import Iterable

_LISTED = 12


def nearest(name: str, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_shape = {_shape(each): each for each in names}
    close = difflib.get_close_matches(_shape(name), by_shape, 1, cutoff)
    return by_shape[close[0]] if close else None


def did_you_mean(name: str, names: Iterable[str], plural: str = "") -> str:
    """Return a sentence that suggests the closest name, with a space before it, or "".

    With `plural`, the sentence lists the names if none is close.
    """
    names = list(names)
    if close := nearest(name, names):
        return f" Did you mean {close}?"
    return f" Its {plural} are {listed(names)}." if plural and names else ""


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def _shape(name: str) -> str:
    return name.lstrip("-").lower().replace("_", "-")
