"""Light stand-ins for a git repository and a virtual environment.

Each reads the bulk of the user's real one, and keeps to the copy whatever a command writes.
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepstack.sandbox.bubblewrap import Mount
from stepstack.sandbox.place import PROBE, Place
from stepstack.sandbox.sources import Link, Mirror, Source, Written
from stepstack.workspace.reading import read_bytes
from stepstack.workspace.tracked import git_folders

_SHARED_GIT = (
    "packed-refs",
    "shallow",
    "refs/heads",
    "refs/tags",
    "refs/remotes",
    "info",
    "reftable",
)
_GIT_SECTION = re.compile(rb"^(?=[ \t]*\[)", re.MULTILINE)
_SAFE_SECTION = re.compile(rb"\s*\[(core|extensions|user|remote|branch)\b", re.IGNORECASE)
_UNSAFE_IN_CONFIG = re.compile(
    rb"^[ \t]*(worktree\w*|bare|hookspath|fsmonitor|sshcommand|askpass)\b.*\n?|(?<=://)[^/@\s]+@",
    re.IGNORECASE | re.MULTILINE,
)
_LARGEST_SCRIPT = 100_000


def git_stand_in(
    place: Place, extras: dict[str, Source], folders: set[str], mounts: list[Mount]
) -> None:
    """Like `git clone --shared`, with the user's index and without hooks or credentials."""
    own, common = git_folders(place.root)
    if not (own / "HEAD").is_file() or not (common / "objects").is_dir():
        return
    indexes = [file.name for file in own.glob("sharedindex.*")]
    for folder, names in ((common, _SHARED_GIT), (own, ("HEAD", "index", *indexes))):
        for name in names:
            extras.update(_mirrors(folder / name, f".git/{name}"))
    sections = _GIT_SECTION.split(read_bytes(common / "config") or b"")
    config = b"".join(filter(_SAFE_SECTION.match, sections))
    extras[".git/config"] = Written(_UNSAFE_IN_CONFIG.sub(b"", config))
    objects = common / "objects"
    if place.confined:  # The copy covers the real path.
        mounts.append(Mount(place.folder / "git-objects", objects))
        objects = place.folder / "git-objects"
    extras[".git/objects/info/alternates"] = Written(os.fsencode(objects.as_posix()) + b"\n")
    folders.update((".git/refs/heads", ".git/refs/tags"))


def venv_stand_in(place: Place, real: Path, path: str, extras: dict[str, Source]) -> None:
    """Its Python imports the copy even when a test starts it with an empty environment."""
    ours = place.copy / path
    if not (real / "pyvenv.cfg").is_file():
        return  # A conda environment is used where it is.
    for name in ("pyvenv.cfg", "Scripts", "etc", "share", "include"):
        extras.update(_mirrors(real / name, f"{path}/{name}"))
    extras[f"{path}/.gitignore"] = Written(b"*\n")
    for program in real.glob("bin/*"):
        if program.is_file():
            extras[f"{path}/bin/{program.name}"] = _program(program, real, ours)
    for packages in (*real.glob("[Ll]ib*/*/site-packages"), *real.glob("Lib/site-packages")):
        line = (
            f"import os, site, sys; site.addsitedir({str(packages)!a}); "
            f"os.environ.setdefault('STEPSTACK_ORIGINAL', {str(place.root)!a}); "
            f"os.environ.setdefault('STEPSTACK_COPY', {str(place.copy)!a}); "
            f"sys.path.insert(0, {str(PROBE)!a})\n"
        )
        folder = packages.relative_to(real).as_posix()
        extras[f"{path}/{folder}/stepstack.pth"] = Written(line.encode())


def _program(file: Path, real: Path, ours: Path) -> Source:
    if re.fullmatch(r"(python|pypy)[\d.]*t?", file.name):
        if file.is_symlink():
            return Link(os.path.realpath(file))
        return Mirror.of(str(file), file.stat())
    if file.stat().st_size > _LARGEST_SCRIPT or b"\0" in (script := read_bytes(file) or b""):
        return Written(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(file))} "$@"\n'))
    first, _, rest = script.partition(b"\n")
    if first.startswith(b"#!" + os.fsencode(real)):
        # A first line can hold neither a long path nor one with spaces.
        python = shlex.quote(str(ours / "bin/python"))
        launch = f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\" #'''\n"
        return Written(os.fsencode(launch) + rest)
    return Written(script.replace(os.fsencode(real), os.fsencode(ours)))


def _mirrors(source: Path, path: str) -> Iterator[tuple[str, Mirror]]:
    for file in source.rglob("*") if source.is_dir() else [source]:
        with suppress(OSError):
            if file.is_file() and file.suffix != ".lock":
                name = Path(path, file.relative_to(source)).as_posix()
                yield name, Mirror.of(str(file), file.stat())
