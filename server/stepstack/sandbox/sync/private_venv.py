"""A small virtual environment in the copy, which loads the packages of the user's real one.

It is used where the real one cannot be mounted read-only, so that no write reaches it.
"""

import os
import re
import shlex
from pathlib import Path

from stepstack.sandbox.copy_folders import PROBE, CopyPaths
from stepstack.sandbox.packages.python_packages import load_packages_line
from stepstack.sandbox.sync.sources import CopiedFile, FileSource, GeneratedFile, Symlink, copies_of
from stepstack.workspace.disk.reading import read_bytes

_LARGEST_SCRIPT = 100_000


def add_private_venv(
    paths: CopyPaths, real: Path, path: str, extras: dict[str, FileSource]
) -> None:
    """Add an environment at `path` whose Python imports the copy, even with no variables set."""
    ours = paths.copy / path
    if not (real / "pyvenv.cfg").is_file():
        return  # A conda environment is used where it is.
    for name in ("pyvenv.cfg", "Scripts", "etc", "share", "include"):
        extras.update(copies_of(real / name, f"{path}/{name}"))
    extras[f"{path}/.gitignore"] = GeneratedFile(b"*\n")
    for program in real.glob("bin/*"):
        if program.is_file():
            extras[f"{path}/bin/{program.name}"] = _program(program, real, ours)
    for packages in (*real.glob("[Ll]ib*/*/site-packages"), *real.glob("Lib/site-packages")):
        line = (
            f"import os; {load_packages_line(str(packages))}; "
            f"os.environ.setdefault('STEPSTACK_ORIGINAL', {str(paths.root)!a}); "
            f"os.environ.setdefault('STEPSTACK_COPY', {str(paths.copy)!a}); "
            f"sys.path.insert(0, {str(PROBE)!a})\n"
        )
        folder = packages.relative_to(real).as_posix()
        extras[f"{path}/{folder}/stepstack.pth"] = GeneratedFile(line.encode())


def _program(file: Path, real: Path, ours: Path) -> FileSource:
    if re.fullmatch(r"(python|pypy)[\d.]*t?", file.name):
        if file.is_symlink():
            return Symlink(os.path.realpath(file))
        return CopiedFile.of(str(file), file.stat())
    if file.stat().st_size > _LARGEST_SCRIPT or b"\0" in (script := read_bytes(file) or b""):
        return GeneratedFile(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(file))} "$@"\n'))
    first, _, rest = script.partition(b"\n")
    if first.startswith(b"#!" + os.fsencode(real)):
        # A first line can hold neither a long path nor one with spaces.
        python = shlex.quote(str(ours / "bin/python"))
        launch = f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\" #'''\n"
        return GeneratedFile(os.fsencode(launch) + rest)
    return GeneratedFile(script.replace(os.fsencode(real), os.fsencode(ours)))
