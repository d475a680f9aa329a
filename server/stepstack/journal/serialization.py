"""Turns records into JSON and back. Each message of a run is stored once, under its digest."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast, get_args

from stepstack.core.messages import Message
from stepstack.journal.database import Database
from stepstack.journal.entries import LogEntry

Record = TypeVar("Record")
_REFERENCE = "$message"


def dump(database: Database, run: str, record: object) -> str:
    """Return the record as JSON, in which a digest stands for each message."""

    def fields(value: object) -> object:
        if not isinstance(value, Message):
            return vars(value)
        body = json.dumps(value, default=vars, separators=(",", ":"))
        digest = hashlib.sha256(body.encode()).hexdigest()[:32]
        database.rows("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", run, digest, body)
        return {_REFERENCE: digest}

    return json.dumps(record, default=fields, separators=(",", ":"))


def load(kind: type[Record], body: str) -> Record:
    """Read a record that holds no message."""
    return cast(Record, _parser(cast(type, kind))(json.loads(body)))


def load_with_messages(database: Database, run: str, kind: type[Record], body: str) -> Record:
    return cast(Record, _parser(cast(type, kind))(_resolved(database, run, json.loads(body))))


def load_entry(database: Database, run: str, body: str) -> LogEntry:
    fields = json.loads(body)
    kind = _ENTRY_TYPES[fields["entry"]]
    return cast(LogEntry, _parser(kind)(_resolved(database, run, fields)))


_ENTRY_TYPES: dict[str, type] = {kind.entry: kind for kind in get_args(LogEntry)}


def _resolved(database: Database, run: str, fields: dict[str, Any]) -> dict[str, Any]:
    def message(reference: dict[str, str]) -> object:
        sql = "SELECT body FROM messages WHERE run = ? AND digest = ?"
        return json.loads(database.rows(sql, run, reference[_REFERENCE])[0][0])

    # Only these keys are looked at, since a plan's own data may hold any other.
    one = {key: message(fields[key]) for key in ("message", "reply") if fields.get(key)}
    many = {"messages": [*map(message, fields["messages"])]} if "messages" in fields else {}
    return fields | one | many


@cache
def _parser(kind: type) -> Callable[[object], object]:
    from pydantic import TypeAdapter

    return TypeAdapter(kind).validate_python
