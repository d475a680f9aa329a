"""What the form of a request says about it."""

import re

_ITEM = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s", re.MULTILINE)


def lists_requirements(text: str) -> bool:
    """Whether the text holds a list of three items or more."""
    return len(_ITEM.findall(text)) >= 3


def split_requirements(text: str) -> tuple[str, list[str]]:
    """Return the text around a list, and the list's items, each with what is indented under it."""
    around: list[str] = []
    items: list[str] = []
    depth = None
    for line in filter(str.strip, text.expandtabs(4).splitlines()):
        indent, marker = len(line) - len(line.lstrip()), _ITEM.match(line)
        if depth is not None and indent > depth:
            items[-1] += f" {line.strip()}"
        elif marker:
            items.append(line[marker.end() :].strip())
            depth = indent
        else:
            around.append(line.strip())
            depth = None
    return "\n".join(around), list(dict.fromkeys(filter(None, items)))
