"""Adds up a run's deliveries, without what the user edited between them."""

from dataclasses import replace

from stepstack.app.commit.apply_change import apply_change
from stepstack.core.changes import FileChange
from stepstack.core.stops import RunStopped
from stepstack.journal.change_log import ChangeLog


def own_changes(log: ChangeLog, first_batch: int) -> list[FileChange]:
    """Return what the deliveries from this one on changed, or raise if edits are mixed in."""
    texts: dict[str, bytes | None] = {}
    for batch in (each for each in log.batches("delivered") if each >= first_batch):
        for change in log.net("delivered", after=batch - 1, through=batch):
            texts[change.path] = _onto(texts.get(change.path, change.before), change)
    net = log.net("delivered", after=first_batch - 1)
    return [replace(change, after=texts[change.path]) for change in net]


def _onto(text: bytes | None, change: FileChange) -> bytes | None:
    if text is None or change.before is None or change.after is None:
        return change.after
    if (changed := apply_change(change.before, change.after, text)) is None:
        raise RunStopped(
            "conflict",
            f"Nothing was committed: the run changed lines of {change.path} that you had edited "
            "between its deliveries. Commit both together with git.",
        )
    return changed
