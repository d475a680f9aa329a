"""What is kept of a session between processes. Its messages are in the project's journal.

A session gets its id before its first run, and so before its conversation has one.
"""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from stepstack.app.settings import user_folders
from stepstack.core.errors import SetupError

SESSION_FORMAT = 1
MOST_SESSIONS = 1000


@dataclass(frozen=True)
class SavedSession:
    id: str
    folder: str
    mode: str = "review"
    conversation: str | None = None


def new_session(folder: Path) -> SavedSession:
    with suppress(OSError):
        for file in _files()[MOST_SESSIONS:]:
            file.unlink()
    return SavedSession(secrets.token_hex(12), str(folder))


def save(session: SavedSession) -> None:
    file = _folder() / f"{session.id}.json"
    partial = file.with_suffix(f".{secrets.token_hex(4)}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(json.dumps({"version": SESSION_FORMAT, **asdict(session)}))
        partial.replace(file)
    except OSError as error:
        raise SetupError(
            f"Cannot write {file}: {error.strerror}. Free some space there, or set "
            "STEPSTACK_HOME to another folder."
        ) from None


def find(session: str) -> SavedSession | None:
    return _read(_folder() / f"{session}.json") if re.fullmatch(r"[0-9a-f]+", session) else None


def every_session() -> list[SavedSession]:
    return [session for file in _folder().glob("*.json") if (session := _read(file))]


def _folder() -> Path:
    return user_folders().state / "acp-sessions"


def _files() -> list[Path]:
    """Return the sessions' files, the latest first."""
    return sorted(_folder().glob("*.json"), key=lambda file: file.stat().st_mtime, reverse=True)


def _read(file: Path) -> SavedSession | None:
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads(file.read_bytes())
        if stored.pop("version") == SESSION_FORMAT:
            return SavedSession(**stored)
    return None
