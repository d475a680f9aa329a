"""Confinement on Linux: a read-only view of the machine, with the copy in the project's place."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Settings
from stepstack.sandbox.process import run_process

TMPDIR = "/tmp/confined"
"""Not /tmp itself, where a folder that a tool wants for itself may be shown read-only."""

_ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .oci .netrc .git-credentials .pypirc .npmrc .pgpass .env
    .password-store .vault-token .terraform.d .ollama .codex .claude .claude.json .gemini .mozilla
    .bash_history .zsh_history .python_history .bashrc .bash_profile .profile .zshrc .zshenv
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .huggingface
    .gradle/gradle.properties .cache/huggingface/token .cache/huggingface/stored_tokens
    .local/share/keyrings .local/share/python_keyring .local/share/uv/credentials
""".split()  # noqa: SIM905
_CREDENTIALS_IN_CONFIG = """
    gcloud gh hub glab-cli git/credentials github-copilot op rclone sops containers fish
    pypoetry/auth.toml google-chrome chromium Code
""".split()  # noqa: SIM905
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
_IN_TEMPORARY = re.compile(r"(?<![\w/.-])(?:/var)?/tmp/[^/\s:;'\"]+")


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


def why_unavailable(settings: Settings) -> str | None:
    """Return why commands cannot be confined here, or None if they can."""
    if not settings.sandbox:
        return "the `sandbox` setting is off"
    if sys.platform != "linux":
        return "there is a sandbox only on Linux"
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap is not installed"


def can_overlay(folder: Path) -> bool:
    """Check that a folder can be mounted with writes that are thrown away."""
    mount = Mount(folder, folder, disposable=True)
    return _probe(shutil.which("bwrap") or "bwrap", *mount.arguments()) is None


def confine(
    command: Sequence[str] | str,
    *,
    cwd: Path,
    mounts: Sequence[Mount],
    needed: Iterable[str],
    settings: Settings,
) -> list[str]:
    """Return the command line that runs `command` in the sandbox.

    `needed` is text that may name things in the temporary folder, which then stay readable.
    """
    hidden = _hidden(settings)
    private = [Mount(Path(f).resolve(), writable=True) for f in _TEMPORARY if os.path.isdir(f)]
    named = {Path(path) for text in needed for path in _IN_TEMPORARY.findall(text)}
    in_run = _SYSTEM_IN_RUN + (_NETWORK_IN_RUN if settings.sandbox_network else ())
    shown = {*named, *(Path("/run", name) for name in in_run)}
    readable = [Mount(path, path) for path in shown if path.is_dir() or path.is_file()]
    # Outer folders first; among equals, the later one wins.
    ordered = sorted([*private, *readable, *hidden, *mounts], key=lambda m: len(m.target.parts))
    covered = {mount.target for mount in mounts}
    read_only = [m.target for m in hidden if m.target.is_dir() and m.target not in covered]
    shell = [command] if isinstance(command, str) else ['exec "$@"', "sh", *command]
    return [
        shutil.which("bwrap") or "bwrap",
        *_ISOLATION,
        *(["--share-net"] if settings.sandbox_network else []),
        *(argument for mount in ordered for argument in mount.arguments()),
        *(argument for folder in read_only for argument in ("--remount-ro", str(folder))),
        *("--dir", TMPDIR, "--chdir", str(cwd), "--", "/bin/sh", "-c", *shell),
    ]


def _hidden(settings: Settings) -> list[Mount]:
    home = Path(os.path.expanduser("~"))
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    paths = [
        Path("/run"),  # A read-only socket still connects, and Docker's is a way out.
        settings.folders.config,
        settings.folders.state,
        settings.folders.cache,
        *(home / name for name in _CREDENTIALS),
        *(config / name for name in _CREDENTIALS_IN_CONFIG),
    ]
    return [Mount(path) for path in sorted({p.resolve() for p in paths if os.path.exists(p)})]


@cache
def _probe(program: str, *arguments: str) -> str | None:
    """Run bubblewrap and return its error, if any. Many systems install it and then block it."""
    command = [program, *_ISOLATION, *arguments, "/bin/sh", "-c", ":"]
    result = run_process(command, cwd=Path("/"), env={}, timeout=20, cancel=CancelToken())
    if result.status == 0:
        return None
    return f"bubblewrap is blocked ({result.output.strip() or f'status {result.status}'})"
