"""Tells a change to an existing book from a request that needs an outline and chapters."""

import re
from collections.abc import Iterable

from stepstack.context.index.kinds import Kind, kind_of

_NOT_THE_BOOK = re.compile(r"(?i)(?:^|/)(?:\.|readme|agents|licen[cs]e|requirements)")
_PREPARATION = re.compile(r"(?i)outline|notes?\b|premise|ideas?\b|synopsis|brief|characters|style")
_CORRECTS = re.compile(r"(?i)\b(?:change|replace|fix|correct|rename|remove|delete|typo|spell)")
_WRITES_CHAPTERS = re.compile(
    r"(?i)\b(?:write|rewrite|add|continue|finish|draft|translate)(?: (?!in\b|to\b|of\b)[\w-]+){0,4}"
    r" (?:chapters|book|novel|sequel)\b|\b(?:write|finish) the rest\b"
)


def revises_book(request: str, paths: Iterable[str]) -> bool:
    """Tell whether a request changes text that is already written."""
    prose = [p for p in paths if kind_of(p) is Kind.PROSE and not _NOT_THE_BOOK.search(p)]
    if not prose or _WRITES_CHAPTERS.search(request):
        return False
    has_begun = not all(_PREPARATION.search(path) for path in prose)
    return has_begun or _CORRECTS.search(request) is not None
