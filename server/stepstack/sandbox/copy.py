"""A checked-out copy of the project, in which commands run."""

import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Settings
from stepstack.sandbox.confinement.bubblewrap import TMPDIR, Mount, confine
from stepstack.sandbox.environment import command_environment, prepend
from stepstack.sandbox.folders import PROBE, CopyPaths
from stepstack.sandbox.interpreter import editable_pointers
from stepstack.sandbox.process import Result, run_process
from stepstack.sandbox.sync.layout import OUTSIDE_VENV, CopyLayout

_TOOL_CACHES = {
    "GOCACHE": "go",
    "npm_config_cache": "npm",
    "UV_CACHE_DIR": "uv",
    "MPLCONFIGDIR": "matplotlib",
    "CCACHE_DIR": "ccache",
}


@dataclass(frozen=True)
class Copy:
    _paths: CopyPaths
    _layout: CopyLayout
    _settings: Settings
    _python: str | None
    _whole: bool
    """False for a lone file, whose folder may hold much else, even the interpreter."""

    @property
    def path(self) -> Path:
        """Return the folder in which Stepstack reads the copy."""
        return self._paths.copy

    @property
    def inside(self) -> Path:
        """Return the folder in which commands see the copy."""
        return self._paths.root if self._paths.confined and self._whole else self.path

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
    ) -> Result:
        """Run a command, with the project's interpreter first on PATH.

        A string goes to the shell.
        """
        variables = self._environment(env or {}, cwd)
        if self._paths.confined:
            command = self._confined(command, variables, cwd)
        elif self._whole:
            command = self._redirected(command)
        start = self.path if self._paths.confined else self.path / cwd
        return run_process(command, cwd=start, env=variables, timeout=timeout, cancel=cancel)

    def _environment(self, extra: Mapping[str, str], cwd: str) -> dict[str, str]:
        paths = self._paths
        env = command_environment(self._settings.api_key)
        if self._python:
            programs = Path(self._python).parent
            prepend(env, "PATH", programs)
            env.pop("VIRTUAL_ENV", None)
            if (programs.parent / "pyvenv.cfg").is_file():
                env["VIRTUAL_ENV"] = str(programs.parent)
        env["UV_NO_SYNC"] = "1"  # `uv run` would reinstall the project from the copy.
        if paths.confined:
            env |= {name: str(paths.caches / tool) for name, tool in _TOOL_CACHES.items()}
            env |= dict.fromkeys(("TMPDIR", "TMP", "TEMP"), TMPDIR)
        env |= extra
        if not paths.confined and self._whole:
            env = {name: self._redirected_paths(value) for name, value in env.items()}
            env |= {"STEPSTACK_ORIGINAL": str(paths.root), "STEPSTACK_COPY": str(self.path)}
        if self.inside == self.path:
            prepend(env, "GIT_CEILING_DIRECTORIES", self.path.parent)
        env |= {"PWD": str(self.inside / cwd), "STEPSTACK_BYTECODE": str(paths.caches / "python")}
        prepend(env, "PYTHONPATH", PROBE)
        return env

    def _confined(self, command: Sequence[str] | str, env: dict[str, str], cwd: str) -> list[str]:
        paths = self._paths
        mounts = [
            Mount(self.inside, self.path, writable=True),
            Mount(paths.scratch, paths.scratch, writable=True),
            Mount(paths.caches, paths.caches, writable=True),
            *self._layout.mounts,
        ]
        words = [command] if isinstance(command, str) else command
        links = (source.stamp for source in self._layout.extras.values())
        searched = (value for name, value in env.items() if re.search("PATH|HOME|PREFIX", name))
        needed = [*words, *searched, *links, str(paths.root), sys.prefix]
        if self._python:
            needed += [os.path.realpath(self._python), editable_pointers(self._python)]
        return confine(
            command, cwd=self.inside / cwd, mounts=mounts, needed=needed, settings=self._settings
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
        if Path(word).is_relative_to(self._paths.folder):
            return word
        if any((folder / "conda-meta").is_dir() for folder in (Path(word), *Path(word).parents)):
            return word  # A conda environment is used where it is.
        return str(self.path / Path(word).relative_to(root))
