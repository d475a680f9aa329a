"""Scores documents against a query with BM25: files, the parts of one file, or short texts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import log
from typing import TypeVar

from stepstack.context.index.terms import count_terms

Document = TypeVar("Document", bound=Hashable)


@dataclass(frozen=True)
class Bm25:
    """The formula's two parameters, which are tuned for each kind of document."""

    saturation: float
    """k1: how slowly the repeats of a term stop counting."""
    length_penalty: float
    """b: how much a document's length counts against it, from 0 to 1."""

    def scores(
        self,
        terms: Iterable[tuple[float, Mapping[Document, int]]],
        length: Callable[[Document], int],
        mean_length: float,
    ) -> dict[Document, float]:
        """Return the score of each document that has any term.

        Each of `terms` is a term's weight, and how often each document has that term.
        """
        scores: defaultdict[Document, float] = defaultdict(float)
        damping: dict[Document, float] = {}
        base, slope = 1 - self.length_penalty, self.length_penalty / mean_length
        for weight, counts in terms:
            for document, count in counts.items():
                if document not in damping:
                    damping[document] = self.saturation * (base + slope * length(document))
                scores[document] += weight * count / (count + damping[document])
        return scores


_SHORT_TEXTS = Bm25(saturation=1.2, length_penalty=0.6)


def score_texts(query: str, texts: Sequence[str]) -> list[float]:
    """Score a few hundred texts with no index. Zero means that a text has no word of the query."""
    counts = [count_terms(text) for text in texts]
    lengths = [each.total() for each in counts]
    postings = (
        {at: each[term] for at, each in enumerate(counts) if term in each}
        for term in count_terms(query)
    )
    terms = ((log(1 + len(texts) / len(found)), found) for found in postings if found)
    scores = _SHORT_TEXTS.scores(
        terms, lengths.__getitem__, max(1, sum(lengths) / (len(texts) or 1))
    )
    return [scores.get(at, 0.0) for at in range(len(texts))]


def best_first(scores: Sequence[float]) -> list[int]:
    """Return the positions of the scores, highest first. Equal scores keep their order."""
    return sorted(range(len(scores)), key=lambda position: -scores[position])
