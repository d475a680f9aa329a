"""An immutable inverted index of up to 1,024 files, and its form on disk.

Segments are written once under a random name, so processes share a cache folder without locks.
"""

import json
import os
import struct
import sys
import uuid
from array import array
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from zlib import crc32

from stepstack.context.index.file_terms import FileTerms
from stepstack.context.index.terms import Term

FORMAT = 1
SUFFIX = ".segment"
COUNT_BITS = 6
LARGEST_COUNT = (1 << COUNT_BITS) - 1
MOST_FILES = 1 << (16 - COUNT_BITS)

_MAGIC = f"stepstack index {FORMAT} {sys.byteorder}\n".encode()
_SIZES = struct.Struct("<5I")


@dataclass(frozen=True, eq=False)
class Segment:
    paths: list[str]
    stamps: list[str]
    lengths: list[int]
    terms: "array[int]"
    """Sorted."""
    starts: "array[int]"
    """Where each term's postings begin, and where the last ones end."""
    postings: "array[int]"
    """A file's number in the high bits, and how often it has the term in the low ones."""

    def postings_of(self, term: Term) -> "array[int]":
        at = bisect_left(self.terms, term)
        if at == len(self.terms) or self.terms[at] != term:
            return self.postings[:0]
        return self.postings[self.starts[at] : self.starts[at + 1]]


class SegmentBuilder:
    def __init__(self) -> None:
        self.paths: list[str] = []
        self.length = 0
        self._stamps: list[str] = []
        self._lengths: list[int] = []
        self._postings: defaultdict[Term, array[int]] = defaultdict(partial(array, "H"))

    def add(self, path: str, stamp: str, entry: FileTerms) -> None:
        number, postings = len(self.paths) << COUNT_BITS, self._postings
        for term, count in entry.counts.items():
            postings[term].append(number | (count if count < LARGEST_COUNT else LARGEST_COUNT))
        self.paths.append(path)
        self._stamps.append(stamp)
        self._lengths.append(entry.length)
        self.length += entry.length

    def build(self) -> Segment:
        # Sorting by top bits first keeps each call short, since a sort holds the GIL.
        bins: list[list[Term]] = [[] for _ in range(16)]
        for term in self._postings:
            bins[term >> 28].append(term)
        terms, sizes, postings = array("I"), [0], array("H")
        for members in bins:
            members.sort()
            terms.extend(members)
            for term in members:
                found = self._postings.pop(term)
                sizes.append(len(found))
                postings += found
        starts = array("I", accumulate(sizes))
        return Segment(self.paths, self._stamps, self._lengths, terms, starts, postings)


def save(segment: Segment, folder: Path) -> Path | None:
    """Write a segment and return its file, or None if the cache folder cannot be written."""
    files = json.dumps([segment.paths, segment.stamps, segment.lengths]).encode()
    parts = [files, segment.terms.tobytes(), segment.starts.tobytes(), segment.postings.tobytes()]
    body = b"".join(parts)
    target = folder / f"{uuid.uuid4().hex}{SUFFIX}"
    unfinished = target.with_suffix(".part")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(_MAGIC + _SIZES.pack(crc32(body), *map(len, parts)) + body)
        os.replace(unfinished, target)
    except OSError:
        discard(unfinished)
        return None
    return target


def load(file: Path) -> Segment | None:
    """Read a segment, or return None if the file is gone, damaged or in another format."""
    try:
        data = file.read_bytes()
        checksum, *sizes = _SIZES.unpack_from(data, len(_MAGIC))
    except (OSError, struct.error):
        return None
    body = memoryview(data)[len(_MAGIC) + _SIZES.size :]
    if not data.startswith(_MAGIC) or sum(sizes) != len(body) or crc32(body) != checksum:
        return None
    ends = list(accumulate(sizes))
    terms, starts, postings = array("I"), array("I"), array("H")
    for numbers, start, end in zip((terms, starts, postings), ends, ends[1:], strict=False):
        numbers.frombytes(body[start:end])
    paths, stamps, lengths = json.loads(bytes(body[: ends[0]]))
    return Segment(paths, stamps, lengths, terms, starts, postings)


def discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
