"""Where the things in the copy come from, other than the tree. A stamp changes when they do."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stepstack.workspace.disk.reading import content_hash, signature


@dataclass(frozen=True, slots=True)
class CopiedFile:
    file: str
    stamp: str

    @classmethod
    def of(cls, file: str, status: os.stat_result) -> "CopiedFile":
        return cls(file, f"{signature(status):x}")


@dataclass(frozen=True, slots=True)
class Symlink:
    target: str

    @property
    def stamp(self) -> str:
        return "->" + self.target


@dataclass(frozen=True, slots=True)
class GeneratedFile:
    content: bytes

    @property
    def stamp(self) -> str:
        return "=" + content_hash(self.content).hex()


FileSource = CopiedFile | Symlink | GeneratedFile


def copies_of(source: Path, path: str) -> Iterator[tuple[str, CopiedFile]]:
    """Yield a copied file for `source`, or for each file under it, by its path in the copy."""
    for file in source.rglob("*") if source.is_dir() else [source]:
        with suppress(OSError):
            if file.is_file() and file.suffix != ".lock":
                name = Path(path, file.relative_to(source)).as_posix()
                yield name, CopiedFile.of(str(file), file.stat())
