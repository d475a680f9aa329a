"""Carries what a failing hook fixed in the run's files over to the next try.

Many hooks fix a file and then fail, expecting `git add` and a second commit. Committing the
delivery alone again would fail in the same way every time.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from stepstack.app.commit.apply_change import apply_change
from stepstack.core.changes import FileChange
from stepstack.core.phrases import listed
from stepstack.core.stops import RunStopped
from stepstack.journal.change_log import ChangeLog


@contextmanager
def recording_hook_fixes(
    log: ChangeLog, root: Path, changes: Sequence[FileChange]
) -> Iterator[None]:
    """If the block's commit is refused, store how these files changed on disk meanwhile."""
    before = {change.path: _on_disk(root, change.path) for change in changes}
    try:
        yield
    except RunStopped as refused:
        now = (FileChange(path, old, _on_disk(root, path)) for path, old in before.items())
        if not (fixes := [each for each in now if not each.is_empty]):
            raise
        log.add("hook", len(log.batches("hook")), fixes)
        names = listed([each.path for each in fixes])
        reason = f"{refused}\nThe hook changed {names}. The next try will include that."
        raise RunStopped(refused.code, reason) from None


def with_hook_fixes(log: ChangeLog, root: Path, changes: Sequence[FileChange]) -> list[FileChange]:
    """Return the changes with each stored fix that the user has kept and that applies."""
    by_path = {change.path: change for change in changes}
    for batch in log.batches("hook"):
        for fix in log.net("hook", after=batch - 1, through=batch):
            change, current = by_path.get(fix.path), _on_disk(root, fix.path)
            if not (change and change.after and current and fix.before and fix.after):
                continue
            is_kept = apply_change(fix.before, fix.after, current) in (current, None)
            if is_kept and (fixed := apply_change(fix.before, fix.after, change.after)):
                by_path[fix.path] = replace(change, after=fixed)
    return list(by_path.values())


def _on_disk(root: Path, path: str) -> bytes | None:
    try:
        return (root / path).read_bytes()
    except OSError:
        return None
