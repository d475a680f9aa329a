"""Divides a change into the part that the user selected and the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from stepstack.core.changes import FileChange
from stepstack.core.errors import UsageError
from stepstack.core.hunks import hunks_of, with_hunks
from stepstack.core.moves import moves_in
from stepstack.core.phrases import counted, listed
from stepstack.core.text import printable


@dataclass(frozen=True)
class Selection:
    paths: Sequence[str] = ()
    """Files or folders of the project. `.` is all of it."""
    hunks: Sequence[str] = ()
    """Ids, as `hunks_of` gives them."""


@dataclass(frozen=True)
class Division:
    part: tuple[FileChange, ...]
    rest: tuple[FileChange, ...] = ()
    """What is left to change once the part has been applied."""
    without: tuple[FileChange, ...] = ()
    """What is left to change if the part is dropped."""

    @property
    def name(self) -> str:
        """The part in a few words, such as `1 hunk of a.py, b.py`."""
        divided = {change.path for change in self.rest}
        names = [
            f"{counted(len(hunks_of(each)), 'hunk')} of {each.path}"
            if each.path in divided
            else each.path
            for each in self.part
        ]
        return listed(names, 3)


def divide(changes: Sequence[FileChange], selection: Selection | None) -> Division:
    """Divide the changes, or raise if the selection names something that is not among them.

    A file's executable bit goes with its last hunk, and a move is never taken by halves.
    """
    if selection is None:
        return Division(tuple(changes))
    if not (selection.paths or selection.hunks):
        raise UsageError("No file or hunk is selected. Name one, or leave the selection out.")
    whole, wanted = _with_partners(changes, _files(changes, selection.paths)), {*selection.hunks}
    part, rest, without, unknown = [], [], [], set(wanted)
    for change in changes:
        ids = {hunk.id for hunk in hunks_of(change)} if wanted else set()
        unknown -= ids
        if change.path in whole or (ids and ids <= wanted):
            part.append(change)
        elif ids & wanted:
            between = with_hunks(change, wanted)
            part.append(FileChange(change.path, change.before, between))
            rest.append(replace(change, before=between))
            without.append(replace(change, after=with_hunks(change, ids - wanted)))
        else:
            rest.append(change)
            without.append(change)
    if unknown:
        raise UsageError(
            f"The waiting change has no hunk {printable(listed(sorted(unknown)))}. It has changed "
            "since that id was given out, so look at it again."
        )
    return Division(tuple(part), tuple(rest), tuple(without))


def _files(changes: Sequence[FileChange], names: Sequence[str]) -> set[str]:
    paths, found = [change.path for change in changes], set()
    for name in names:
        matching = [path for path in paths if name in (".", path) or path.startswith(f"{name}/")]
        if not matching:
            raise UsageError(
                f"{printable(name)} is not part of the waiting change. Choose from: "
                f"{listed(paths, 10)}."
            )
        found.update(matching)
    return found


def _with_partners(changes: Sequence[FileChange], chosen: set[str]) -> set[str]:
    """Add the other half of each move, and of each file that trades its name with a folder."""
    paths = {change.path for change in changes}
    nested = [(str(up), path) for path in paths for up in PurePosixPath(path).parents]
    pairs = [{*pair} for pair in (*moves_in(changes).items(), *nested) if pair[0] in paths]
    while added := {path for pair in pairs if pair & chosen for path in pair} - chosen:
        chosen = chosen | added
    return chosen
