"""Builds the command line of a program that `hydra.main` decorates."""

import posixpath
import re
from functools import partial
from itertools import islice

from stepstack.scripts.entrypoints.abstract_values import (
    UNKNOWN,
    CallArguments,
    Function,
    LibraryObject,
    Native,
    Value,
)
from stepstack.scripts.entrypoints.interface import Interface
from stepstack.scripts.entrypoints.program import Program

_MOST_MODULES = 300
_BUILDS_CONFIG = re.compile(r"ConfigStore|hydra_zen|SearchPathPlugin")
_USES_ALL_KEYS = re.compile(r"(?:\*\* *|to_container\(|to_object\()([\w.]+)|(\w+)\.items\(\)")


def call_hydra_main(program: Program, path: str, arguments: CallArguments) -> Value:
    """Return the decorator that `hydra.main(...)` makes in the file `path`."""
    return Native(partial(_HydraMain, program, path, arguments))


class _HydraMain(LibraryObject):
    """A decorated function, which reads the command line when it is called."""

    def __init__(
        self, program: Program, path: str, settings: CallArguments, decorated: CallArguments
    ) -> None:
        self._program, self._path, self._settings = program, path, settings
        function = decorated.get("", 0)
        summary = function.summary if isinstance(function, Function) else ""
        self.interface = Interface("hydra", summary)

    def attribute(self, name: str) -> Value:
        return UNKNOWN

    def call(self, arguments: CallArguments) -> Value:
        if self.interface.hydra is None:
            self._read()
        self._program.parse_with(self.interface)
        return UNKNOWN

    def _read(self) -> None:
        from stepstack.scripts.entrypoints.hydra_config import ConfigFolder

        interface = self.interface
        folder = self._settings.get("config_path", 0, ".")
        name = self._settings.get("config_name", 1)
        if not isinstance(folder, str) or not isinstance(name, str):
            interface.accept_anything()
            return
        folder = posixpath.normpath(posixpath.join(posixpath.dirname(self._path), folder))
        files = ConfigFolder(self._program.sources, "" if folder == "." else f"{folder}/")
        interface.options += files.read(name.removesuffix(".yaml"))
        config = interface.hydra = files.config
        config.code += self._code(files.targets)
        for found in _USES_ALL_KEYS.findall(config.code):
            config.passed_whole.add("".join(found).rpartition(".")[2])
        if files.incomplete or _BUILDS_CONFIG.search(config.code):
            interface.accept_anything()

    def _code(self, targets: set[str]) -> str:
        """Return the text of the program, what it imports, and the modules named by `_target_`."""
        sources, roots = self._program.sources, self._program.roots
        reached = islice(sources.imported_by(self._path, roots), _MOST_MODULES)
        paths = [self._path, *(path for path, in_project in reached if in_project)]
        stems = (sources.find(target.rpartition(".")[0], roots) for target in sorted(targets))
        paths += [path for stem in stems if stem and (path := sources.file_of(stem))]
        return "\n".join(map(sources.text, dict.fromkeys(paths)))
