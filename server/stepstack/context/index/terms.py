"""Text to search terms, with every per-byte and per-word loop running in C.

A term is the CRC-32 of a stem, so postings need no vocabulary. A collision only adds a little
noise to one score. Changing what this module produces means raising `segment.FORMAT`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from zlib import crc32

Term = int

DEFINES = b"="
IMPORTS = b">"
IN_PATH = b"/"
NAMED = b"@"

_SLICE_BYTES = 32_768
_REMEMBERED_WORDS = 100_000
_LONGEST_WORD = 80

_KEEP_WORDS = bytes(b if b > 127 or b == 95 or chr(b).isalnum() else 32 for b in range(256))
_PARTS = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_WIDE_WORDS = re.compile(r"(?P<ascii>[0-9A-Za-z_]+)(?![\xc0-\u024f])|(?P<run>[\u3040-\ud7ff]+)|\w+")
_ENDING = re.compile(
    rb"(?<=...)(?:ations?|ators?|at(?:e[sd]?|ing)|(?<=[st])(?:ion|or)s?|ings?|ers?|ed|i?es|ied|ly"
    rb"|(?<![su])s|e|y)$"
)
_STOP_TEXT = (
    b"a about also am an and are as at be because been but by can cls could def did do does for "
    b"from had has have he here how i if in into is it its just like me my no none not of on or "
    b"our please return self she should so some than that the their them then there these they "
    b"this those to us was we were what when where which while who why will with would you your"
)
_STOP_WORDS = frozenset(_STOP_TEXT.split())


def stem(word: bytes) -> bytes:
    """Cut a word's ending, so that `validate`, `validator` and `validation` match."""
    cut = _ENDING.sub(b"", word, count=1)
    return cut[:-1] if len(cut) > 3 and cut[-1] == cut[-2] and cut.isalpha() else cut


def name_term(field: bytes, name: bytes) -> Term:
    """Return a name's term, which is the same for `get_total`, `getTotal` and `_get_total`."""
    return crc32(field + name.lower().replace(b"_", b""))


def in_field(field: bytes, term: Term) -> Term:
    return crc32(field, term)


class _WordTerms(dict[bytes, tuple[Term, ...]]):
    """Caches each word's terms: the stem of each part, then the whole name if it has several."""

    def __missing__(self, word: bytes) -> tuple[Term, ...]:
        if len(self) > _REMEMBERED_WORDS:
            self.clear()
        terms = self[word] = self._analyse(word) if word.isascii() else self._analyse_wide(word)
        return terms

    def _analyse(self, word: bytes) -> tuple[Term, ...]:
        if not 1 < len(word) <= _LONGEST_WORD:
            return ()
        parts = [word] if word.isalpha() and word.islower() else _PARTS.findall(word)
        if len(parts) > 1:
            return (*chain.from_iterable(map(self.__getitem__, parts)), name_term(b"", word))
        plain = parts[0].lower() if parts else b""
        return () if len(plain) < 2 or plain in _STOP_WORDS else (crc32(stem(plain)),)

    def _analyse_wide(self, word: bytes) -> tuple[Term, ...]:
        terms: list[Term] = []
        for found in _WIDE_WORDS.finditer(word.decode("utf-8", "replace")):
            text = found[0]
            if found["ascii"]:
                terms += self[text.encode()]
            elif found["run"]:
                # These scripts put no spaces between words, so pairs of characters stand in.
                terms += (crc32(text[i : i + 2].encode()) for i in range(max(1, len(text) - 1)))
            else:
                terms.append(crc32(text.casefold().encode()))
        return tuple(terms)


_word_terms = _WordTerms()
terms_of = _word_terms.__getitem__
forget_words = _word_terms.clear


def words_in(data: bytes) -> list[bytes]:
    return data.translate(_KEEP_WORDS).split()


def terms_in(data: bytes) -> Iterator[Term]:
    return chain.from_iterable(map(terms_of, words_in(data)))


def slices(data: bytes) -> Iterator[bytes]:
    """Yield short runs of whole lines, so that other threads can run in between.

    Each starts at the line end before it.
    """
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _SLICE_BYTES)
        end = len(data) if end < 0 else end
        yield data[start:end]
        start = end


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def count_terms(text: str) -> Counter[Term]:
    return Counter(terms_in(utf8(text)))
