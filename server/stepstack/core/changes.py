"""Changes to files. Paths are relative to the project, with forward slashes."""

from collections.abc import Mapping
from dataclasses import dataclass

Contents = Mapping[str, bytes | None]
"""New bytes by path; None deletes the file."""


@dataclass(frozen=True)
class FileChange:
    """`before` is None for a created file, `after` for a deleted one."""

    path: str
    before: bytes | None
    after: bytes | None

    def reversed(self) -> "FileChange":
        return FileChange(self.path, self.after, self.before)
