"""Makes the title that a person reads for each call of a plan."""

import re
from collections.abc import Iterable, Mapping, Sequence

from stepstack.plan.primitives import words_of

_LONGEST_SHOWN = 60
_PATH = re.compile(r"(?:[\w.-]+/)+[\w.-]+|[\w-]+\.[A-Za-z]{1,4}")


def is_brief(value: object) -> bool:
    """Tell whether a step's title can hold the whole value."""
    scalar = isinstance(value, str | int | float)
    return scalar and 0 < len(str(value)) <= _LONGEST_SHOWN and "\n" not in str(value)


def placeholder_title(
    name: str, arguments: Sequence[object], keywords: Mapping[str, object]
) -> str:
    """Return a placeholder's title. Brief arguments tell the steps of a loop apart."""
    words = " ".join(words_of(name))
    shown = [str(value) for value in arguments if is_brief(value)]
    shown += [f"{keyword}: {value}" for keyword, value in keywords.items() if is_brief(value)]
    return words[0].upper() + words[1:] + (f" ({', '.join(shown)})" if shown else "")


def primitive_title(name: str, arguments: Mapping[str, object]) -> str:
    if name == "check":
        return "Run the checks"
    joint = {"rename": " to ", "move": " to "}.get(name, ", ")
    given = (value for key, value in arguments.items() if value is not None and key != "keep")
    shown = joint.join(map(_one_line, given))
    colon = ":" if shown and name in ("defer", "ask", "answer") else ""
    verb = {"files": "List", "references": "Find references to", "search": "Search for"}
    return f"{verb.get(name, name.capitalize())}{colon} {shown}".strip()


def paths_among(values: Iterable[object]) -> tuple[str, ...]:
    members = (each for value in values for each in (value if isinstance(value, list) else [value]))
    paths = (each for each in members if isinstance(each, str) and len(each) < 300)
    return tuple(dict.fromkeys(path for path in paths if _PATH.fullmatch(path)))


def _one_line(value: object) -> str:
    text = " ".join(str(value)[:400].split())
    return text if len(text) <= 120 else text[:119] + "…"
