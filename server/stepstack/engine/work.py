"""A run's edits: the tree in memory, and checkpoints in the journal to roll back to."""

from collections.abc import Sequence

from stepstack.core.changes import Contents, Executables, FileChange
from stepstack.journal.change_log import ChangeLog
from stepstack.journal.records import InstalledPackages, RunRecord
from stepstack.workspace.merge import Rebased, rebase
from stepstack.workspace.snapshot import Snapshot

MOST_RECENT = 8


class Work:
    """Methods that write belong inside `Run.transaction`."""

    def __init__(self, record: RunRecord, log: ChangeLog, base: Snapshot) -> None:
        self._record = record
        self.log = log
        self.tree = base
        self.recent: list[str] = []
        """The files that were edited last, since this start or resume."""

    @property
    def checkpoint(self) -> int:
        return self._record.last_batch

    def add(self, contents: Contents, executables: Executables | None = None) -> None:
        if not (changes := self.tree.changes_to(contents, executables or {})):
            return
        self.log.add("work", self.new_checkpoint(), changes)
        self.tree = self.tree.with_applied(changes)
        self.recent = [*(p for p in self.recent if p not in contents), *contents][-MOST_RECENT:]

    def last_changed(self) -> list[str]:
        """Return the files that were changed last. Unlike `recent`, a resume does not reset it."""
        return self.log.latest_paths("work", MOST_RECENT)

    def use_layer(self, layer: str) -> None:
        """Go on with the packages that a command has installed."""
        if layer != self.tree.layer:
            self._record.installs.append(InstalledPackages(self.new_checkpoint(), layer))
            self.tree = self.tree.with_layer(layer)

    def start_from(self, base: Snapshot) -> None:
        """Go on from the user's files, after all the work has been delivered."""
        self.tree = base.with_layer(self.tree.layer)

    def since(self, checkpoint: int) -> tuple[FileChange, ...]:
        return self.log.net("work", after=checkpoint)

    def tree_at(self, checkpoint: int) -> Snapshot:
        undone = [change.reversed() for change in self.since(checkpoint)]
        return self.tree.with_applied(undone).with_layer(self._layer_at(checkpoint))

    def roll_back(self, checkpoint: int) -> None:
        if self.since(checkpoint) or self.tree.layer != self._layer_at(checkpoint):
            self.tree = self.tree_at(checkpoint)
            self.new_checkpoint()
        self.log.drop("work", after=checkpoint)
        self._record.installs = [each for each in self._record.installs if each.batch <= checkpoint]
        self._record.notes = [note for note in self._record.notes if note.batch <= checkpoint]
        self._record.refactorings = [r for r in self._record.refactorings if r.batch <= checkpoint]

    def merged_with(self, fresh: Snapshot, part: Sequence[FileChange] | None = None) -> Rebased:
        """Merge the work, or a part of it, with the user's newer files."""
        changes = self.log.net("work") if part is None else part
        return rebase(changes, fresh.with_layer(self._layer_at(self.checkpoint)))

    def move_to(self, merged: Snapshot) -> None:
        """Go on from a tree in which the work is merged with the user's newer files."""
        changes = tuple(sorted(merged.changes(), key=lambda change: change.path))
        if changes != self.log.net("work"):
            self.log.replace_work(changes)  # The old batches no longer fit the files.
        self.tree = merged

    def new_checkpoint(self) -> int:
        """Move to a new checkpoint, to which no earlier verdict applies, and return it."""
        self._record.last_batch += 1
        return self._record.last_batch

    def _layer_at(self, checkpoint: int) -> str:
        earlier = [each.layer for each in self._record.installs if each.batch <= checkpoint]
        return earlier[-1] if earlier else ""
