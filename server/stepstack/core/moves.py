"""Finds the moved files of a change, in which a move is a deleted file and a new one."""

from collections.abc import Sequence
from posixpath import basename

from stepstack.core.changes import FileChange


def moves_in(changes: Sequence[FileChange]) -> dict[str, str]:
    """Return the new path of each deleted file whose content, or most of it, is in a new file."""
    deleted = {c.path: c.before for c in changes if c.after is None and c.before is not None}
    created = {c.path: c.after for c in changes if c.before is None and c.after is not None}
    moves = {}
    for old, content in deleted.items():
        if same := [new for new, data in created.items() if data == content]:
            moves[old] = max(same, key=lambda new: _likeness(old, new))
            del created[moves[old]]
    candidates = {new: set(data.splitlines()) for new, data in created.items() if deleted}
    for old in (path for path in deleted if path not in moves):
        lines = set(deleted[old].splitlines())
        ranked = ((len(lines & its), _likeness(old, new), new) for new, its in candidates.items())
        best = max(ranked, default=None)
        if best and best[0] * 2 > len(lines):
            moves[old] = best[2]
            del candidates[best[2]]
    return moves


def _likeness(old: str, new: str) -> tuple[bool, int]:
    return basename(old) == basename(new), len({*old.split("/")} & {*new.split("/")})
