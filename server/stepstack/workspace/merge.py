"""Carries our changes over to a project that the user has changed meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stepstack.core.changes import FileChange
from stepstack.core.diff import hunks
from stepstack.core.errors import InvalidReply
from stepstack.core.text import Decoded, decode_versions, is_binary, split_lines, with_lf
from stepstack.workspace.encodings import declared_encoding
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
        content = _merge_file(change, tree)
        if content is None or not _can_hold_file(tree, change.path):
            conflicts.append(change.path)
        else:
            merged[change.path] = content
    bits = {c.path: c.executable for c in changes if c.executable is not None and c.path in merged}
    return Rebased(tree.with_changes(merged, bits), tuple(conflicts))


def _can_hold_file(tree: Snapshot, path: str) -> bool:
    try:
        return path in tree.paths or tree.resolve(path) == path
    except InvalidReply:
        return False


def _merge_file(change: FileChange, tree: Snapshot) -> bytes | None:
    """Return the tree's file with the change merged in, or None for a conflict."""
    current = tree.read(change.path)
    if current in (change.before, change.after) or (change.before is None and current == b""):
        return change.after
    if change.before == change.after:
        return current  # Only the mode changes.
    if change.before is None or change.after is None or current is None:
        return None
    if any(map(is_binary, (change.before, change.after, current))):
        return None
    declared = declared_encoding(tree.root, change.path)
    base, ours, theirs = decode_versions((change.before, change.after, current), "", declared)
    old, new = base.text, ours.text
    if _is_uniform(theirs) and (base.newline != theirs.newline or not _is_uniform(base)):
        # The user converted the line ends, which alone should conflict with nothing.
        old, new = (with_lf(text).replace("\n", theirs.newline) for text in (old, new))
    lines = _merge_lines(split_lines(old), split_lines(new), split_lines(theirs.text))
    if lines is None:
        return None
    recoded = (theirs.encoding, theirs.bom) != (base.encoding, base.bom)
    saved_as = theirs if recoded else ours
    if ours.guessed and theirs.guessed:
        # Each side's characters get back the bytes that they came from, whatever the guess.
        saved_as = replace(saved_as, guessed=False)
    try:
        return saved_as.encode("".join(lines))
    except InvalidReply:
        return None


def _is_uniform(decoded: Decoded) -> bool:
    return with_lf(decoded.text).replace("\n", decoded.newline) == decoded.text


def _merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    from merge3 import Merge3

    merged: list[str] = []
    for kind, *sides in Merge3(base, ours, theirs, sequence_matcher=_Matcher).merge_groups():
        if kind == "conflict":
            return None
        merged += sides[0]
    return merged


class _Matcher:
    """Our diff, in the shape of the `difflib.SequenceMatcher` that merge3 expects."""

    def __init__(self, _is_junk: object, old: Sequence[str], new: Sequence[str]) -> None:
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[tuple[int, int, int]]:
        blocks = []
        i = j = 0
        for removed, added in hunks(self._old, self._new):
            blocks.append((i, j, removed.start - i))
            i, j = removed.stop, added.stop
        blocks.append((i, j, len(self._old) - i))
        return [*(block for block in blocks if block[2]), (len(self._old), len(self._new), 0)]
