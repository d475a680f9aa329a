"""What helps to write one Python function: its callers, its class's state, and its relatives."""

import math
import re
from collections import Counter

from stepstack.context.render.excerpt import Excerpt
from stepstack.context.source import FUNCTIONS, Source
from stepstack.core.tokens import estimate_tokens
from stepstack.syntax.outline import Definition, docstring_end, walk

_LONGEST_WHOLE = 18
_AROUND_A_CALL = 2
_SHARE_OF_THE_BEST = 0.45
_LONGEST_DOCSTRING = 2


def surroundings(source: Source, function: Definition, budget: int) -> str:
    """The function itself is always shown, whatever the budget."""
    excerpt = Excerpt(source, _with_owners(source, function, _lines(function.first, function.last)))
    if source.fits(budget):
        excerpt.shown = _lines(1, len(source.lines))
        return excerpt.render()
    imports = [each for each in source.imports if "typing" not in source.lines[each[0] - 1]]
    parts = [_shown_of(source, each, function) for each in _relatives(source, function)]
    for lines in [*parts[:2], *(_lines(*each) for each in imports[:8]), *parts[2:6]]:
        larger = Excerpt(source, excerpt.shown | lines)
        if estimate_tokens(larger.render()) <= budget:
            excerpt = larger
    return excerpt.render()


def _relatives(source: Source, function: Definition) -> list[Definition]:
    """The likeliest to help first."""
    others = [
        each
        for each in walk(source.definitions)
        if each.kind in FUNCTIONS and (each.last < function.first or each.first > function.last)
    ]
    words = {each: _words(source, each) for each in [function, *others]}
    spread = Counter(word for found in words.values() for word in found)
    owner = function.qualified.rpartition(".")[0]

    def weight(found: set[str]) -> float:
        return sum(math.log(1 + len(words) / spread[word]) for word in found)

    def score(other: Definition) -> float:
        same_owner = other.qualified.rpartition(".")[0] == owner
        gap = min(abs(other.first - function.last), abs(function.first - other.last))
        return (
            3
            * weight(words[other] & words[function])
            / (1 + weight(words[other] | words[function]))
            + 1.5 * bool(_calls(source, other, function))
            + 2.0 * (same_owner and other.name == "__init__")
            + 0.5 * same_owner
            + 1 / (1 + gap / 10)
        )

    scores = {other: score(other) for other in others}
    bar = _SHARE_OF_THE_BEST * max(scores.values(), default=0)
    return sorted((each for each in others if scores[each] >= bar), key=lambda each: -scores[each])


def _shown_of(source: Source, other: Definition, function: Definition) -> set[int]:
    prose = docstring_end(other, source.lines)
    body = _lines(
        1 + (other.header if prose - other.header <= _LONGEST_DOCSTRING else prose), other.last
    )
    if len(body) > _LONGEST_WHOLE:
        calls = _calls(source, other, function)[:2]
        body &= {n for call in calls for n in _lines(call - _AROUND_A_CALL, call + _AROUND_A_CALL)}
    return _with_owners(source, other, _lines(other.first, other.header) | body) if body else set()


def _calls(source: Source, other: Definition, function: Definition) -> list[int]:
    owner = function.qualified.split(".")[-2:][0]
    call = re.compile(rf"\b{owner if function.name == '__init__' else function.name}\(")
    return [n for n in range(other.header + 1, other.last + 1) if call.search(source.lines[n - 1])]


def _with_owners(source: Source, function: Definition, lines: set[int]) -> set[int]:
    return lines.union(
        *(_lines(each.first, each.header) for each in source.around(function.header))
    )


def _words(source: Source, function: Definition) -> set[str]:
    described = source.between(function.first, docstring_end(function, source.lines))
    return set(re.findall(r"[a-z]{3,}", described.lower()))


def _lines(first: int, last: int) -> set[int]:
    return set(range(first, last + 1))
