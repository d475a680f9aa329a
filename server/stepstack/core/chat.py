"""What goes to a model and what comes back."""

import re
from dataclasses import dataclass
from typing import Literal

WITHHELD = "[secret withheld]"
"""Stands in for a secret in outgoing text. A reply may never write it into a file."""

_TOKEN = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|[0-9]{1,2}|\n[ \t]*|[ \t]{2,}|[!-~]{1,2}|[^ ]")
_EDIT_MARK = re.compile(r"```\w*|^<<<<<<<|^\*\*\* Begin|^@@", re.MULTILINE)


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.estimated or other.estimated,
        )

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True)
class Completion:
    text: str
    usage: Usage
    truncated: bool = False
    """The reply stopped at the token limit, so it must not be applied as it is."""


def continued(opening: str, text: str) -> str:
    """The whole reply. A server goes on from the opening, or repeats it, or ignores it."""
    first_mark = _EDIT_MARK.search(text)
    afresh = "```" in opening and first_mark is not None and first_mark[0] != "```"
    repeated = text.startswith(opening.strip()) or (text.strip() and opening.startswith(text))
    return text if afresh or repeated else opening + text


def estimate_tokens(text: str) -> int:
    """Errs on the high side for code and prose, with no tokenizer to load."""
    wide = (len(text.encode("utf-8", "replace")) - len(text)) // 3
    return max(len(_TOKEN.findall(text)) + wide, (len(text) + 3) // 4)


def clip(text: str, tokens: int) -> str:
    """At most `tokens` of the text: its start and its end, with the gap marked."""
    if len(text) <= tokens * 4 and estimate_tokens(text) <= tokens:
        return text
    keep = min(len(text), tokens * 4)
    while keep > 0:
        clipped = f"{text[: keep - keep // 4]}\n[...]\n{text[len(text) - keep // 4 :]}"
        if estimate_tokens(clipped) <= tokens:
            return clipped
        keep = keep * 4 // 5
    return ""
