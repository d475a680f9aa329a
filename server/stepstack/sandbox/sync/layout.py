"""What the copy should hold: the tree, and the ignored things that tests may need."""

import os
import re
import stat
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from stepstack.sandbox.confinement.bubblewrap import Mount, can_overlay
from stepstack.sandbox.copy_folders import CopyPaths
from stepstack.sandbox.interpreter import editable_pointers, is_environment
from stepstack.sandbox.packages.layer import Layer
from stepstack.sandbox.sync.private_git import add_private_git
from stepstack.sandbox.sync.private_venv import add_private_venv
from stepstack.sandbox.sync.sources import CopiedFile, FileSource, Symlink
from stepstack.workspace.disk.listing import CACHE_MARK, CACHES, VERSION_CONTROL
from stepstack.workspace.disk.reading import is_link
from stepstack.workspace.paths import inside
from stepstack.workspace.secrets.file_names import is_secret_file
from stepstack.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class SizeLimit:
    files: float
    size: float


MOUNT_ABOVE = SizeLimit(1_000, 50e6)
LEAVE_OUT_ABOVE = SizeLimit(20_000, 1e9)
UNLIMITED = SizeLimit(float("inf"), float("inf"))

OUTSIDE_VENV = ".stepstack-venv"
_NEVER_COPIED = CACHES | VERSION_CONTROL
_NEEDED_TO_RUN = re.compile(
    r"(^|/)(\.git|node_modules|[^/]+\.(egg|dist)-info)(/|$)"
    r"|(\.(so(\.\d+)*|pyd|dylib|dll|node|wasm)|version(__)?\.py|_pb2(_grpc)?\.pyi?)$"
)


@dataclass
class CopyLayout:
    """What the copy holds besides the tree's own files."""

    extras: dict[str, FileSource] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    """Those that must exist even if empty."""
    mounts: list[Mount] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """Files of the tree that the copy must not hold."""
    outside_venv: Path | None = None
    """One that has the project installed, and so gets a private one at `OUTSIDE_VENV`."""


def plan_layout(tree: Snapshot, paths: CopyPaths, python: str | None) -> CopyLayout:
    """Decide which ignored files, links and environments the copy gets, and how."""
    layout, listing = CopyLayout(), tree.listing
    layout.folders.update(
        prefix[:-1]
        for prefix, folder in listing.folders.items()
        if prefix and not (folder.files or folder.links or _is_emptied(prefix, tree))
    )
    if not listing.whole:
        return layout
    add_private_git(paths, layout.extras, layout.folders, layout.mounts)
    layer = Layer.load(paths.packages, tree.layer)
    installed = {layer.prefix + path for path in layer.node_modules()}
    for path in (*listing.links, *sorted(listing.ignored)):
        if path.rpartition("/")[2] not in _NEVER_COPIED and path not in installed:
            _add_ignored(layout, paths, path)
    for path, top in layer.node_modules().items():
        _add_installed(layout, paths, path, top, layer.prefix)
    for program in dict.fromkeys([python or sys.executable, sys.executable]):
        _add_environment(layout, paths, program)
    return layout


def without_hidden_files(layout: CopyLayout, tree: Snapshot) -> CopyLayout:
    """Drop secret files, and ignored ones other than dependencies and what imports need."""
    environments = tuple(
        path.removesuffix("pyvenv.cfg") for path in layout.extras if path.endswith("/pyvenv.cfg")
    )
    extras = {
        path: source
        for path, source in layout.extras.items()
        if path.startswith(environments)
        or (
            (isinstance(source, Symlink) or _NEEDED_TO_RUN.search(path))
            and not is_secret_file(path)
        )
    }
    mounts = [
        mount
        for mount in layout.mounts
        if not mount.target.is_relative_to(tree.root)
        or mount.target != mount.source
        or is_environment(mount.target)
        or _NEEDED_TO_RUN.search(mount.target.name)
    ]
    withheld = list(filter(is_secret_file, tree.base.paths))
    return replace(layout, extras=extras, mounts=mounts, withheld=withheld)


def _add_environment(layout: CopyLayout, paths: CopyPaths, python: str) -> None:
    """Add a Python environment that is outside the project, or in a folder such as `.tox`."""
    prefix = Path(python).parent.parent
    if paths.root in prefix.parents:
        path = prefix.relative_to(paths.root).as_posix()
        is_there = path in layout.folders or {path, f"{path}/pyvenv.cfg"} & layout.extras.keys()
        if is_environment(prefix) and not is_there:
            _add_folder(layout, paths, path)
    elif paths.mounted or layout.outside_venv or not (prefix / "pyvenv.cfg").is_file():
        return
    elif str(paths.root) in editable_pointers(python):
        layout.outside_venv = prefix
        add_private_venv(paths, prefix, OUTSIDE_VENV, layout.extras)


def _is_emptied(prefix: str, tree: Snapshot) -> bool:
    return any(data is None and path.startswith(prefix) for path, data in tree.overlay.items())


def _add_ignored(layout: CopyLayout, paths: CopyPaths, path: str) -> None:
    source = paths.root / path
    is_modules = source.name == "node_modules"
    if paths.mounted and is_modules and _is_real_folder(source) and can_overlay(source):
        _mount(layout, paths, path)
        return
    usual = MOUNT_ABOVE if paths.mounted else LEAVE_OUT_ABOVE
    part = _copy_of(paths, path, UNLIMITED if is_modules else usual)
    if part is None and paths.mounted:
        _mount(layout, paths, path)
    elif part is None:
        layout.left_out.append(path)
    else:
        layout.extras |= part.extras
        layout.folders |= part.folders
        layout.mounts += part.mounts


def _add_installed(layout: CopyLayout, paths: CopyPaths, path: str, top: Path, prefix: str) -> None:
    """Add the `node_modules` that lies at `path` under `top`, in place of the user's."""
    part, target = CopyLayout(), paths.root / prefix
    _add_ignored(part, replace(paths, root=top), path)
    layout.extras |= {prefix + name: source for name, source in part.extras.items()}
    layout.folders |= {prefix + name for name in part.folders}
    layout.mounts += [replace(m, target=target / m.target.relative_to(top)) for m in part.mounts]


def _copy_of(paths: CopyPaths, top: str, limit: SizeLimit) -> CopyLayout | None:
    """Return a layout that copies everything under `top`, or None if that is over the limit."""
    part, pending, size = CopyLayout(), [top], 0
    followed: set[str] = set()
    while pending:
        path = pending.pop()
        source = os.path.join(paths.root, path)
        try:
            status = os.lstat(source)
            if is_link(source):
                if link := _link(paths, path):
                    part.extras[path] = link
                    continue
                target = os.path.realpath(source)
                if paths.root.is_relative_to(target) or target in followed:
                    continue  # Following it would never end.
                followed.add(target)
                status = os.stat(source)
            if stat.S_ISDIR(status.st_mode):
                pending += _add_folder(part, paths, path)
            elif stat.S_ISREG(status.st_mode):
                part.extras[path] = CopiedFile.of(source, status)
                size += status.st_size
        except OSError:
            continue
        if len(part.extras) + len(part.folders) > limit.files or size > limit.size:
            return None
    return part


def _add_folder(part: CopyLayout, paths: CopyPaths, path: str) -> list[str]:
    source = paths.root / path
    if is_environment(source):
        if paths.mounted:
            _mount(part, paths, path)
        else:
            add_private_venv(paths, source, path, part.extras)
        return []
    names = os.listdir(source)
    if CACHE_MARK in names:
        return []  # The copy builds its own, as in Cargo's `target`.
    part.folders.add(path)
    return [f"{path}/{name}" for name in names if name not in _NEVER_COPIED]


def _link(paths: CopyPaths, path: str) -> Symlink | None:
    """Return the link for the copy, or None if it would let a write through to the user's files."""
    source = paths.root / path
    written = os.readlink(source)
    target = inside(paths.root, path)
    if target is None:
        return Symlink(os.path.realpath(source)) if paths.mounted else None
    plainly = os.path.normpath(os.path.join(os.path.dirname(path), written))
    if not os.path.isabs(written) and not plainly.startswith(".."):
        return Symlink(written)
    return Symlink(os.path.relpath(paths.root / target, source.parent))


def _mount(layout: CopyLayout, paths: CopyPaths, path: str) -> None:
    source = paths.root / path
    is_folder = source.is_dir()
    if is_folder:
        layout.folders.add(path)
    disposable = is_folder and not is_environment(source) and can_overlay(source)
    layout.mounts.append(Mount(source, source, disposable=disposable))


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not is_link(path)
