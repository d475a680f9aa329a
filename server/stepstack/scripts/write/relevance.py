"""Ranks a few hundred short texts against a request, with no index."""

import math
from collections import Counter
from collections.abc import Sequence

from stepstack.context.index.terms import count_terms

_SATURATION = 1.2
_LENGTH_WEIGHT = 0.6


def scores(request: str, texts: Sequence[str]) -> list[float]:
    """BM25. Zero means that the text has no word of the request."""
    wanted = count_terms(request).keys()
    counts = [count_terms(text) for text in texts]
    holders = Counter(term for count in counts for term in wanted & count.keys())
    usual = max(1, sum(count.total() for count in counts) / max(1, len(counts)))
    results = []
    for count in counts:
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * count.total() / usual)
        results.append(
            sum(
                math.log(1 + len(counts) / holders[term]) * count[term] / (count[term] + damping)
                for term in wanted & count.keys()
            )
        )
    return results


def shared_words(request: str, text: str) -> int:
    return len(count_terms(request).keys() & count_terms(text).keys())


def best_first(values: Sequence[float]) -> list[int]:
    """Positions. Equal values keep their order."""
    return sorted(range(len(values)), key=lambda position: -values[position])
