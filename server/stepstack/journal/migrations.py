"""The journal's formats. Migration N turns format N into N + 1; a released one never changes.

They read and write plain JSON, so that they do not change when the record types do.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any

Query = Callable[..., list[Any]]
Fields = dict[str, Any]

_RUN = "run TEXT REFERENCES runs ON DELETE CASCADE"
_NO_CHANGE = "Your reply changed nothing: the code is already like that."
_STEP_FAILED = "\nThe steps before it"
_PHASES = {"apply": "read"}
_APPROACHES = {"repair": "retry", "afresh": "restart"}


def _create(query: Query) -> None:
    for statement in (
        "CREATE TABLE runs (id TEXT PRIMARY KEY, started REAL, status TEXT, body TEXT)",
        f"CREATE TABLE steps ({_RUN}, id INTEGER, parent INTEGER, state TEXT, body TEXT, "
        "PRIMARY KEY (run, id))",
        f"CREATE TABLE results ({_RUN}, step INTEGER, body TEXT)",
        "CREATE INDEX results_by_step ON results (run, step)",
        f"CREATE TABLE calls ({_RUN}, number INTEGER, body TEXT, PRIMARY KEY (run, number))",
        f"CREATE TABLE verdicts ({_RUN}, step INTEGER, body TEXT)",
        f"CREATE TABLE changes ({_RUN}, kind TEXT, batch INTEGER, path TEXT, before TEXT, "
        "after TEXT)",
        "CREATE INDEX changes_by_batch ON changes (run, kind, batch)",
        "CREATE TABLE contents (digest TEXT PRIMARY KEY, data BLOB)",
    ):
        query(statement)


def _add_logs(query: Query) -> None:
    """Give each step a log and each run a transcript, and store each message once."""
    for statement in (
        # The new column also makes the writes of an older process that is still running fail.
        "ALTER TABLE runs ADD COLUMN conversation TEXT",
        "ALTER TABLE changes ADD COLUMN was_executable INTEGER",
        "ALTER TABLE changes ADD COLUMN executable INTEGER",
        f"CREATE TABLE entries ({_RUN}, step INTEGER, body TEXT)",
        "CREATE INDEX entries_by_step ON entries (run, step)",
        f"CREATE TABLE messages ({_RUN}, digest TEXT, body TEXT, PRIMARY KEY (run, digest))",
        f"CREATE TABLE inbox ({_RUN}, body TEXT)",
        f"CREATE TABLE transcript ({_RUN}, id TEXT, added REAL, body TEXT, UNIQUE (run, id))",
    ):
        query(statement)
    for run, body in query("SELECT id, body FROM runs ORDER BY rowid"):
        fields = _run(json.loads(body))
        query("UPDATE runs SET body = ?, conversation = id WHERE id = ?", json.dumps(fields), run)
        _write_transcript(query, run, fields)
        _convert_calls(query, run)
        _convert_steps(query, run)
    query("DROP TABLE results")


def _run(old: Fields) -> Fields:
    digest, earlier = old.pop("verified"), old["earlier_requests"]
    passed = {"digest": digest, "checkpoint": old["last_batch"], "requests": len(earlier)}
    return old | {
        "passed": passed if digest else None,
        "text_only": True,
        "message": old["answer"],
        "history": [{"request": text} for text in earlier],
    }


def _write_transcript(query: Query, run: str, fields: Fields) -> None:
    """Store the run's requests and its answer. Its outcome is made when the transcript is read."""
    said = [("user", text) for text in (*fields["earlier_requests"], fields["request"]["text"])]
    said += [("text", fields["answer"])] if fields["answer"] else []
    for number, (kind, text) in enumerate(said):
        item = {"id": f"{run}-{number}", "run": run, "kind": kind, "text": text}
        sql = "INSERT INTO transcript VALUES (?, ?, ?, ?)"
        query(sql, run, item["id"], fields["started"], json.dumps(item))


def _convert_calls(query: Query, run: str) -> None:
    for (number,) in query("SELECT number FROM calls WHERE run = ?", run):
        [(body,)] = query("SELECT body FROM calls WHERE run = ? AND number = ?", run, number)
        call = json.loads(body)
        call["messages"] = [_message(query, run, m["role"], m["content"]) for m in call["messages"]]
        call["reply"] = _message(query, run, "assistant", call["reply"])
        sql = "UPDATE calls SET body = ? WHERE run = ? AND number = ?"
        query(sql, json.dumps(call), run, number)


def _convert_steps(query: Query, run: str) -> None:
    for number, body in query("SELECT id, body FROM steps WHERE run = ?", run):
        old = json.loads(body)
        if old["state"] != "pending":
            for entry in _log(query, run, old):
                query("INSERT INTO entries VALUES (?, ?, ?)", run, number, json.dumps(entry))
        kept = "id parent depth text kind key files arguments state order inherited note"
        step = {name: old[name] for name in kept.split()} | {"kept_calls": old["good_calls"]}
        query("UPDATE steps SET body = ? WHERE run = ? AND id = ?", json.dumps(step), run, number)


def _log(query: Query, run: str, step: Fields) -> Iterator[Fields]:
    """Yield a log that leads to the state which format 1 stored for the step."""
    yield {"entry": "started", "checkpoint": step["mark"], "checks_goals": step["needs_survey"]}
    message = _message(query, run, "assistant", step["reply"])
    if step["shown"] is not None:
        shown = {"shown": step["shown"], "whole": step["shown_whole"]}
        yield {"entry": "replied", "call": 0, "message": message, **shown}
    elif step["reply"] or step["phase"] == "apply":
        yield {"entry": "pasted", "message": message}
    yield {"entry": "accepted", **{name: step[name] for name in ("edited", "note", "remarks")}}
    if step["plan"] is not None:
        plan = {"version": step["plan_version"], "approved": step["plan_approved"]}
        yield {"entry": "plan-started", "source": step["plan"], **plan}
        sql = "SELECT body FROM results WHERE run = ? AND step = ? ORDER BY rowid"
        for (result,) in query(sql, run, step["id"]):
            yield {"entry": "performed", "name": "", "result": json.loads(result)}
    yield _counters(step, step["ladder"])


def _counters(step: Fields, ladder: Fields) -> Fields:
    fixes = [{"prompt_style": aim.pop("way"), **aim} for aim in ladder["aims"]]
    return {
        "entry": "migrated",
        "phase": _PHASES.get(step["phase"], step["phase"]),
        "approach": _APPROACHES.get(ladder["rung"], ladder["rung"]),
        "best_checkpoint": ladder["floor"],
        "best_findings": ladder["floor_findings"],
        "rejection": _rejection(ladder["feedback"]),
        "fingerprints": ladder["states"],
        "kept_calls": step["good_calls"],
        "trace": {"digest": ladder["traced"], "suspects": step["suspects"], "fixes": fixes},
        **{name: step[name] for name in ("deferred", "answered", "result", "seen")},
        **{n: ladder[n] for n in ("findings", "stalls", "repeats", "cuts", "looks", "plans")},
    }


def _rejection(feedback: str) -> Fields | None:
    """Recover the kind of a rejection, which format 1 knew only by its words."""
    reason, separator, rest = feedback.partition(_STEP_FAILED)
    kind = "no-change" if feedback.startswith(_NO_CHANGE) else "invalid"
    return {"kind": kind, "reason": reason, "advice": separator + rest} if feedback else None


def _message(query: Query, run: str, role: str, text: str) -> Fields:
    body = json.dumps({"role": role, "parts": [{"text": text, "kind": "text"}]})
    digest = hashlib.sha256(body.encode()).hexdigest()[:32]
    query("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", run, digest, body)
    return {"$message": digest}


MIGRATIONS: tuple[Callable[[Query], None], ...] = (_create, _add_logs)
