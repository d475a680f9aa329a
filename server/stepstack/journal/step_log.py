"""A step's only state: an append-only log, and the views that are computed from it."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar, cast

from stepstack.journal.entries import LogEntry


class LogView(Protocol):
    """Something that is known by reading a log from its start. It depends on nothing else."""

    def read(self, entry: LogEntry) -> None: ...


View = TypeVar("View", bound=LogView)


class StepLog:
    def __init__(
        self, entries: Callable[[], Iterable[LogEntry]], store: Callable[[LogEntry], None]
    ) -> None:
        self.entries = entries
        self._store = store
        self._views: dict[type, LogView] = {}

    @classmethod
    def in_memory(cls, *entries: LogEntry) -> "StepLog":
        """Return a log that is not stored."""
        kept = list(entries)
        return cls(lambda: kept, kept.append)

    def append(self, *entries: LogEntry) -> None:
        for entry in entries:
            self._store(entry)
            for view in self._views.values():
                view.read(entry)

    def view(self, kind: type[View]) -> View:
        """Return that view of the log. It is kept current, so a long log is read only once."""
        if kind not in self._views:
            view = kind()
            for entry in self.entries():
                view.read(entry)
            self._views[kind] = view
        return cast(View, self._views[kind])
