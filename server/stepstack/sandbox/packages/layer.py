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

Ecosystem = Literal["python", "node", "cargo", "go"]
ECOSYSTEMS: tuple[Ecosystem, ...] = get_args(Ecosystem)

NODE_INDEX = "folders.json"
"""In the node part: the project path of each `node_modules` that it holds."""


@dataclass(frozen=True)
class Layer:
    parts: Mapping[Ecosystem, Path] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path, name: str) -> "Layer":
        """Return the layer of that name, without any part that has been cleared away since."""
        named = {part.partition("-")[0]: folder / part for part in name.split("+")}
        return cls({e: named[e] for e in ECOSYSTEMS if e in named and named[e].is_dir()})

    @property
    def name(self) -> str:
        return "+".join(sorted(part.name for part in self.parts.values()))

    def node_modules(self) -> dict[str, Path]:
        """Return the project path of each installed `node_modules`, and the folder it is under."""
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
