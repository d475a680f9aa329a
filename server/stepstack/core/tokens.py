"""Counts and cuts text in tokens, without a tokenizer."""

import re

MOST_CHARACTERS_PER_TOKEN = 4
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|[0-9]{1,2}|\n[ \t]*|[ \t]{2,}|[!-~]{1,2}|[^ ]")


def estimate_tokens(text: str) -> int:
    """Estimate the text's tokens. It errs on the high side for both code and prose."""
    wide = (len(text.encode("utf-8", "replace")) - len(text)) // 3
    return max(len(_TOKEN.findall(text)) + wide, -(-len(text) // MOST_CHARACTERS_PER_TOKEN))


def clip(text: str, tokens: int) -> str:
    """Return at most `tokens` of the text: its start and its end, with the gap marked."""
    if len(text) <= tokens * 4 and estimate_tokens(text) <= tokens:
        return text
    keep = min(len(text), tokens * 4)
    while keep > 0:
        clipped = f"{text[: keep - keep // 4]}\n[...]\n{text[len(text) - keep // 4 :]}"
        if estimate_tokens(clipped) <= tokens:
            return clipped
        keep = keep * 4 // 5
    return ""
