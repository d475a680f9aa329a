"""What a delivery records, outside the project, so that it can be rolled back or undone."""

import base64
import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError
from stepstack.workspace.delivery.writing import flush_folder, write_new

VERSION = 1
_MOST_REMEMBERED = 2000


@dataclass(frozen=True)
class PendingDelivery:
    """A delivery in progress. Its file exists from before the first write until after the last."""

    changes: tuple[FileChange, ...]
    old_modes: dict[str, int]
    new_folders: list[str]

    @cached_property
    def changing_paths(self) -> set[str]:
        return {*self.new_folders, *(change.path for change in self.changes)}

    def save(self, file: Path) -> None:
        changes = [[c.path, _to_text(c.before), _to_text(c.after)] for c in self.changes]
        _save(file, changes=changes, old_modes=self.old_modes, new_folders=self.new_folders)

    @classmethod
    def load(cls, file: Path) -> "PendingDelivery":
        try:
            data = _load(file)
            changes = (
                FileChange(p, _to_bytes(old), _to_bytes(new)) for p, old, new in data["changes"]
            )
            return cls(tuple(changes), data["old_modes"], data["new_folders"])
        except (OSError, ValueError, KeyError, TypeError):
            raise DeliveryError(
                f"A delivery was interrupted, and its record {file} is damaged or from a newer "
                "Stepstack. Upgrade, or check the project's files and delete the record."
            ) from None


@dataclass
class UndoHints:
    """What an undo needs and the changed contents do not say."""

    deleted_modes: dict[str, int] = field(default_factory=dict)
    """The modes of files that we deleted, or made no longer executable."""
    own_folders: list[str] = field(default_factory=list)
    """Folders that the user had made and left empty before we put a file in them."""

    def save(self, file: Path) -> None:
        modes = dict(list(self.deleted_modes.items())[-_MOST_REMEMBERED:])
        _save(file, deleted_modes=modes, own_folders=self.own_folders[-_MOST_REMEMBERED:])

    @classmethod
    def load(cls, file: Path) -> "UndoHints":
        try:
            data = _load(file)
            return cls(data["deleted_modes"], data["own_folders"])
        except (OSError, ValueError, KeyError, TypeError):
            return cls()


def _save(file: Path, **data: object) -> None:
    draft = file.with_suffix(".draft")
    try:
        write_new(draft, json.dumps({"version": VERSION, **data}).encode(), 0o600)
        os.replace(draft, file)
    finally:
        draft.unlink(missing_ok=True)
    flush_folder(file.parent)


def _load(file: Path) -> Any:
    data = json.loads(file.read_bytes())
    if data["version"] != VERSION:
        raise ValueError(data["version"])
    return data


def _to_text(content: bytes | None) -> str | None:
    return None if content is None else base64.b64encode(content).decode()


def _to_bytes(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)
