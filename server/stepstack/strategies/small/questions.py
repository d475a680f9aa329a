"""Tells a plain question from a request, which a small model cannot be left to decide."""

import re

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_SENTENCE_END = re.compile(r"[.!?;](?:\s+|$)|\n")
_ASKS = re.compile(
    r"((and|but|so|then|ok|okay|please),? )*((can|could|would) you (please )?)?"
    r"(what|why|where|which|when|who|how|is|are|was|were|does|did|do (i|we|you|they)"
    r"|explain|describe|summari[sz]e|tell me)\b",
    re.IGNORECASE,
)
_WANTS_A_CHANGE = re.compile(
    r"\b((how|what) about|why (not|don['’]t (you|we))|is it possible to)\b"
    r"|(,|\band|\bthen|\bplease) (add|change|correct|delete|fix|make|raise|remove|rename|return"
    r"|update|use|write)\b|\bin (a|the) (comment|docstring|docs|readme)\b",
    re.IGNORECASE,
)


def is_question(message: str) -> bool:
    """Whether an English message only asks. One that may want a change is no question."""
    prose = _CODE.sub("code", message)
    sentences = [each.strip() for each in _SENTENCE_END.split(prose) if each.strip()]
    asking = [each for each in sentences if each != "code"]
    if not asking or _WANTS_A_CHANGE.search(prose):
        return False
    # "When the list is empty the mean should be 0" opens like a question too.
    marked = "?" in prose or not re.search(r"(?i)^\W*(when|where)\b|\b(should|must)\b", prose)
    return marked and all(map(_ASKS.match, asking))
