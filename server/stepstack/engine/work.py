"""A run's edits: the tree in memory, and numbered batches in the journal to roll back to."""

from stepstack.core.changes import Contents, FileChange
from stepstack.journal.changes import ChangeLog
from stepstack.journal.records import RunRecord
from stepstack.workspace.merge import Rebased, rebase
from stepstack.workspace.snapshot import Snapshot

MOST_RECENT = 8


class Work:
    """Methods that write belong inside `Run.saving`."""

    def __init__(self, record: RunRecord, log: ChangeLog, base: Snapshot) -> None:
        self._record = record
        self.log = log
        self.tree = base
        self.recent: list[str] = []

    @property
    def mark(self) -> int:
        return self._record.last_batch

    def add(self, contents: Contents) -> None:
        changes = [FileChange(path, self.tree.read(path), data) for path, data in contents.items()]
        if not (changes := [change for change in changes if change.before != change.after]):
            return
        self.log.add("work", self._next_batch(), changes)
        self.tree = self.tree.with_changes(contents)
        self.recent = [*(p for p in self.recent if p not in contents), *contents][-MOST_RECENT:]

    def since(self, mark: int) -> tuple[FileChange, ...]:
        return self.log.net("work", after=mark)

    def tree_at(self, mark: int) -> Snapshot:
        return self.tree.with_changes({change.path: change.before for change in self.since(mark)})

    def roll_back(self, mark: int) -> None:
        if self.since(mark):
            self.tree = self.tree_at(mark)
            self._next_batch()
        self.log.drop("work", after=mark)
        self._record.notes = [note for note in self._record.notes if note.batch <= mark]
        self._record.refactorings = [r for r in self._record.refactorings if r.batch <= mark]

    def merged_with(self, fresh: Snapshot) -> Rebased:
        return rebase(self.log.net("work"), fresh)

    def move_to(self, merged: Snapshot) -> None:
        """Goes on from the user's newer files."""
        changes = tuple(sorted(merged.changes(), key=lambda change: change.path))
        if changes != self.log.net("work"):
            # The old batches no longer fit the files, so they become one that is never rolled back.
            self.log.drop("work")
            self.log.add("work", 0, changes)
        self.tree = merged

    def _next_batch(self) -> int:
        self._record.verified = ""
        self._record.last_batch += 1
        return self._record.last_batch
