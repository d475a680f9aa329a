"""Answers what a project defines, imports and mentions, for any snapshot of it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stepstack.context.index.corpus import Corpus
from stepstack.context.index.file_terms import import_terms_for
from stepstack.context.index.query import Query
from stepstack.context.index.ranking import Ranking, rank
from stepstack.context.index.terms import DEFINES, name_term, terms_of, utf8
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import StepstackError
from stepstack.workspace.snapshot import Snapshot

_MOST_FILES_A_NAME = 200
_QUICK_FILES = 1000
_HEAD_START = 1.5


class Index:
    """A thread-safe index. An answer about a name may hold a file too many, so confirm it."""

    def __init__(self, cache: Path) -> None:
        self._corpus = Corpus(cache / "index")
        self._lock = threading.Lock()

    def busy(self) -> bool:
        return self._lock.locked()

    def is_ready(self, tree: Snapshot, cancel: CancelToken) -> bool:
        """Whether a query about the tree would be answered at once. If not, start indexing it."""
        if len(tree.paths) <= _QUICK_FILES:
            return True
        if self._lock.acquire(timeout=0.05):
            try:
                if self._corpus.follow(tree, cancel, most=_QUICK_FILES):
                    return True
            finally:
                self._lock.release()
            # It starts a little later, so that it does not slow down the request being sent.
            later = threading.Timer(_HEAD_START, self._refresh_quietly, (tree, cancel))
            later.daemon = True
            later.start()
        return False

    def _refresh_quietly(self, tree: Snapshot, cancel: CancelToken) -> None:
        with suppress(StepstackError, OSError):
            self.refresh(tree, cancel)

    def refresh(self, tree: Snapshot, cancel: CancelToken) -> None:
        with self._following(tree, cancel):
            pass

    def rank(self, tree: Snapshot, query: Query, cancel: CancelToken) -> list[str]:
        """Return the files that the query names, then the likeliest others."""
        named = [*query.files, *(span.path for span in query.spans)]
        ranked = dict.fromkeys([*named, *self.ranking(tree, query, cancel).scores])
        return [path for path in ranked if path in tree.paths and tree.visible(path)]

    def ranking(self, tree: Snapshot, query: Query, cancel: CancelToken) -> Ranking:
        with self._following(tree, cancel) as corpus:
            return rank(corpus, query)

    def defining(self, tree: Snapshot, name: str, cancel: CancelToken) -> list[str]:
        with self._following(tree, cancel) as corpus:
            return sorted(corpus.counts(name_term(DEFINES, utf8(name))))

    def mentioning(self, tree: Snapshot, name: str, cancel: CancelToken) -> list[str]:
        terms = terms_of(utf8(name))
        with self._following(tree, cancel) as corpus:
            # The last term is the whole name. Very short and very common words have none.
            return sorted(corpus.counts(terms[-1]) if terms else corpus.paths)

    def imported_by(
        self, tree: Snapshot, importer: str, candidates: list[str], cancel: CancelToken
    ) -> list[str]:
        with self._following(tree, cancel) as corpus:
            return [
                path
                for path in candidates[:_MOST_FILES_A_NAME]
                if any(corpus.has(importer, term) for term in import_terms_for(path))
            ]

    @contextmanager
    def _following(self, tree: Snapshot, cancel: CancelToken) -> Iterator[Corpus]:
        while not self._lock.acquire(timeout=0.1):
            cancel.check()
        try:
            cancel.check()
            self._corpus.follow(tree, cancel)
            yield self._corpus
        finally:
            self._lock.release()
