"""Stores a project's runs, their steps and logs, and their model calls."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from filelock import BaseFileLock, FileLock, Timeout

from stepstack.core.findings import Verdict
from stepstack.core.runs import Request, StepState
from stepstack.journal.change_log import ChangeLog
from stepstack.journal.database import Database
from stepstack.journal.entries import LogEntry
from stepstack.journal.records import CallRecord, RunRecord, StepRecord
from stepstack.journal.serialization import dump, load, load_entry, load_with_messages
from stepstack.journal.step_log import StepLog
from stepstack.journal.transcript_store import TranscriptStore

RUNS_KEPT = 100
DAYS_KEPT = 14

Record = TypeVar("Record")


class Journal:
    def __init__(self, folder: Path) -> None:
        self._locks = folder / "running"
        self._database = Database(folder / "journal.sqlite")
        self.transcripts = TranscriptStore(self._database)

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    def close(self) -> None:
        self._database.close()

    def claim(self, run: str, seconds: float = 0) -> BaseFileLock | None:
        """Lock the run, or return None if it stays taken. A kill frees the lock."""
        self._locks.mkdir(exist_ok=True)
        lock = FileLock(self._locks / run, thread_local=False)
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            return None
        return lock

    def save_run(self, run: RunRecord) -> None:
        self._database.rows(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body",
            *(run.id, run.started, run.status, self._dump(run.id, run), run.conversation or run.id),
        )

    def run(self, run: str) -> RunRecord | None:
        return next(iter(self._read(RunRecord, "runs WHERE id = ?", run)), None)

    def runs(self, limit: int, *, scripts: bool = False) -> list[RunRecord]:
        """Return the latest runs, newest first. Those that wrote a script count only if asked."""
        wanted = "? OR json_extract(body, '$.kind') IS NOT 'script'"
        source = f"runs WHERE {wanted} ORDER BY rowid DESC LIMIT ?"
        return self._read(RunRecord, source, scripts, limit)

    def running(self) -> list[str]:
        return [run for (run,) in self._database.rows("SELECT id FROM runs WHERE status='running'")]

    def save_step(self, run: str, step: StepRecord) -> None:
        sql = "INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?)"
        self._database.rows(sql, run, step.id, step.parent, step.state, self._dump(run, step))

    def drop_step(self, run: str, step: int) -> None:
        self._database.rows("DELETE FROM steps WHERE run = ? AND id = ?", run, step)

    def steps(self, run: str, state: StepState | None = None) -> list[StepRecord]:
        where = "steps WHERE run = ? AND state = coalesce(?, state) ORDER BY id"
        return self._read(StepRecord, where, run, state)

    def last_root(self, run: str) -> StepRecord:
        return self._read(StepRecord, "steps WHERE run = ? AND parent IS NULL ORDER BY id", run)[-1]

    def log(self, run: str, step: int) -> StepLog:
        """Return the step's log. What is appended to it is stored at once."""

        def entries() -> Iterator[LogEntry]:
            sql = "SELECT body FROM entries WHERE run = ? AND step = ? ORDER BY rowid"
            rows = self._database.rows(sql, run, step)
            return (load_entry(self._database, run, body) for (body,) in rows)

        def store(entry: LogEntry) -> None:
            sql = "INSERT INTO entries VALUES (?, ?, ?)"
            self._database.rows(sql, run, step, self._dump(run, entry))

        return StepLog(entries, store)

    def add_call(self, run: str, call: CallRecord) -> None:
        sql = "INSERT INTO calls VALUES (?, ?, ?)"
        self._database.rows(sql, run, call.number, self._dump(run, call))

    def call(self, run: str, number: int) -> CallRecord:
        """Return a call with its whole prompt, put together from the calls that it continues."""
        chain: list[CallRecord] = []
        earlier: int | None = number
        while earlier is not None:
            sql = "SELECT body FROM calls WHERE run = ? AND number = ?"
            [(body,)] = self._database.rows(sql, run, earlier)
            chain.append(load_with_messages(self._database, run, CallRecord, body))
            earlier = chain[-1].continues
        messages = tuple(message for call in reversed(chain) for message in call.messages)
        return replace(chain[0], messages=messages, tools=chain[-1].tools, continues=None)

    def send(self, run: str, message: Request) -> None:
        """Leave a message from the user for the run's next turn, from any process."""
        self._database.rows("INSERT INTO inbox VALUES (?, ?)", run, self._dump(run, message))

    def send_if_running(self, run: str, message: Request) -> bool:
        """Leave the message unless the run has just ended. Return whether it was left."""
        with self.transaction():
            if running := run in self.running():
                self.send(run, message)
        return running

    def inbox(self, run: str, *, remove: bool = False) -> list[Request]:
        """Return the user's messages that the run has not taken yet."""
        messages = self._read(Request, "inbox WHERE run = ? ORDER BY rowid", run)
        if remove:
            self._database.rows("DELETE FROM inbox WHERE run = ?", run)
        return messages

    def add_verdict(self, run: str, step: int, verdict: Verdict) -> None:
        self._database.rows(
            "INSERT INTO verdicts VALUES (?, ?, ?)", run, step, self._dump(run, verdict)
        )

    def changes(self, run: str) -> ChangeLog:
        return ChangeLog(self._database, run)

    def prune(self) -> None:
        """Remove the runs that are both older than two weeks and not among the latest 100."""
        with self.transaction():
            removed = self._database.rows(
                "SELECT id FROM runs WHERE started < ? AND status != 'running' "
                "AND rowid NOT IN (SELECT rowid FROM runs ORDER BY rowid DESC LIMIT ?)",
                *(time.time() - DAYS_KEPT * 86_400, RUNS_KEPT),
            )
            for (run,) in removed:
                self._database.rows("DELETE FROM runs WHERE id = ?", run)
                (self._locks / run).unlink(missing_ok=True)
            if removed:
                self._database.rows(
                    "DELETE FROM contents WHERE digest NOT IN ("
                    "SELECT before FROM changes WHERE before IS NOT NULL UNION "
                    "SELECT after FROM changes WHERE after IS NOT NULL)"
                )

    def _read(self, kind: type[Record], source: str, *values: object) -> list[Record]:
        rows = self._database.rows(f"SELECT body FROM {source}", *values)
        return [load(kind, body) for (body,) in rows]

    def _dump(self, run: str, record: object) -> str:
        return dump(self._database, run, record)
