"""A layer is the set of packages installed for one run, on top of the user's environment.

It has a part for each ecosystem, and each part is a folder that never changes once its install has
ended. A later install works on a copy. So a layer's name stands for its content, and rolling a run
back only has to go back to an earlier name.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from stepstack.workspace.disk.reading import read_bytes
from stepstack.workspace.paths import project_key

Ecosystem = Literal["python", "node", "cargo", "go"]
ECOSYSTEMS: tuple[Ecosystem, ...] = get_args(Ecosystem)

NODE_INDEX = "folders.json"
"""In the node part: the project path of each `node_modules` that it holds."""


@dataclass(frozen=True)
class Layer:
    parts: Mapping[Ecosystem, Path] = field(default_factory=dict)
    prefix: str = ""
    """The folder that it was installed for, if that is only a part of the project."""

    @classmethod
    def load(cls, folder: Path, name: str) -> "Layer":
        """Return the layer of that name, without any part that has been cleared away since."""
        name, _, origin = name.partition("@")
        key, _, prefix = origin.partition("@")
        if key:
            folder = folder.parents[2] / key / folder.parent.name / folder.name
        named = {part.partition("-")[0]: folder / part for part in name.split("+")}
        return cls({e: named[e] for e in ECOSYSTEMS if e in named and named[e].is_dir()}, prefix)

    @property
    def name(self) -> str:
        return "+".join(sorted(part.name for part in self.parts.values()))

    def node_modules(self) -> dict[str, Path]:
        """Return the path of each `node_modules`, without `prefix`, and the folder it is under."""
        part = self.parts.get("node")
        if part is None:
            return {}
        return dict.fromkeys(json.loads(read_bytes(part / NODE_INDEX) or b"[]"), part)

    def variables(self) -> dict[str, str]:
        """Return the environment variables that make tools use the layer."""
        names: dict[Ecosystem, tuple[str, ...]] = {
            "python": ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "STEPSTACK_PACKAGES"),
            "cargo": ("CARGO_HOME",),
            "go": ("GOMODCACHE",),
        }
        return {name: str(part) for e, part in self.parts.items() for name in names.get(e, ())}

    def program_folders(self) -> list[Path]:
        """Return the folders that go first on PATH."""
        python = "Scripts" if os.name == "nt" else "bin"
        folders: dict[Ecosystem, str] = {"python": python, "cargo": "bin", "go": "bin"}
        return [part / folders[e] for e, part in self.parts.items() if e in folders]


def ecosystems_in(name: str) -> set[str]:
    """Return the ecosystems for which the layer of that name has packages."""
    return {part.partition("-")[0] for part in name.partition("@")[0].split("+") if part}


def name_from_above(name: str, folder: Path, prefix: str) -> str:
    """Return the name of a folder's layer for the project that holds the folder at `prefix`."""
    return f"{name}@{project_key(folder)}@{prefix}" if name else ""
