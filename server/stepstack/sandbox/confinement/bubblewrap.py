"""Confinement on Linux: a read-only view of the machine, with the copy in the project's place."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Settings
from stepstack.sandbox.confinement.hidden import hidden_paths
from stepstack.sandbox.process import run_process
from stepstack.workspace.disk.reading import read_bytes

TMPDIR = "/tmp/confined"
"""Not /tmp itself, where a folder that a tool wants for itself may be shown read-only."""
APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

_ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
_TEMPORARY = ("/tmp", "/var/tmp")
_SYSTEM_IN_RUN = ("current-system", "opengl-driver", "wrappers")
_NETWORK_IN_RUN = (
    "systemd/resolve",
    "NetworkManager",
    "resolvconf",
    "nscd",
    "postgresql",
    "mysqld",
)
_IN_TEMPORARY = re.compile(r"(?:(?<![\w/.-])|(?<=file://))(?:/var)?/tmp/[^/\s:;'\"]+")


@dataclass(frozen=True)
class Mount:
    """A path that commands see at `target`. Without a source, what is there is hidden."""

    target: Path
    source: Path | None = None
    writable: bool = False
    disposable: bool = False
    """Writes succeed, and vanish when the command ends."""

    def arguments(self) -> list[str]:
        target, source = str(self.target), str(self.source)
        if self.source is None:
            is_folder = self.target.is_dir()
            return ["--tmpfs", target] if is_folder else ["--dev-bind", os.devnull, target]
        if self.disposable:
            return ["--overlay-src", source, "--tmp-overlay", target]
        return ["--bind" if self.writable else "--ro-bind-try", source, target]


def why_unavailable() -> str | None:
    """Return why bubblewrap cannot be used here, or None if it can."""
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap is not installed"


def how_to_fix() -> str:
    """Return what the user must do to get a working bubblewrap."""
    program = shutil.which("bwrap")
    install = "Install bubblewrap, for example with `sudo apt install bubblewrap`."
    if (read_bytes(APPARMOR_SWITCH) or b"").strip() != b"1":
        return "Allow bubblewrap to make user namespaces." if program else install
    path = os.path.realpath(program or "/usr/bin/bwrap")
    profile = f'abi <abi/4.0>, profile stepstack-bwrap "{path}" flags=(unconfined) {{ userns, }}'
    file = "/etc/apparmor.d/stepstack-bwrap"
    return ("" if program else f"{install} ") + (
        "AppArmor denies bubblewrap the user namespaces that it needs, as on Ubuntu 24.04. Allow "
        f"them with `echo {shlex.quote(profile)} | sudo tee {file} && "
        f"sudo apparmor_parser -r {file}`."
    )


def can_overlay(folder: Path) -> bool:
    """Check that a folder can be mounted with writes that are thrown away."""
    mount = Mount(folder, folder, disposable=True)
    return _probe(shutil.which("bwrap") or "bwrap", *mount.arguments()) is None


def confine(
    command: Sequence[str] | str,
    *,
    cwd: Path,
    mounts: Sequence[Mount],
    shown: Iterable[Path],
    network: bool,
    settings: Settings,
) -> list[str]:
    """Return the command line that runs `command` in the sandbox.

    `shown` are the things in the real temporary folders that stay readable.
    """
    # A read-only socket still connects, and Docker's in /run is a way out.
    hidden = [Mount(p) for p in (Path("/run").resolve(), *hidden_paths(settings)) if p.exists()]
    private = [Mount(Path(f).resolve(), writable=True) for f in _TEMPORARY if os.path.isdir(f)]
    in_run = _SYSTEM_IN_RUN + (_NETWORK_IN_RUN if network else ())
    shown = {*shown, *(Path("/run", name) for name in in_run)}
    readable = [Mount(path, path) for path in shown if path.is_dir() or path.is_file()]
    # Outer folders first; among equals, the later one wins.
    ordered = sorted([*private, *readable, *hidden, *mounts], key=lambda m: len(m.target.parts))
    covered = {mount.target for mount in mounts}
    read_only = [m.target for m in hidden if m.target.is_dir() and m.target not in covered]
    shell = [command] if isinstance(command, str) else ['exec "$@"', "sh", *command]
    return [
        shutil.which("bwrap") or "bwrap",
        *_ISOLATION,
        *(["--share-net"] if network else []),
        *(argument for mount in ordered for argument in mount.arguments()),
        *(argument for folder in read_only for argument in ("--remount-ro", str(folder))),
        *("--dir", TMPDIR, "--chdir", str(cwd), "--", "/bin/sh", "-c", *shell),
    ]


def named_in_temporary(texts: Iterable[str]) -> set[Path]:
    """Return the files and folders directly in the real temporary folders that the texts name."""
    named = {Path(path) for text in texts for path in _IN_TEMPORARY.findall(text)}
    return {path for path in named if os.path.isdir(path) or os.path.isfile(path)}


@cache
def _probe(program: str, *arguments: str) -> str | None:
    """Run bubblewrap and return its error, if any. Many systems install it and then block it."""
    command = [program, *_ISOLATION, *arguments, "/bin/sh", "-c", ":"]
    result = run_process(command, cwd=Path("/"), env={}, timeout=20, cancel=CancelToken())
    if result.status == 0:
        return None
    return f"bubblewrap is blocked ({result.output.strip() or f'status {result.status}'})"
