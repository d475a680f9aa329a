"""Ranks files against a query: BM25 over words, raised by names, paths and imports."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from heapq import nsmallest
from itertools import pairwise
from math import log

from stepstack.context.index.bm25 import Bm25
from stepstack.context.index.corpus import Corpus
from stepstack.context.index.file_terms import import_terms_for
from stepstack.context.index.kinds import Kind, kind_of, module_parts
from stepstack.context.index.mentions import Name, PathMention, names_in, places_in
from stepstack.context.index.query import Query
from stepstack.context.index.terms import (
    DEFINES,
    IN_PATH,
    NAMED,
    Term,
    count_terms,
    in_field,
    name_term,
    utf8,
)
from stepstack.core.diff import shared_prefix

_RANKED = 50
_LONGEST_QUERY = 20_000
_MOST_TERMS = 300
_MOST_SAME_NAME = 3
_ANCHORS = 5
_FEW_FILES = 100
"""A term that is in no more files than this is cheap to score, however little it says."""

_FILES = Bm25(saturation=1.5, length_penalty=0.75)
_TOPICALITY = 0.3
_FIRST_LINE = 3.0
_PASTED = 0.4
_BACKGROUND = 0.3

# Each kind of evidence is scaled so that its best file has 1. These weigh them against the words.
_PATH_WORDS = 0.3
_DEFINITIONS = 0.2
_PLACES = 0.4
_MODULES = 0.25
_NEIGHBOURS = 0.2
_RECENT = 0.3

_PRIORS = {Kind.SOURCE: 1.0, Kind.TEST: 0.45, Kind.SECONDARY: 0.5, Kind.PROSE: 0.45, Kind.DATA: 0.6}
_PASTED_LINE = re.compile(r'(?m)^(?:[ \t].*|File ".*)$')
_ASKS_FOR = {
    Kind.TEST: re.compile(r"(?i)\b(?:add|write|update|more|new)\b(?: \w+){0,3} tests?\b"),
    Kind.PROSE: re.compile(r"(?i)\b(?:docs|document(?:ation)?|readme|changelog|chapter|manual)\b"),
}


@dataclass(frozen=True)
class Ranking:
    scores: dict[str, float]
    """Best first."""
    places: list[PathMention]
    """Those that the step's words name beyond doubt, with the project's own paths."""
    weights: dict[Term, float]
    """How much each word of the query says."""


def rank(corpus: Corpus, query: Query) -> Ranking:
    text, background = _shortened(query.text), _shortened(query.background)
    title = text.strip().partition("\n")[0]
    own_words = _PASTED_LINE.sub("", text)
    texts = [(text, _PASTED), (own_words, 1 - _PASTED), (title, _FIRST_LINE - 1)]
    if background != text:
        texts.append((background, _BACKGROUND))
    wanted = _wanted_terms(texts)
    weights = _weighted(corpus, wanted)
    names = [(names_in(words), share) for words, share in texts]
    located = _located(corpus, text)

    scores = _scaled(_by_words(corpus, weights))
    evidence = (
        (_PATH_WORDS, _scaled(_by_path_words(corpus, wanted))),
        (_DEFINITIONS, _scaled(_by_definitions(corpus, names))),
        (_PLACES, _by_places(located)),
        (_PLACES * _BACKGROUND, _by_places(_located(corpus, background))),
        (_MODULES, _by_modules(corpus, names_in(text))),
        (_MODULES, _by_modules(corpus, names_in(title))),
        (_RECENT, {path: 1 / age for age, path in enumerate(reversed(query.recent[-5:]), 1)}),
    )
    for weight, found in evidence:
        for path, value in found.items():
            scores[path] = scores.get(path, 0) + weight * value

    priors = _PRIORS | {kind: 0.9 for kind, asks in _ASKS_FOR.items() if asks.search(title)}
    best = _best({p: s * priors[kind_of(p)] for p, s in scores.items() if p in corpus.paths})
    tests = _best({path: score for path, score in scores.items() if kind_of(path) is Kind.TEST})
    anchors = [*query.files, *(span.path for span in query.spans)][:_ANCHORS]
    anchors += list(tests)[:_ANCHORS]
    places = [places[0] for places in located if len(places) == 1]
    return Ranking(_best(_with_imports(corpus, best, anchors)), places, weights)


def files_called(corpus: Corpus, name: str) -> list[str]:
    """Return the files and packages whose name, without its suffix, is a spelling of `name`."""
    return sorted(corpus.counts(name_term(NAMED, utf8(name))))


def _shortened(text: str) -> str:
    """Cut the middle out of a long text, since a pasted log says most at its two ends."""
    half = _LONGEST_QUERY // 2
    return text if len(text) <= _LONGEST_QUERY else f"{text[:half]}\n{text[-half:]}"


def _wanted_terms(texts: list[tuple[str, float]]) -> dict[Term, float]:
    wanted: defaultdict[Term, float] = defaultdict(float)
    for text, share in texts:
        for term, count in count_terms(text).items():
            wanted[term] += share * (1 + log(count))
    return wanted


def _weighted(corpus: Corpus, wanted: Mapping[Term, float]) -> dict[Term, float]:
    files = len(corpus.paths)
    weights = {}
    for term, share in wanted.items():
        frequency = corpus.frequency(term)
        if 0 < frequency <= max(_FEW_FILES, files // 3):
            weights[term] = share * log(1 + (files - frequency + 0.5) / (frequency + 0.5))
    return dict(Counter(weights).most_common(_MOST_TERMS))


def _by_words(corpus: Corpus, weights: Mapping[Term, float]) -> dict[str, float]:
    postings = ((weight, corpus.counts(term)) for term, weight in weights.items())
    # A word that files repeat is a topic. One that they use once each is only English.
    terms = (
        (weight * (sum(counts.values()) / len(counts)) ** _TOPICALITY, counts)
        for weight, counts in postings
    )
    return _FILES.scores(terms, corpus.length, corpus.mean_length)


def _by_path_words(corpus: Corpus, wanted: Mapping[Term, float]) -> dict[str, float]:
    scores: defaultdict[str, float] = defaultdict(float)
    in_paths = {in_field(IN_PATH, term): share for term, share in wanted.items()}
    for term, weight in _weighted(corpus, in_paths).items():
        for path, count in corpus.counts(term).items():
            scores[path] += weight * count
    return scores


def _by_definitions(corpus: Corpus, names: list[tuple[list[Name], float]]) -> dict[str, float]:
    wanted: defaultdict[Term, float] = defaultdict(float)
    for found, share in names:
        spellings = {a.parts[-1] + b.parts[0]: 0.5 for a, b in pairwise(found)}
        for name in sorted(found, key=lambda name: name.sure):
            spellings |= dict.fromkeys(name.parts, 1.0 if name.sure else 0.3)
        for spelling, certainty in spellings.items():
            wanted[name_term(DEFINES, utf8(spelling))] += share * certainty
    scores: defaultdict[str, float] = defaultdict(float)
    for term, weight in _weighted(corpus, wanted).items():
        definers = corpus.counts(term)
        others = max(1, sum(kind_of(path) is Kind.SOURCE for path in definers))
        for path in definers:
            scores[path] += weight / others**0.5
    return scores


def _located(corpus: Corpus, text: str) -> list[list[PathMention]]:
    """Return, for each path in the text, the project's files that it may mean."""
    located = []
    for place in places_in(text)[:_MOST_TERMS]:
        paths = _meant_by(corpus, place.path)
        if 0 < len(paths) <= _MOST_SAME_NAME:
            located.append([PathMention(path, place.line, place.function) for path in paths])
    return located


def _meant_by(corpus: Corpus, written: str) -> list[str]:
    if written in corpus.paths:
        return [written]
    candidates = files_called(corpus, module_parts(written)[-1])
    # A traceback has the folders above the project, or above where it is installed.
    ending = written.split("/")[::-1]
    shared = {path: shared_prefix(path.split("/")[::-1], ending) for path in candidates}
    longest = max(shared.values(), default=0)
    return [
        path
        for path, parts in shared.items()
        if parts == longest and parts >= min(2, path.count("/") + 1, written.count("/") + 1)
    ]


def _by_places(located: list[list[PathMention]]) -> dict[str, float]:
    scores: dict[str, float] = {}
    for places in located:
        for place in places:
            scores.setdefault(place.path, max(0.3, 0.8 ** len(scores)) / len(places))
    return scores


def _by_modules(corpus: Corpus, names: Iterable[Name]) -> dict[str, float]:
    """Score the files that dotted names point at, as `shop.cart.total` does at `shop/cart.py`."""
    scores = {}
    for name in names:
        for end in range(min(len(name.parts), 12), 1, -1):
            module = list(name.parts[:end])
            paths = [
                p for p in files_called(corpus, module[-1]) if module_parts(p)[-end:] == module
            ]
            if paths:
                scores.update(dict.fromkeys(paths, 1 / len(paths)))
                break
    return scores


def _with_imports(corpus: Corpus, best: dict[str, float], anchors: list[str]) -> dict[str, float]:
    """Raise what named files and matching tests import, unless everything else imports it too."""
    most = log(2 + len(corpus.paths))
    raised = {}
    for path, score in best.items():
        terms = import_terms_for(path)
        popularity = log(1 + sum(map(corpus.frequency, terms))) / most
        near = any(corpus.has(anchor, term) for anchor in anchors for term in terms)
        raised[path] = score * (1 + _NEIGHBOURS * near * (1 - popularity))
    return raised


def _scaled(scores: Mapping[str, float]) -> dict[str, float]:
    top = max(scores.values(), default=1)
    return {path: score / top for path, score in scores.items()}


def _best(scores: Mapping[str, float]) -> dict[str, float]:
    return dict(nsmallest(_RANKED, scores.items(), key=lambda item: (-item[1], item[0])))
