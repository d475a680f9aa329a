"""Stores the items of transcripts, in the order in which they first appeared."""

import json
import time
from collections.abc import Iterable
from typing import Any, get_args

from stepstack.core.transcript import Item
from stepstack.journal.database import Database
from stepstack.journal.serialization import dump, load

_ITEM_TYPES: dict[str, type] = {kind.kind: kind for kind in get_args(Item)}
_JOINED = "transcript JOIN runs ON runs.id = transcript.run"


class TranscriptStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, item: Item) -> None:
        """Add the item, or replace the one with its id, which keeps its place."""
        self._database.rows(
            "INSERT INTO transcript VALUES (?, ?, ?, ?) "
            "ON CONFLICT (run, id) DO UPDATE SET body = excluded.body",
            *(item.run, item.id, time.time(), dump(self._database, item.run, item)),
        )

    def remove(self, run: str, item: str) -> None:
        self._database.rows("DELETE FROM transcript WHERE run = ? AND id = ?", run, item)

    def items(self, conversation: str) -> list[Item]:
        sql = f"SELECT transcript.body FROM {_JOINED} WHERE conversation = ? "
        return _loaded(self._database.rows(sql + "ORDER BY transcript.rowid", conversation))

    def unfinished(self, run: str) -> list[Item]:
        """Return the run's calls that have no result, and its questions that are open."""
        sql = (
            "SELECT body FROM transcript WHERE run = ? AND "
            "(json_extract(body, '$.state') = 'running' OR json_type(body, '$.answer') = 'null')"
        )
        return _loaded(self._database.rows(sql, run))

    def outcomes(self, run: str) -> int:
        """Return how many outcomes the run has."""
        sql = "SELECT id FROM transcript WHERE run = ? AND json_extract(body, '$.kind') = 'outcome'"
        return len(self._database.rows(sql, run))

    def runs(self, conversation: str) -> list[str]:
        """Return the ids of a conversation's runs, ordered by the user's last words to them."""
        sql = (
            f"SELECT run FROM {_JOINED} WHERE conversation = ? AND "
            "json_extract(transcript.body, '$.kind') = 'user' "
            "GROUP BY run ORDER BY max(transcript.rowid)"
        )
        return [run for (run,) in self._database.rows(sql, conversation)]

    def conversations(self, limit: int) -> list[tuple[str, str, float]]:
        """Return the id, the first words and the last item's time of the latest conversations."""
        return self._database.rows(
            "SELECT conversation, json_extract(body, '$.text'), updated FROM ("
            "SELECT conversation, min(transcript.rowid) AS first, max(transcript.rowid) AS last, "
            f"max(added) AS updated FROM {_JOINED} WHERE runs.id IN "
            "(SELECT id FROM runs WHERE json_extract(body, '$.kind') IS NOT 'script') "
            "GROUP BY conversation ORDER BY last DESC LIMIT ?"
            ") JOIN transcript ON transcript.rowid = first ORDER BY last DESC",
            limit,
        )


def _loaded(rows: Iterable[Any]) -> list[Item]:
    """Read items, leaving out the kinds that a later version has added."""
    kinds = ((_ITEM_TYPES.get(json.loads(body)["kind"]), body) for (body,) in rows)
    return [load(kind, body) for kind, body in kinds if kind]
