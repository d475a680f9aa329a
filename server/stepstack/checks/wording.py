"""Text for findings: short, and the same from one run to the next."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from stepstack.core.phrases import listed

_NOISE = (
    (re.compile(r"\x1b\[[0-9;?]*[A-Za-z]"), ""),
    (re.compile(r"<(?:[\w<>]+\.)*(\w+) object at 0x[0-9a-fA-F]+>"), r"<\1>"),
    (re.compile(r" at 0x[0-9a-fA-F]+| id='\d+'"), ""),
    (re.compile(r"[^\s'\"(]*pytest-of-[^/\\]+[/\\]pytest-\d+[/\\][^/\\\s'\")]+"), "tmp_path"),
    (re.compile(r"[;,]? (?:finished )?in \d+\.\d+ ?m?s\b| \(\d+(?:\.\d+)? ?m?s\)"), ""),
    (re.compile(r"(?<=thread ')([^']*') \(\d+\)"), r"\1"),
)


def cleaned(text: str, roots: Iterable[PurePath | str]) -> str:
    """Without colours, addresses, timings or the folder that the copy is in."""
    for root in sorted(map(str, roots), key=len, reverse=True):
        for prefix in (f"file://{root}/", f"{root}/", f"{root}\\"):
            text = text.replace(prefix, "")
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    return text


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def first_lines(lines: Sequence[str], most: int, width: int = 200) -> list[str]:
    return [clipped(line.rstrip(), width) for line in lines if line.strip()][:most]


def some_of(names: Iterable[str]) -> str:
    return listed(sorted(names), 3)
