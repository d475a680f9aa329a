"""A checked-out copy of the project, in which commands run."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Settings
from stepstack.sandbox.confinement import seatbelt
from stepstack.sandbox.confinement.bubblewrap import TMPDIR, Mount, confine, named_in_temporary
from stepstack.sandbox.confinement.hidden import hidden_paths
from stepstack.sandbox.copy_folders import PROBE, CopyPaths
from stepstack.sandbox.environment import command_environment, prepend
from stepstack.sandbox.interpreter import editable_pointers
from stepstack.sandbox.packages.layer import Layer
from stepstack.sandbox.packages.python_packages import python_of, replaces_python
from stepstack.sandbox.process import Result, ServerProcess, run_process
from stepstack.sandbox.sync.layout import OUTSIDE_VENV, CopyLayout

_TOOL_CACHES = {
    "GOCACHE": "go",
    "npm_config_cache": "npm",
    "UV_CACHE_DIR": "uv",
    "MPLCONFIGDIR": "matplotlib",
    "CCACHE_DIR": "ccache",
}

_NAMES_FOLDERS = re.compile("PATH|HOME|PREFIX|^(PIP|UV)_(.*INDEX|FIND_LINKS|CONFIG)|^GOPROXY")
_LARGEST_TEMPORARY_FILE = 50_000_000


@dataclass(frozen=True)
class Access:
    """What commands may use besides the copy."""

    layer: Layer = field(default_factory=Layer)
    writable: Sequence[Path] = ()
    """The parts of the layer that they may change."""
    network: bool = False
    temporary: Path | None = None
    """A folder that serves as /tmp under bubblewrap, instead of a new one for each command."""


@dataclass(frozen=True)
class Copy:
    _paths: CopyPaths
    _layout: CopyLayout
    _settings: Settings
    _python: str | None
    _whole: bool
    """False for a lone file, whose folder may hold much else, even the interpreter."""
    _confined: bool
    access: Access

    @property
    def path(self) -> Path:
        """Return the folder in which Stepstack reads the copy."""
        return self._paths.copy

    @property
    def inside(self) -> Path:
        """Return the folder in which commands see the copy."""
        return self._paths.root if self._paths.mounted and self._whole else self.path

    @property
    def scratch(self) -> Path:
        """Return a writable folder with the same path on both sides, kept between checkouts."""
        return self._paths.scratch

    @property
    def left_out(self) -> Sequence[str]:
        """Return the ignored paths that are too large to copy and cannot be mounted."""
        return self._layout.left_out

    def run(
        self,
        command: Sequence[str] | str,
        *,
        timeout: float,
        cancel: CancelToken,
        env: Mapping[str, str] | None = None,
        cwd: str = "",
        programs: Sequence[Path] = (),
        on_output: Callable[[bytes], None] | None = None,
    ) -> Result:
        """Run a command, with the project's interpreter first on PATH.

        A string goes to the shell. `programs` are folders that come even earlier on PATH.
        """
        command, start, variables = self._prepared(command, env or {}, cwd, programs)
        return run_process(
            command, cwd=start, env=variables, timeout=timeout, cancel=cancel, on_output=on_output
        )

    def start(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        cwd: str = "",
        programs: Sequence[Path] = (),
    ) -> ServerProcess:
        """Start a command that outlives the checkout. It is confined as `run` would confine it."""
        return ServerProcess(*self._prepared(command, env, cwd, programs))

    @property
    def surroundings(self) -> object:
        """Return a value that changes when a started command would be given other folders."""
        return self._layout.mounts, self.access, self._python

    def _prepared(
        self,
        command: Sequence[str] | str,
        env: Mapping[str, str],
        cwd: str,
        programs: Sequence[Path] = (),
    ) -> tuple[Sequence[str] | str, Path, dict[str, str]]:
        """Return the command line, the folder and the environment with which to start it."""
        variables = self._environment(env, cwd, programs)
        part = self.access.layer.parts.get("python")
        if part and not isinstance(command, str) and command[0] == self._python:
            command = [str(python_of(part)), *command[1:]] if replaces_python(part) else command
        if self._paths.mounted:
            command = self._in_bubblewrap(command, variables, cwd)
        else:
            command = self._redirected(command) if self._whole else command
            command = self._in_seatbelt(command) if self._confined else command
        return command, self.path if self._paths.mounted else self.path / cwd, variables

    def _environment(
        self, extra: Mapping[str, str], cwd: str, first: Sequence[Path]
    ) -> dict[str, str]:
        paths = self._paths
        env = command_environment(self._settings.api_key)
        if self._python:
            programs = Path(self._python).parent
            prepend(env, "PATH", programs)
            env.pop("VIRTUAL_ENV", None)
            if (programs.parent / "pyvenv.cfg").is_file():
                env["VIRTUAL_ENV"] = str(programs.parent)
        env["UV_NO_SYNC"] = "1"  # `uv run` would reinstall the project from the copy.
        if self._confined:
            env |= {name: str(paths.caches / tool) for name, tool in _TOOL_CACHES.items()}
        if (layer := self.access.layer).parts:
            env |= layer.variables() | {"STEPSTACK_ROOT": str(self.inside)}
            prepend(env, "PATH", *layer.program_folders())
        if paths.mounted:
            env |= dict.fromkeys(("TMPDIR", "TMP", "TEMP"), TMPDIR)
        env |= extra
        prepend(env, "PATH", *first)
        if not paths.mounted and self._whole:
            env = {name: self._redirected_paths(value) for name, value in env.items()}
            env |= {"STEPSTACK_ORIGINAL": str(paths.root), "STEPSTACK_COPY": str(self.path)}
        if self.inside == self.path:
            prepend(env, "GIT_CEILING_DIRECTORIES", self.path.parent)
        env |= {"PWD": str(self.inside / cwd), "STEPSTACK_BYTECODE": str(paths.caches / "python")}
        prepend(env, "PYTHONPATH", PROBE)
        return env

    @property
    def _network(self) -> bool:
        return self.access.network or self._settings.sandbox_network

    def _in_seatbelt(self, command: Sequence[str] | str) -> list[str]:
        paths = self._paths
        policy = seatbelt.profile(
            temporary=map(Path, ("/tmp", "/var/tmp", tempfile.gettempdir())),
            protected=[paths.root],
            hidden=hidden_paths(self._settings),
            readable=[paths.folder, *self.access.layer.parts.values()],
            writable=[self.path, paths.scratch, paths.caches, *self.access.writable],
            network=self._network,
        )
        return seatbelt.confine(command, policy)

    def _in_bubblewrap(
        self, command: Sequence[str] | str, env: dict[str, str], cwd: str
    ) -> list[str]:
        paths, access = self._paths, self.access
        mounts = [
            Mount(self.inside, self.path, writable=True),
            Mount(paths.scratch, paths.scratch, writable=True),
            Mount(paths.caches, paths.caches, writable=True),
            *self._layout.mounts,
            *(Mount(p, p, writable=p in access.writable) for p in access.layer.parts.values()),
        ]
        words = [command] if isinstance(command, str) else command
        links = (source.stamp for source in self._layout.extras.values())
        searched = (value for name, value in env.items() if _NAMES_FOLDERS.search(name))
        needed = [*searched, *links, str(paths.root), sys.prefix]
        if self._python:
            needed += [os.path.realpath(self._python), editable_pointers(self._python)]
        named = named_in_temporary(words)
        if access.temporary:
            mounts.insert(0, Mount(Path("/tmp").resolve(), access.temporary, writable=True))
            named = {path for path in named if _stays_shown(path, access.temporary)}
        shown = named | named_in_temporary(needed)
        start = self.inside / cwd
        return confine(
            command,
            cwd=start,
            mounts=mounts,
            shown=shown,
            network=self._network,
            settings=self._settings,
        )

    def _redirected(self, command: Sequence[str] | str) -> Sequence[str] | str:
        """Change paths into the project into paths into the copy, for want of a mount."""
        if not isinstance(command, str):
            return [self._redirected_path(word) for word in command]
        root = re.escape(str(self._paths.root))
        command = re.sub(
            rf"(?<![\w/.-]){root}(?:[/\\][^\s'\";:&|<>)]*|(?![^\s'\";:&|<>)]))",
            lambda match: self._redirected_path(match[0]),
            command,
        )
        if os.name == "nt":
            return command
        # A command that sets its own PYTHONPATH would lose the import hook.
        return re.sub(r"\bPYTHONPATH=", lambda m: f"{m[0]}{shlex.quote(str(PROBE))}:", command)

    def _redirected_paths(self, value: str) -> str:
        return os.pathsep.join(map(self._redirected_path, value.split(os.pathsep)))

    def _redirected_path(self, word: str) -> str:
        root, venv = self._paths.root, self._layout.outside_venv
        if venv and word.startswith(str(venv)) and venv in (Path(word), *Path(word).parents[:2]):
            return str(self.path / OUTSIDE_VENV / Path(word).relative_to(venv))
        if not word.startswith(str(root)) or not Path(word).is_relative_to(root):
            return word
        if Path(word).is_relative_to(self._paths.folder.parent):
            return word
        if any((folder / "conda-meta").is_dir() for folder in (Path(word), *Path(word).parents)):
            return word  # A conda environment is used where it is.
        return str(self.path / Path(word).relative_to(root))


def _stays_shown(real: Path, temporary: Path) -> bool:
    """Check whether something in the real /tmp should be mounted over a run's own /tmp.

    A mount is read-only and would hide the run's files. So a small file is copied in instead.
    """
    if real.parent != Path("/tmp"):
        return True
    ours = temporary / real.name
    if real.is_dir():
        return not ours.is_symlink() and not any(files for _, _, files in os.walk(ours))
    if os.path.lexists(ours):
        return ours.is_file() and real.stat().st_size > _LARGEST_TEMPORARY_FILE
    if real.stat().st_size > _LARGEST_TEMPORARY_FILE:
        return True
    with suppress(OSError):
        shutil.copyfile(real, ours)
    return False
