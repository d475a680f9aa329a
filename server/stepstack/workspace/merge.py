"""Carries our changes over to a project that the user has changed meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.core.changes import FileChange
from stepstack.core.errors import InvalidReply
from stepstack.core.text import Decoded, decode, is_binary, split_lines, with_lf
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Rebased:
    tree: Snapshot
    """The newer snapshot with every change that merged."""
    conflicts: tuple[str, ...]


def rebase(changes: Sequence[FileChange], onto: Snapshot) -> Rebased:
    deleted: dict[str, bytes | None] = {
        change.path: None
        for change in changes
        if change.after is None and onto.read(change.path) in (change.before, None)
    }
    # Deletions go first, since a new folder may take a deleted file's name.
    tree = onto.with_changes(deleted)
    merged: dict[str, bytes | None] = {}
    conflicts = []
    for change in changes:
        if change.path in deleted:
            continue
        content = _merge_file(change, tree.read(change.path))
        if content is None or not _can_hold_file(tree, change.path):
            conflicts.append(change.path)
        else:
            merged[change.path] = content
    return Rebased(tree.with_changes(merged), tuple(conflicts))


def _can_hold_file(tree: Snapshot, path: str) -> bool:
    try:
        return path in tree.paths or tree.resolve(path) == path
    except InvalidReply:
        return False


def _merge_file(change: FileChange, current: bytes | None) -> bytes | None:
    """None is a conflict."""
    if current in (change.before, change.after) or (change.before is None and current == b""):
        return change.after
    if change.before is None or change.after is None or current is None:
        return None
    if any(map(is_binary, (change.before, change.after, current))):
        return None
    base, ours, theirs = decode(change.before), decode(change.after), decode(current)
    old, new = base.text, ours.text
    if _is_uniform(theirs) and (base.newline != theirs.newline or not _is_uniform(base)):
        # The user converted the line ends, which alone should conflict with nothing.
        old, new = (with_lf(text).replace("\n", theirs.newline) for text in (old, new))
    lines = _merge_lines(split_lines(old), split_lines(new), split_lines(theirs.text))
    if lines is None:
        return None
    recoded = (theirs.encoding, theirs.bom) != (base.encoding, base.bom)
    try:
        return (theirs if recoded else ours).encode("".join(lines))
    except InvalidReply:
        return None


def _is_uniform(decoded: Decoded) -> bool:
    return with_lf(decoded.text).replace("\n", decoded.newline) == decoded.text


def _merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    from merge3 import Merge3

    # The diff is the slow part, and needs to see only what lies between the shared ends.
    start = _shared_start(base, ours, theirs)
    end = _shared_start(*(lines[start:][::-1] for lines in (base, ours, theirs)))
    merged = base[:start]
    middles = (lines[start : len(lines) - end] for lines in (base, ours, theirs))
    for kind, *sides in Merge3(*middles).merge_groups():
        if kind == "conflict":
            return None
        merged += sides[0]
    return merged + base[len(base) - end :]


def _shared_start(*versions: list[str]) -> int:
    rows = enumerate(zip(*versions, strict=False))
    return next((index for index, row in rows if len(set(row)) > 1), min(map(len, versions)))
