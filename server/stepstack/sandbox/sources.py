"""Where the things in the copy come from, other than the tree. A stamp changes when they do."""

import os
from dataclasses import dataclass

from stepstack.workspace.reading import content_hash, signature


@dataclass(frozen=True, slots=True)
class Mirror:
    file: str
    stamp: str

    @classmethod
    def of(cls, file: str, status: os.stat_result) -> "Mirror":
        return cls(file, f"{signature(status):x}")


@dataclass(frozen=True, slots=True)
class Link:
    target: str

    @property
    def stamp(self) -> str:
        return "->" + self.target


@dataclass(frozen=True, slots=True)
class Written:
    content: bytes

    @property
    def stamp(self) -> str:
        return "=" + content_hash(self.content).hex()


Source = Mirror | Link | Written
