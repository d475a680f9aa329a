"""What the copy should hold: the tree, and the ignored things that tests may need."""

import os
import stat
import sys
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.sandbox.bubblewrap import Mount, can_overlay
from stepstack.sandbox.interpreter import editable_pointers, is_environment
from stepstack.sandbox.place import Place
from stepstack.sandbox.sources import Link, Mirror, Source
from stepstack.sandbox.stand_ins import git_stand_in, venv_stand_in
from stepstack.workspace.listing import CACHE_MARK, CACHES, VERSION_CONTROL
from stepstack.workspace.paths import inside
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Allowance:
    files: float
    size: float


BEFORE_MOUNTING = Allowance(1_000, 50e6)
BEFORE_LEAVING_OUT = Allowance(20_000, 1e9)
UNLIMITED = Allowance(float("inf"), float("inf"))

OUTSIDE_VENV = ".stepstack-venv"
_NEVER_COPIED = CACHES | VERSION_CONTROL


@dataclass
class Layout:
    """All but the tree's own files."""

    extras: dict[str, Source] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    """Those that must exist even if empty."""
    mounts: list[Mount] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """Files of the tree that the copy must not hold."""
    outside_venv: Path | None = None
    """One that has the project installed, and so gets a stand-in at `OUTSIDE_VENV`."""


def lay_out(tree: Snapshot, place: Place, python: str | None) -> Layout:
    layout, listing = Layout(), tree.listing
    layout.folders.update(
        prefix[:-1]
        for prefix, folder in listing.folders.items()
        if prefix and not (folder.files or folder.links or _is_emptied(prefix, tree))
    )
    if not listing.whole:
        return layout
    git_stand_in(place, layout.extras, layout.folders, layout.mounts)
    for path in (*listing.links, *sorted(listing.ignored)):
        if path.rpartition("/")[2] not in _NEVER_COPIED:
            _add_ignored(layout, place, path)
    for program in dict.fromkeys([python or sys.executable, sys.executable]):
        _add_environment(layout, place, program)
    return layout


def _add_environment(layout: Layout, place: Place, python: str) -> None:
    """For one that is not there yet: outside the project, or in a folder such as `.tox`."""
    prefix = Path(python).parent.parent
    if place.root in prefix.parents:
        path = prefix.relative_to(place.root).as_posix()
        is_there = path in layout.folders or {path, f"{path}/pyvenv.cfg"} & layout.extras.keys()
        if is_environment(prefix) and not is_there:
            _enter(layout, place, path)
    elif place.confined or layout.outside_venv or not (prefix / "pyvenv.cfg").is_file():
        return
    elif str(place.root) in editable_pointers(python):
        layout.outside_venv = prefix
        venv_stand_in(place, prefix, OUTSIDE_VENV, layout.extras)


def _is_emptied(prefix: str, tree: Snapshot) -> bool:
    return any(data is None and path.startswith(prefix) for path, data in tree.overlay.items())


def _add_ignored(layout: Layout, place: Place, path: str) -> None:
    source = place.root / path
    is_modules = source.name == "node_modules"
    if place.confined and is_modules and _is_real_folder(source) and can_overlay(source):
        _mount(layout, place, path)
        return
    usual = BEFORE_MOUNTING if place.confined else BEFORE_LEAVING_OUT
    part = _mirror(place, path, UNLIMITED if is_modules else usual)
    if part is None and place.confined:
        _mount(layout, place, path)
    elif part is None:
        layout.left_out.append(path)
    else:
        layout.extras |= part.extras
        layout.folders |= part.folders
        layout.mounts += part.mounts


def _mirror(place: Place, top: str, allowance: Allowance) -> Layout | None:
    """Everything under `top`, or None if that is more than the allowance."""
    part, pending, size = Layout(), [top], 0
    followed: set[str] = set()
    while pending:
        path = pending.pop()
        source = os.path.join(place.root, path)
        try:
            status = os.lstat(source)
            if stat.S_ISLNK(status.st_mode):
                if link := _link(place, path):
                    part.extras[path] = link
                    continue
                target = os.path.realpath(source)
                if place.root.is_relative_to(target) or target in followed:
                    continue  # Following it would never end.
                followed.add(target)
                status = os.stat(source)
            if stat.S_ISDIR(status.st_mode):
                pending += _enter(part, place, path)
            elif stat.S_ISREG(status.st_mode):
                part.extras[path] = Mirror.of(source, status)
                size += status.st_size
        except OSError:
            continue
        if len(part.extras) + len(part.folders) > allowance.files or size > allowance.size:
            return None
    return part


def _enter(part: Layout, place: Place, path: str) -> list[str]:
    source = place.root / path
    if is_environment(source):
        if place.confined:
            _mount(part, place, path)
        else:
            venv_stand_in(place, source, path, part.extras)
        return []
    names = os.listdir(source)
    if CACHE_MARK in names:
        return []  # The copy builds its own, as in Cargo's `target`.
    part.folders.add(path)
    return [f"{path}/{name}" for name in names if name not in _NEVER_COPIED]


def _link(place: Place, path: str) -> Link | None:
    """None where a link would let a write through to the user's files."""
    source = place.root / path
    written = os.readlink(source)
    target = inside(place.root, path)
    if target is None:
        return Link(os.path.realpath(source)) if place.confined else None
    plainly = os.path.normpath(os.path.join(os.path.dirname(path), written))
    if not os.path.isabs(written) and not plainly.startswith(".."):
        return Link(written)
    return Link(os.path.relpath(place.root / target, source.parent))


def _mount(layout: Layout, place: Place, path: str) -> None:
    source = place.root / path
    is_folder = source.is_dir()
    if is_folder:
        layout.folders.add(path)
    disposable = is_folder and not is_environment(source) and can_overlay(source)
    layout.mounts.append(Mount(source, source, disposable=disposable))


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
