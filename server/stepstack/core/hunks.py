"""The hunks of a changed file, which the user can accept or reject one by one."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise

from stepstack.core.changes import FileChange
from stepstack.core.diff import ChangedLines, hunks
from stepstack.core.errors import InvalidReply
from stepstack.core.text import Decoded, decode_versions, is_binary, split_lines


@dataclass(frozen=True)
class Hunk:
    """A run of changed lines. Lines count from 0, and an empty range is a gap before its start."""

    id: str
    before: range
    after: range


def hunks_of(change: FileChange) -> list[Hunk]:
    """Return a file's hunks. A new, deleted, binary or re-encoded file has none.

    An id comes from the hunk's lines and their two neighbours, so it lasts while other hunks are
    accepted or rejected. If those lines could be another place too, it comes from the whole file.
    """
    if (sides := _texts(change)) is None:
        return []
    old, new = (split_lines(side.text) for side in sides)
    padded = ["", *old, ""]
    pairs = Counter(pairwise(padded))
    whole = _digest(*(side.text for side in sides))
    found = []
    for removed, added in _joined(hunks(old, new), old):
        around = padded[removed.start : removed.stop + 2]
        is_unique = any(pairs[pair] == 1 for pair in pairwise(around))
        place = "" if is_unique else f"{whole}:{removed.start}"
        name = _digest(change.path, place, "".join(around), "".join(new[added.start : added.stop]))
        found.append(Hunk(name, removed, added))
    return found


def with_hunks(change: FileChange, ids: Collection[str]) -> bytes:
    """Return the file's bytes with only these of its hunks applied."""
    sides = _texts(change)
    assert sides is not None
    lines, new = (split_lines(side.text) for side in sides)
    for hunk in reversed(hunks_of(change)):
        if hunk.id in ids:
            lines[hunk.before.start : hunk.before.stop] = new[hunk.after.start : hunk.after.stop]
    return sides[0].encode("".join(lines))


def _joined(changed: list[ChangedLines], old: list[str]) -> list[ChangedLines]:
    """Join what only blank lines separate, since a diff may match one of those anywhere."""
    joined = changed[:1]
    for each in changed[1:]:
        last = joined[-1]
        if "".join(old[last.old.stop : each.old.start]).strip():
            joined.append(each)
        else:
            joined[-1] = ChangedLines(
                range(last.old.start, each.old.stop), range(last.new.start, each.new.stop)
            )
    return joined


def _texts(change: FileChange) -> list[Decoded] | None:
    """Return the old and the new text, if their lines can be mixed without changing a byte."""
    if change.before is None or change.after is None:
        return None
    data = [change.before, change.after]
    if any(map(is_binary, data)):
        return None
    # Nothing new is encoded, so a wrong guess does no harm.
    old, new = (replace(side, guessed=False) for side in decode_versions(data, change.path))
    for side in (old, new):
        try:
            if [side.encode(old.text), side.encode(new.text)] == data:
                return [replace(side, text=old.text), replace(side, text=new.text)]
        except InvalidReply:
            continue
    return None


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode("utf-8", "surrogatepass")).hexdigest()[:12]
