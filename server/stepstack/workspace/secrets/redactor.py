"""Removes credentials from text on its way to a model."""

import json
import os
import re
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote

from stepstack.core.messages import WITHHELD
from stepstack.core.text import is_binary, readable
from stepstack.workspace.disk.listing import ALWAYS_IGNORED, DiskListing
from stepstack.workspace.disk.reading import is_real_folder, read_bytes
from stepstack.workspace.secrets.file_names import is_secret_file
from stepstack.workspace.secrets.values import (
    is_placeholder,
    is_wordlike,
    labelled_secrets_in,
    secrets_in,
)

if TYPE_CHECKING:  # Snapshots ask this package which files are secret.
    from stepstack.workspace.snapshot import Snapshot

_LARGEST_FILE = 500_000
_MOST_IGNORED_FILES = 500
_SHORTEST_FRAGMENT = 6
_SETTINGS_FILE = re.compile(r"\.(py|[cm]?js|ts|json|ya?ml|toml|ini|cfg|conf|properties|sh|txt)$")
_KNOWN_SHAPES = re.compile(
    r"(?<=PRIVATE KEY-----)(?:(?:\s|\\[rn])+[A-Za-z0-9+/=]{16,})+"
    r"|\b(?:sk-(?:proj-|ant-|or-)[\w-]{32,}|sk-[A-Za-z0-9]{32,}|[sr]k_live_[A-Za-z0-9]{20,}"
    r"|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{34,}"
    r"|xox[abprs]-[\w-]{24,}|pypi-AgE[\w-]{40,}|AIza[\w-]{35}|AKIA(?!\w*EXAMPLE)[A-Z0-9]{16}\b)"
)


class Redactor:
    """Replaces secret values in text. A value is never forgotten, as old output may hold it."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._lock = threading.Lock()
        self._values: tuple[str, ...] = ()
        self._seen: set[str] = set()
        self._stamps: dict[str, str] = {}
        self._listing: DiskListing | None = None
        self._on_disk: list[str] = []
        self.add(keys)

    def add(self, keys: Iterable[str]) -> None:
        """Withhold these from now on, apart from short words, which local servers take as keys."""
        with self._lock:
            self._add(key for key in keys if not (is_wordlike(key) and len(key) < 12))

    def learn(self, tree: "Snapshot") -> None:
        """Read the secret values from those of the project's secret files that have changed."""
        with self._lock:
            if tree.listing is not self._listing:
                self._listing, self._on_disk = tree.listing, list(_secret_paths(tree.listing))
            found: set[str] = set()
            for path in {*self._on_disk, *filter(is_secret_file, tree.unsaved)}:
                stamp = tree.base.stamp(path)
                if self._stamps.get(path) != stamp:
                    self._stamps[path] = stamp
                    found.update(_values_in(tree.base, path))
            new = {value for value in found - self._seen if not is_placeholder(value)}
            self._seen |= new
            self._add(new - _in_common_use(tree.base, set(filter(is_wordlike, new))))

    def scrub(self, text: str) -> str:
        """Return the text with every known secret, and every well-known kind of token, replaced."""
        values = self._values
        for value in values:
            if value in text:
                text = _pattern_for(value).sub(WITHHELD, text)
        if "..." in text:
            for value in values:
                text = _without_fragments(text, value)
        return _KNOWN_SHAPES.sub(WITHHELD, text)

    def _add(self, values: Iterable[str]) -> None:
        spellings = {
            spelling
            for value in values
            if not is_placeholder(value)
            for spelling in (
                value,
                repr(value)[1:-1],
                json.dumps(value)[1:-1],
                quote(value, safe="", errors="replace"),
            )
        }
        self._values = tuple(sorted({*self._values, *spellings}, key=lambda v: (-len(v), v)))


def _secret_paths(listing: DiskListing) -> Iterator[str]:
    """Yield secret files, and ignored ones such as local settings, which may hold a credential."""
    yield from filter(is_secret_file, (*listing.files, *listing.links))
    loose = (path for path in listing.ignored if _SETTINGS_FILE.search(path))
    yield from sorted(loose)[:_MOST_IGNORED_FILES]
    yield from filter(is_secret_file, listing.ignored)
    if not listing.whole:
        yield ".env"
    for ignored in listing.ignored:
        if ignored.rpartition("/")[2] not in ALWAYS_IGNORED:
            yield from filter(is_secret_file, _first_files_in(listing, ignored))


def _first_files_in(listing: DiskListing, ignored: str) -> Iterator[str]:
    """Yield the files near the top of an ignored folder, where credentials usually are."""
    pending, seen = [ignored], 0
    for folder in pending:
        try:
            with os.scandir(listing.root / folder) as items:
                for item in items:
                    seen += 1
                    if seen > _MOST_IGNORED_FILES:
                        return
                    if not is_real_folder(item):
                        yield f"{folder}/{item.name}"
                    elif item.name != "site-packages":
                        pending.append(f"{folder}/{item.name}")
        except OSError:
            continue


def _values_in(tree: "Snapshot", path: str) -> Iterator[str]:
    file = tree.root / path
    small = os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_FILE
    for data in (tree.unsaved.get(path), read_bytes(file) if small else None):
        if data and not is_binary(data):
            yield from (secrets_in if is_secret_file(path) else labelled_secrets_in)(readable(data))


def _in_common_use(tree: "Snapshot", words: set[str]) -> set[str]:
    """Return the words that visible files hold. Hiding those would garble the files."""
    unseen = {word: word.encode() for word in words}
    for path in tree.paths:
        if not unseen:
            break
        if tree.size(path) <= _LARGEST_FILE and tree.visible(path):
            data = tree.peek(path) or b""
            unseen = {word: raw for word, raw in unseen.items() if raw not in data}
    return words - unseen.keys()


def _pattern_for(value: str) -> re.Pattern[str]:
    if len(value) >= 12:
        return re.compile(re.escape(value))
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt])){re.escape(value)}(?![A-Za-z0-9])")


def _without_fragments(text: str, value: str) -> str:
    """Replace the two ends of a value, which test runners print around three dots."""
    if len(value) < 2 * _SHORTEST_FRAGMENT or is_wordlike(value):
        return text
    lengths = range(min(len(value) - 1, 200), _SHORTEST_FRAGMENT - 1, -1)
    if value[:_SHORTEST_FRAGMENT] in text:
        for length in lengths:
            text = text.replace(value[:length] + "...", WITHHELD + "...")
    if value[-_SHORTEST_FRAGMENT:] in text:
        for length in lengths:
            text = text.replace("..." + value[-length:], "..." + WITHHELD)
    return text
