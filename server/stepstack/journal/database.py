"""One SQLite file, shared by threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from stepstack.core.errors import SetupError
from stepstack.journal.migrations import MIGRATIONS

FORMAT_VERSION = len(MIGRATIONS)


class Database:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.RLock()
        with self._explained():
            file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            # Switching to WAL does not wait for other processes, so they take turns here.
            with FileLock(f"{file}.lock"):
                self._connection = sqlite3.connect(
                    file, timeout=60, isolation_level=None, check_same_thread=False
                )
                self._migrate()

    def _migrate(self) -> None:
        version = self.rows("PRAGMA user_version")[0][0]
        if version > FORMAT_VERSION:
            raise SetupError(f"A newer Stepstack wrote {self._file}. Upgrade Stepstack to use it.")
        self._connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON;"
        )
        for number, migrate in enumerate(MIGRATIONS[version:], version + 1):
            # The version changes in the same transaction, so a kill leaves one format or the other.
            with self.transaction():
                migrate(self.rows)
                self.rows(f"PRAGMA user_version={number}")

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Store the block's writes all or not at all, even after a kill. It may be nested."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.rows("BEGIN IMMEDIATE")
            try:
                yield
                self.rows("COMMIT")
            finally:
                self._connection.rollback()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise SetupError(
                f"The journal {self._file} cannot be used: {error}. Check the disk's space and "
                "permissions. If the file is damaged, move it away; only past runs are in it."
            ) from error
