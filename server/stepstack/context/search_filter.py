"""Rules out the files that a regular expression cannot match, without reading them again."""

import re
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain, starmap
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from stepstack.workspace.snapshot import Snapshot

_TO_WORDS = bytes(c if c > 127 or chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))
# `re` would misread what only the `regex` module knows: fuzzy matching and nested sets.
_OTHER_SYNTAX = re.compile(r"(?<!\\)\{[^{}]*[deis]|\[:|\[\[|\\\\\{")
_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT)
_MOST_TEXTS = 16
_MOST_BYTES = 200_000_000


class SearchFilter:
    """Remembers the distinct words of each file that a search has read. It is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stamps: dict[str, str] = {}
        self._words: dict[str, bytes] = {}
        self._size = 0

    def texts(
        self, tree: Snapshot, pattern: str, paths: Iterable[str], read: Callable[[str], str]
    ) -> Iterator[tuple[str, str]]:
        """Yield each of the tree's paths that might match, in order, with its text."""
        stamps = tree.stamps()
        with self._lock:
            unknown = dict(stamps.items() - self._stamps.items())
            words = self._words.copy()
        likely = {*_holding(words, required_words(pattern)), *unknown}
        for path in sorted(likely.intersection(paths)):
            text = read(path)
            if path in unknown:
                self._remember(path, unknown[path], text)
            yield path, text

    def _remember(self, path: str, stamp: str, text: str) -> None:
        has_room = self._size < _MOST_BYTES
        words = b" ".join([b"", *set(_folded(text).split()), b""]) if has_room else None
        with self._lock:
            self._size -= len(self._words.pop(path, b""))
            self._stamps.pop(path, None)
            if words is not None:
                self._stamps[path], self._words[path] = stamp, words
                self._size += len(words)


Required = list["bytes | list[Required]"]
"""All of these are in a match. An inner list holds alternatives, of which one is."""


def required_words(pattern: str) -> Required:
    """Return parts of words, in lower case, that every match holds. It may be none."""
    if _OTHER_SYNTAX.search(pattern):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            return _required(_parser.parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return []


def _required(items: Iterable[tuple[Any, Any]]) -> Required:
    required: Required = []
    run = [""]
    end: tuple[Any, Any] = None, None
    for operation, value in [*items, end]:
        if longer := _joined(run, _texts_of(operation, value)):
            run = longer
            continue
        required += _parts_of(run[0]) if len(run) == 1 else [[_parts_of(text) for text in run]]
        run = [""]
        if operation is _parser.SUBPATTERN:
            required += _required(value[-1])
        elif operation in _REPEATS and value[0] > 0:
            required += _required(value[2])
        elif operation is _parser.BRANCH:
            required.append([_required(branch) for branch in value[1]])
    return required


def _texts_of(operation: Any, value: Any) -> list[str]:
    """Return every text that one item of a pattern matches, or none if there are too many."""
    if operation is _parser.LITERAL:
        return [chr(value)]
    if operation is _parser.AT and value in (_parser.AT_BEGINNING, _parser.AT_END):
        return ["\n"]
    if operation is _parser.SUBPATTERN:
        sequences = [value[-1]]
    elif operation is _parser.BRANCH:
        sequences = value[1]
    elif operation in _REPEATS and value[:2] == (0, 1):
        sequences = [[], value[2]]
    else:
        return []
    texts = [reduce(_joined, starmap(_texts_of, items), [""]) for items in sequences]
    return [*chain(*texts)] if all(texts) else []


def _joined(starts: list[str], ends: list[str]) -> list[str]:
    too_many = len(starts) * len(ends) > _MOST_TEXTS
    return [] if too_many else [start + end for start in starts for end in ends]


def _parts_of(literal: str) -> Required:
    """Return its words, each with a space at a side where the word surely ends."""
    return re.findall(rb" ?[^ ]+ ?", _folded(literal).replace(b" ", b"  "))


def _folded(text: str) -> bytes:
    """Return the text in lower case, with spaces for ASCII punctuation and line ends."""
    # Ignoring case, an `i` also matches the two Turkish letters.
    folded = text.replace("ı", "i").replace("İ", "i").casefold()
    return folded.encode(errors="replace").translate(_TO_WORDS)


def _holding(files: dict[str, bytes], required: Required) -> dict[str, bytes]:
    """Return the files whose words meet the requirement. Long words go first, as they are rare."""
    for part in sorted(required, key=lambda each: -len(each) if isinstance(each, bytes) else 0):
        if isinstance(part, bytes):
            files = {path: words for path, words in files.items() if part in words}
        else:
            files = {p: w for option in part for p, w in _holding(files, option).items()}
    return files
