"""Batches of file changes, with each content stored once."""

import hashlib
import zlib
from collections.abc import Iterable
from typing import Literal

from stepstack.core.changes import FileChange
from stepstack.journal.database import Database

Kind = Literal["work", "delivering", "remaining", "delivered", "hook"]
"""`remaining` is the work that will be left once `delivering` has arrived. `hook` is what a git
hook changed while it refused the run's commit."""


class ChangeLog:
    def __init__(self, database: Database, run: str) -> None:
        self._database = database
        self._run = run

    def add(self, kind: Kind, batch: int, changes: Iterable[FileChange]) -> None:
        with self._database.transaction():
            for change in changes:
                self._database.rows(
                    "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    *(self._run, kind, batch, change.path),
                    *(self._store(change.before), self._store(change.after)),
                    *(change.was_executable, change.executable),
                )

    def net(self, kind: Kind, after: int = -1, through: int = 2**62) -> tuple[FileChange, ...]:
        """Return the combined effect of a range of batches."""
        ends: dict[str, tuple[str | None, str | None]] = {}
        bits: dict[str, tuple[bool | None, bool | None]] = {}
        with self._database.transaction():
            for path, old, new, *stored in self._database.rows(
                "SELECT path, before, after, was_executable, executable FROM changes "
                "WHERE run = ? AND kind = ? AND batch > ? AND batch <= ? ORDER BY batch",
                *(self._run, kind, after, through),
            ):
                first, _ = ends[path] = (ends[path][0] if path in ends else old, new)
                was, now = (None if bit is None else bool(bit) for bit in stored)
                first_bit, last_bit = bits.get(path, (None, None))
                was = None if first is None else was if first_bit is None else first_bit
                now = None if new is None else last_bit if now is None else now
                bits[path] = (was, now)
            changes = (
                FileChange(path, self._load(old), self._load(new), *_changed(*bits[path]))
                for path, (old, new) in sorted(ends.items())
                if old != new or bits[path][1] not in (None, bits[path][0])
            )
            return tuple(changes)

    def latest_paths(self, kind: Kind, most: int) -> list[str]:
        """Return the paths of the last `most` changes, each once and the latest last."""
        sql = "SELECT path FROM changes WHERE run = ? AND kind = ? ORDER BY batch DESC, rowid DESC"
        rows = self._database.rows(f"{sql} LIMIT ?", self._run, kind, most)
        return [*dict.fromkeys(path for (path,) in rows)][::-1]

    def batches(self, kind: Kind) -> list[int]:
        sql = "SELECT DISTINCT batch FROM changes WHERE run = ? AND kind = ? ORDER BY batch"
        return [batch for (batch,) in self._database.rows(sql, self._run, kind)]

    def drop(self, kind: Kind, after: int = -1) -> None:
        sql = "DELETE FROM changes WHERE run = ? AND kind = ? AND batch > ?"
        self._database.rows(sql, self._run, kind, after)

    def replace_work(self, changes: Iterable[FileChange]) -> None:
        """Make these changes all the work, as one batch that is never rolled back."""
        with self._database.transaction():
            self.drop("work")
            self.add("work", 0, changes)

    def begin_delivery(self, changes: Iterable[FileChange], rest: Iterable[FileChange]) -> None:
        with self._database.transaction():
            self.add("delivering", len(self.batches("delivered")), changes)
            self.add("remaining", 0, rest)

    def confirm_delivery(self) -> None:
        with self._database.transaction():
            self.drop("work")
            sql = "UPDATE changes SET kind = ? WHERE run = ? AND kind = ?"
            self._database.rows(sql, "delivered", self._run, "delivering")
            self._database.rows(sql, "work", self._run, "remaining")

    def abandon_delivery(self) -> None:
        with self._database.transaction():
            self.drop("delivering")
            self.drop("remaining")

    def _store(self, data: bytes | None) -> str | None:
        if data is None:
            return None
        digest = hashlib.sha256(data).hexdigest()
        if not self._database.rows("SELECT 1 FROM contents WHERE digest = ?", digest):
            self._database.rows(
                "INSERT INTO contents VALUES (?, ?)", digest, zlib.compress(data, 1)
            )
        return digest

    def _load(self, digest: str | None) -> bytes | None:
        if digest is None:
            return None
        [(data,)] = self._database.rows("SELECT data FROM contents WHERE digest = ?", digest)
        return zlib.decompress(data)


def _changed(was: bool | None, now: bool | None) -> tuple[bool | None, bool | None]:
    """Return the executable bit before and after, or two Nones if it ends as it began."""
    return (None, None) if was == now else (was, now)
