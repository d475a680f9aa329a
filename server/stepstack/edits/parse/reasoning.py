"""Finds the tags that models put around their reasoning."""

import re
from collections.abc import Sequence

from stepstack.core.messages import REASONING_TAGS
from stepstack.syntax.statements import bare_lines

_NAMES = "|".join(REASONING_TAGS)
OPENING = re.compile(
    rf"(?<!`)(?:<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis)",
    re.IGNORECASE,
)
CLOSING = re.compile(
    rf"(?<!`)(?:</(?:{_NAMES})>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|channel\|>final[^\n]{0,40}?<\|message\|>)(?!`(?!``))",
    re.IGNORECASE,
)
MESSAGE_HEADER = re.compile(
    r"<\|end\|>|<\|start\|>assistant|<\|channel\|>[^\n]{0,80}?<\|message\|>"
)
"""What gpt-oss puts between its messages."""
_GOES_ON = re.compile(r" [a-z]+\b(?![./]\w)|[.,]")
_END_OF_TURN = re.compile(r"<\|(?:return|end|call|im_end|endoftext|eot_id)\|>|<end_of_turn>")


def without_chat_tokens(reply: str) -> str:
    """Remove the token that ends a reply, and channels whose tokens the server dropped."""
    reply = reply.removeprefix("\ufeff")
    if re.match(r"(?s)\s*analysis(?:[A-Z][a-z']* |.*assistantfinal)", reply):
        _, final, answer = reply.partition("assistantfinal")
        reply = answer if final else f"<think>{reply}"
    reply = reply.removeprefix("assistantfinal")
    head, bracket, tail = reply.rstrip().rpartition("<")
    return head + "\n" if _END_OF_TURN.fullmatch(bracket + tail) else reply


def closing_tags(line: str, stop: int) -> list[re.Match[str]]:
    """Return the line's closing tags, last first, without one that a sentence only speaks of."""
    return [
        tag
        for tag in reversed(list(CLOSING.finditer(line, 0, stop)))
        if not (line[tag.start() - 1 : tag.start()] == " " and _GOES_ON.match(line, tag.end()))
    ]


def end_of(opening: str, lines: Sequence[str], start: int) -> tuple[int, int] | None:
    """Return the line and column after the matching closing tag, if there is one."""
    for number in range(start, len(lines)):
        for closing in CLOSING.finditer(lines[number]):
            if opening[1] == "|" or closing[0].replace("/", "").lower() == opening:
                return number, closing.end()
    for number in range(start, len(lines) if opening[1] == "|" else 0):
        if "<|end|>" in lines[number]:
            return number, lines[number].index("<|end|>") + len("<|end|>")
    return None


def ends_among(lines: Sequence[str], start: int, stop: int) -> int | None:
    """Return the line of a closing tag inside a fence that reasoning left open."""
    for number in range(start, stop):
        if OPENING.search(lines[number]):
            return None
        if CLOSING.fullmatch(lines[number].rstrip()):
            with_any_string_closed = "\n".join([*lines[start:number], '"""', "'''"])
            in_string = number > start and bare_lines(with_any_string_closed)[-3].endswith("\\")
            return None if in_string else number
    return None
