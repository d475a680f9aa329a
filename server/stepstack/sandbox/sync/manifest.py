"""What each file in the copy was made from, and how it looked once written."""

import marshal
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

VERSION = 1


@dataclass(frozen=True)
class Manifest:
    created: int
    files: dict[str, tuple[str, int, int]]
    """The source's stamp, and the signature and time of the file in the copy."""

    @classmethod
    def load(cls, file: Path) -> "Manifest":
        """Read a manifest. An unreadable one is empty, and the copy is then made afresh."""
        with suppress(OSError, ValueError, EOFError, TypeError):
            version, created, files = marshal.loads(file.read_bytes())
            if version == VERSION and files:
                return cls(created, files)
        return cls(time.time_ns(), {})

    def save(self, file: Path) -> None:
        file.write_bytes(marshal.dumps((VERSION, self.created, self.files), 2))
