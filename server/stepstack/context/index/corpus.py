"""Keeps the index segments that describe one tree current as the tree changes."""

import time
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from stepstack.context.index.file_terms import LARGEST_FILE, scan
from stepstack.context.index.kinds import is_opaque
from stepstack.context.index.segment import (
    COUNT_BITS,
    LARGEST_COUNT,
    MOST_FILES,
    SUFFIX,
    Segment,
    SegmentBuilder,
    discard,
    load,
    save,
)
from stepstack.context.index.terms import Term, forget_words
from stepstack.core.cancel import CancelToken
from stepstack.syntax.notebooks import is_notebook
from stepstack.workspace.snapshot import Snapshot

# Lengths are in terms, of which code has one for about every eight bytes.
_FULL_LENGTH = 500_000
_MERGED_LENGTH = 50_000
_WORTH_SAVING = 25_000
_ABANDONED_SECONDS = 3600


@dataclass(eq=False)
class _LiveSegment:
    """A segment, and which of its entries describe the present tree."""

    segment: Segment
    file: Path | None
    current: dict[int, str] = field(default_factory=dict)
    length: int = 0

    @property
    def weight(self) -> int:
        return self.length + 20 * len(self.current)


class Corpus:
    """The term counts of a tree's files. It is not thread-safe: `Index` guards it."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._tree: Snapshot | None = None
        self._segments: list[_LiveSegment] = []
        self._places: dict[str, tuple[_LiveSegment, int]] = {}

    @property
    def paths(self) -> Collection[str]:
        return self._places.keys()

    @property
    def mean_length(self) -> float:
        return max(1, sum(live.length for live in self._segments) / max(1, len(self._places)))

    def length(self, path: str) -> int:
        live, number = self._places[path]
        return live.segment.lengths[number]

    def has(self, path: str, term: Term) -> bool:
        if path not in self._places:
            return False
        live, number = self._places[path]
        postings = live.segment.postings_of(term)
        at = bisect_left(postings, number << COUNT_BITS)
        return at < len(postings) and postings[at] >> COUNT_BITS == number

    def frequency(self, term: Term) -> int:
        """Return how many files have the term.

        The count is exact, so that a ranking does not depend on what was cached before.
        """
        total = 0
        for live in self._segments:
            postings = live.segment.postings_of(term)
            if len(live.current) == len(live.segment.paths):
                total += len(postings)
            else:
                total += sum(posting >> COUNT_BITS in live.current for posting in postings)
        return total

    def counts(self, term: Term) -> dict[str, int]:
        """Return how often each file that has the term has it."""
        return {
            path: posting & LARGEST_COUNT
            for live in self._segments
            for posting in live.segment.postings_of(term)
            if (path := live.current.get(posting >> COUNT_BITS))
        }

    def follow(self, tree: Snapshot, cancel: CancelToken, most: float = inf) -> bool:
        """Update the corpus to describe `tree`, reading only the files that changed.

        Return False, with the corpus unusable until the next call, if there are over `most`.
        """
        if tree is self._tree:
            return True
        before, self._tree = self._tree, None  # A cancelled update starts again from the cache.
        if before is None or before.root != tree.root:
            pending, keep = self._restore(tree), True
        else:
            pending, keep = self._drop_changed(tree, tree.differing(before)), False
        if len(pending) > most:
            return False
        for live in list(self._to_rebuild(tree, pending)):
            pending += live.current.values()
            keep = keep or live.file is not None
            self._segments.remove(live)
            if live.file:
                discard(live.file)
        self._add(tree, sorted(pending), keep, cancel)
        self._tree = tree
        if len(pending) > MOST_FILES:
            forget_words()  # Their memory is worth more than the time they would save from now on.
        return True

    def _restore(self, tree: Snapshot) -> list[str]:
        """Load what still holds from the cache, and return the paths that it lacks."""
        self._segments, self._places = [], {}
        missing = {path for path in tree.paths if not is_opaque(path)}
        for file in self._cached_files():
            segment = load(file)
            if segment is None:
                discard(file)
                continue
            live = _LiveSegment(segment, file)
            self._segments.append(live)
            for number, path in enumerate(segment.paths):
                if path in missing and tree.stamp(path) == segment.stamps[number]:
                    missing.remove(path)
                    self._place(live, number)
        return [path for path in missing if tree.visible(path)]

    def _cached_files(self) -> list[Path]:
        with suppress(OSError):
            for unfinished in self._cache.glob("*.part"):
                if time.time() - unfinished.stat().st_mtime > _ABANDONED_SECONDS:
                    discard(unfinished)
        with suppress(OSError):
            return sorted(self._cache.glob(f"*{SUFFIX}"))
        return []

    def _drop_changed(self, tree: Snapshot, changed: Iterable[str]) -> list[str]:
        """Drop the entries of changed files, and return the paths to read again."""
        pending = []
        for path in changed:
            if path in self._places:
                live, number = self._places.pop(path)
                del live.current[number]
                live.length -= live.segment.lengths[number]
            if not is_opaque(path) and path in tree.paths and tree.visible(path):
                pending.append(path)
        return pending

    def _to_rebuild(self, tree: Snapshot, pending: list[str]) -> Iterator[_LiveSegment]:
        """Yield segments that are mostly stale, and small ones no heavier than what is added.

        As in a binary counter, that leaves few segments and reads each file again only rarely.
        """
        weight = sum(20 + tree.size(path) // 8 for path in pending[:100])
        for live in sorted(self._segments, key=lambda live: live.weight):
            stale = len(live.current) * 2 < len(live.segment.paths)
            if stale or live.weight <= min(2 * weight, _MERGED_LENGTH - weight):
                weight += live.weight
                yield live

    def _add(self, tree: Snapshot, paths: list[str], keep: bool, cancel: CancelToken) -> None:
        builder = SegmentBuilder()
        for path in paths:
            cancel.check()
            stamp = tree.stamp(path)  # Before the read, so a write in between is seen next time.
            data = tree.peek(path) if tree.size(path) <= LARGEST_FILE else None
            if data and is_notebook(path):
                data = tree.as_text(path, data).encode()
            builder.add(path, stamp, scan(path, data))
            full = builder.length >= _FULL_LENGTH or len(builder.paths) == MOST_FILES
            if full or path is paths[-1]:
                self._store(builder.build(), keep or builder.length >= _WORTH_SAVING)
                builder = SegmentBuilder()

    def _store(self, segment: Segment, keep: bool) -> None:
        live = _LiveSegment(segment, save(segment, self._cache) if keep else None)
        self._segments.append(live)
        for number in range(len(segment.paths)):
            self._place(live, number)

    def _place(self, live: _LiveSegment, number: int) -> None:
        path = live.current[number] = live.segment.paths[number]
        live.length += live.segment.lengths[number]
        self._places[path] = live, number
