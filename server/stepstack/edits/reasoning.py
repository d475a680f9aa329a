"""The tags that models put around their reasoning."""

import re

_NAMES = r"think|thinking|thought|reasoning|reflection|scratchpad|seed:think"
OPENING = re.compile(
    rf"(?<!`)(?:<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis)",
    re.IGNORECASE,
)
CLOSING = re.compile(
    rf"(?<!`)(?:</(?:{_NAMES})>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|channel\|>final<\|message\|>)(?!`(?!``))",
    re.IGNORECASE,
)


def closes(opening: str, closing: str) -> bool:
    """Reasoning may quote other tags, so an angle-bracket tag ends only with its own name."""
    return opening[1] == "|" or closing.replace("/", "").lower() == opening.lower()
