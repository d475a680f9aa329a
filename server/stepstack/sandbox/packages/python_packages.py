"""The Python part of a layer: a virtual environment that also loads the user's packages."""

import csv
import json
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote, urlparse

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.sandbox.environment import command_environment
from stepstack.sandbox.process import run_process
from stepstack.workspace.disk.reading import read_bytes

_LINK_FILE = "zz-stepstack.pth"
"""Read last, so that the layer's own packages come before the user's."""
_PREFIX_FILE = "users-prefix"
"""Names the user's environment, for the import hook in `probe/sitecustomize.py`."""

_DESCRIBE = """
import sys; sys.path[:] = filter(None, sys.path)
import glob, json, os, site, sysconfig
if sys.argv[2:]:
    import venv; venv.create(sys.argv[1], symlinks=os.name != "nt")
known = site.getsitepackages() + [site.getusersitepackages()]
library = sysconfig.get_paths()["stdlib"]
print("\\n" + json.dumps({
    "prefix": sys.prefix,
    "version": "python%d.%d" % sys.version_info[:2],
    "packages": [folder for folder in sys.path if folder in known],
    "pip": glob.glob(os.path.join(library, "ensurepip", "_bundled", "pip-*.whl"))
    + glob.glob("/usr/share/python-wheels/pip-*.whl"),
}))
"""


def load_packages_line(folder: str) -> str:
    """Return a `.pth` line that loads the user's packages without writing bytecode."""
    return (
        "import site, sys; was = sys.dont_write_bytecode; sys.dont_write_bytecode = True; "
        f"site.addsitedir({folder!a}); sys.dont_write_bytecode = was"
    )


def python_of(part: Path) -> Path:
    return part / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def replaces_python(part: Path) -> bool:
    """Check whether an installer chose another version of Python than the user's."""
    return not (part / _PREFIX_FILE).exists()


def link_to_user(part: Path, python: str, cancel: CancelToken) -> None:
    """Create the environment if it is missing, and make it load the packages of `python`."""
    create = [] if (part / "pyvenv.cfg").exists() else ["create"]
    command = [python, "-B", "-c", _DESCRIBE, str(part), *create]
    result = run_process(command, cwd=part, env=command_environment(), timeout=120, cancel=cancel)
    if result.status:
        raise SetupError(
            f"{python} could not make a virtual environment for new packages: "
            f"{result.output.strip()[-300:]}. Install its `venv` module."
        )
    user = json.loads(result.output.strip().rpartition("\n")[2])
    packages = part / ("Lib" if os.name == "nt" else f"lib/{user['version']}") / "site-packages"
    if not packages.is_dir():
        return
    # Environments made by uv have no pip, which can run from the wheel that Python comes with.
    lines = [*map(load_packages_line, user["packages"]), *user["pip"][:1]]
    (packages / _LINK_FILE).write_text("\n".join(lines) + "\n", encoding="utf-8")
    (part / _PREFIX_FILE).write_bytes(os.fsencode(user["prefix"]))
    for name in ("pip", "pip3"):
        if os.name == "nt":
            python_of(part).with_name(f"{name}.cmd").write_text('@"%~dp0python.exe" -m pip %*\n')
        elif not (program := part / "bin" / name).exists():
            launch = (
                f'#!/bin/sh\nPIP_PYTHON= exec {shlex.quote(str(python_of(part)))} -m pip "$@"\n'
            )
            program.write_bytes(os.fsencode(launch))
            program.chmod(0o755)


def copy_environment(source: Path, target: Path) -> None:
    """Copy an environment, and point its scripts at their new place."""
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    for program in python_of(target).parent.iterdir():
        _replace_path(program, source, target)


def point_at_project(part: Path, copy: Path, root: Path) -> list[str]:
    """Make installs of the project itself follow the files being checked.

    An editable install is pointed at `root`, which each copy stands in for. Any other would hide
    later edits behind a frozen version, so it is removed. Return the names of those.
    """
    removed = []
    for packages in site_packages(part):
        for pointer in (*packages.glob("*.pth"), *packages.glob("_*editable*.py")):
            _replace_path(pointer, copy, root)
        for info in packages.glob("*.dist-info"):
            origin = _origin(info)
            is_project = origin and (origin.is_relative_to(copy) or origin.is_relative_to(root))
            if is_project and not _is_editable(info):
                removed.append(info.name.partition("-")[0])
                _uninstall(info, part)
    return removed


def site_packages(part: Path) -> list[Path]:
    folders = (*part.glob("lib/*/site-packages"), part / "Lib/site-packages")
    return [folder for folder in folders if folder.is_dir()]


def requested_packages(part: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and version of each package that was asked for, not merely needed by one."""
    infos = [info for packages in site_packages(part) for info in packages.glob("*.dist-info")]
    for info in sorted(infos):
        if (info / "REQUESTED").exists() and not _origin(info):
            package = Distribution.at(info)
            if package.metadata["Name"]:
                yield package.metadata["Name"], package.version


def _direct_url(info: Path) -> dict[str, object]:
    with suppress(ValueError):
        if isinstance(data := json.loads(read_bytes(info / "direct_url.json") or b""), dict):
            return data
    return {}


def _origin(info: Path) -> Path | None:
    """Return the source folder that a package was installed from, if it came from one."""
    data = _direct_url(info)
    path = unquote(urlparse(str(data.get("url"))).path)
    return Path(path.lstrip("/") if os.name == "nt" else path) if "dir_info" in data else None


def _is_editable(info: Path) -> bool:
    details = _direct_url(info).get("dir_info")
    return isinstance(details, dict) and bool(details.get("editable"))


def _uninstall(info: Path, part: Path) -> None:
    rows = csv.reader(os.fsdecode(read_bytes(info / "RECORD") or b"").splitlines())
    for file in ((info.parent / row[0]).resolve() for row in rows if row):
        if file.is_relative_to(part):
            with suppress(OSError):
                file.unlink()
                os.removedirs(file.parent)
    shutil.rmtree(info, ignore_errors=True)


def _replace_path(file: Path, old: Path, new: Path) -> None:
    text = b"" if file.is_symlink() else read_bytes(file) or b""
    if os.fsencode(old) in text and b"\0" not in text:
        file.write_bytes(text.replace(os.fsencode(old), os.fsencode(new)))
