"""One SQLite file, shared by threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from stepstack.core.errors import SetupError

# Entry N turns format N into N + 1. Released entries never change.
MIGRATIONS = (
    """
    CREATE TABLE runs (id TEXT PRIMARY KEY, started REAL, status TEXT, body TEXT);
    CREATE TABLE steps (run TEXT REFERENCES runs ON DELETE CASCADE, id INTEGER, parent INTEGER,
        state TEXT, body TEXT, PRIMARY KEY (run, id));
    CREATE TABLE results (run TEXT REFERENCES runs ON DELETE CASCADE, step INTEGER, body TEXT);
    CREATE INDEX results_by_step ON results (run, step);
    CREATE TABLE calls (run TEXT REFERENCES runs ON DELETE CASCADE, number INTEGER, body TEXT,
        PRIMARY KEY (run, number));
    CREATE TABLE verdicts (run TEXT REFERENCES runs ON DELETE CASCADE, step INTEGER, body TEXT);
    CREATE TABLE changes (run TEXT REFERENCES runs ON DELETE CASCADE, kind TEXT, batch INTEGER,
        path TEXT, before TEXT, after TEXT);
    CREATE INDEX changes_by_batch ON changes (run, kind, batch);
    CREATE TABLE contents (digest TEXT PRIMARY KEY, data BLOB);
    """,
)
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
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._connection.executescript(
                f"BEGIN IMMEDIATE; {script} PRAGMA user_version={number}; COMMIT;"
            )

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, even after a kill. An inner one joins the outer."""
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
