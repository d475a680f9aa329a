"""A project's runs."""

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import BaseFileLock, FileLock, Timeout

from stepstack.core.findings import Verdict
from stepstack.core.runs import StepState
from stepstack.journal.changes import ChangeLog
from stepstack.journal.database import Database
from stepstack.journal.records import CallRecord, RunRecord, StepRecord

RUNS_KEPT = 100
DAYS_KEPT = 14

Record = TypeVar("Record")


class Journal:
    def __init__(self, folder: Path) -> None:
        self._locks = folder / "running"
        self._database = Database(folder / "journal.sqlite")

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    def close(self) -> None:
        self._database.close()

    def claim(self, run: str) -> BaseFileLock | None:
        """The right to work on a run, or None if it is taken. The system frees it after a kill."""
        self._locks.mkdir(exist_ok=True)
        lock = FileLock(self._locks / run, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def save_run(self, run: RunRecord) -> None:
        self._database.rows(
            "INSERT INTO runs VALUES (?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body",
            *(run.id, run.started, run.status, _dump(run)),
        )

    def run(self, run: str) -> RunRecord | None:
        return next(iter(self._read(RunRecord, "runs WHERE id = ?", run)), None)

    def runs(self, limit: int) -> list[RunRecord]:
        """Newest first."""
        return self._read(RunRecord, "runs ORDER BY rowid DESC LIMIT ?", limit)

    def running(self) -> list[str]:
        return [run for (run,) in self._database.rows("SELECT id FROM runs WHERE status='running'")]

    def save_step(self, run: str, step: StepRecord) -> None:
        sql = "INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?)"
        self._database.rows(sql, run, step.id, step.parent, step.state, _dump(step))

    def drop_step(self, run: str, step: int) -> None:
        self._database.rows("DELETE FROM steps WHERE run = ? AND id = ?", run, step)

    def steps(self, run: str, state: StepState | None = None) -> list[StepRecord]:
        where = "steps WHERE run = ? AND state = coalesce(?, state) ORDER BY id"
        return self._read(StepRecord, where, run, state)

    def last_root(self, run: str) -> StepRecord:
        return self._read(StepRecord, "steps WHERE run = ? AND parent IS NULL ORDER BY id", run)[-1]

    def add_result(self, run: str, step: int, value: object) -> None:
        """The answer to one call of a step's plan. Replaying them restores the plan's state."""
        self._database.rows("INSERT INTO results VALUES (?, ?, ?)", run, step, _dump(value))

    def results(self, run: str, step: int) -> list[Any]:
        sql = "SELECT body FROM results WHERE run = ? AND step = ? ORDER BY rowid"
        return [json.loads(body) for (body,) in self._database.rows(sql, run, step)]

    def drop_results(self, run: str, step: int) -> None:
        self._database.rows("DELETE FROM results WHERE run = ? AND step = ?", run, step)

    def add_call(self, run: str, call: CallRecord) -> None:
        self._database.rows("INSERT INTO calls VALUES (?, ?, ?)", run, call.number, _dump(call))

    def call(self, run: str, number: int) -> CallRecord:
        return self._read(CallRecord, "calls WHERE run = ? AND number = ?", run, number)[0]

    def add_verdict(self, run: str, step: int, verdict: Verdict) -> None:
        self._database.rows("INSERT INTO verdicts VALUES (?, ?, ?)", run, step, _dump(verdict))

    def changes(self, run: str) -> ChangeLog:
        return ChangeLog(self._database, run)

    def prune(self) -> None:
        """Removes runs that are both old and far from the latest."""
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
        return [cast(Record, _parser(cast(type, kind))(json.loads(body))) for (body,) in rows]


def _dump(record: object) -> str:
    return json.dumps(record, default=vars, separators=(",", ":"))


@cache
def _parser(kind: type) -> Callable[[object], object]:
    from pydantic import TypeAdapter

    return TypeAdapter(kind).validate_python
