import json
import sqlite3
import time
from contextlib import closing

import pytest

from stepstack.core.changes import FileChange
from stepstack.core.errors import SetupError
from stepstack.core.runs import Request
from stepstack.journal import journal as journal_module
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord
from tests.support.endpoint import Silence
from tests.support.scenario import BREAK, FIX, edit, instruction, plan

NOTES = {"notes.txt": "one\n"}


def test_old_runs_are_pruned_with_their_contents(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "RUNS_KEPT", 1)
    with closing(Journal(tmp_path)) as journal:
        for name, started in (("old", 0), ("young", time.time()), ("latest", 0)):
            journal.save_run(RunRecord(name, Request("x"), started, status="done"))
            journal.changes(name).add("delivered", 0, [FileChange("a", b"shared", name.encode())])
        journal.prune()
        assert [run.id for run in journal.runs(9)] == ["latest", "young"]
        assert journal.changes("young").net("delivered") == (FileChange("a", b"shared", b"young"),)
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM contents").fetchone() == (3,)


def test_a_newer_or_damaged_journal_is_explained_and_left_alone(tmp_path):
    file = tmp_path / "journal.sqlite"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version=99")
    with pytest.raises(SetupError, match="Upgrade"):
        Journal(tmp_path)
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(SetupError, match="move it away"):
        Journal(tmp_path)
    assert file.read_bytes() == b"not a database" * 100


def test_two_processes_share_a_project(scenario):
    case = scenario(lambda prompt: edit(f"{instruction(prompt)}.txt", "text"), NOTES)
    processes = [case.start("run", name, "--json") for name in "ab"]
    reports = [json.loads(process.communicate()[0]) for process in processes]
    assert [report["changed"] for report in reports] == [["a.txt"], ["b.txt"]]
    assert case.text("a.txt") == case.text("b.txt") == "text\n"


def test_a_live_run_cannot_be_resumed_by_another_process(scenario):
    case = scenario([Silence()], NOTES)
    with case.start("run", "Do it") as process:
        case.endpoint.wait_for_request()
        result = case.cli("resume")
        process.kill()
    assert result.returncode == 1 and "under way" in result.stderr


def test_export_has_every_level_of_verified_work_and_no_key(scenario, private_home):
    key = "sk-test-0123456789abcdef"
    undo_break = edit("calc.py", "def double(a):\n    return a * 2")
    case = scenario([plan('do("Fix add")'), BREAK, undo_break + FIX, BREAK])
    case.run("Do it", settings={"api_key": key})
    examples = [json.loads(line) for line in case.cli("export").stdout.splitlines()]
    assert [(e["kind"], e["depth"], e["verdict"]) for e in examples] == [
        ("plan", 0, "passed"),
        ("edit", 1, "passed"),
    ]
    assert examples[1]["messages"][-1] == {"role": "assistant", "content": undo_break + FIX}
    assert not any(key.encode() in f.read_bytes() for f in private_home.rglob("*") if f.is_file())
    case.run("Break it", max_calls=1)
    assert case.cli("export").stdout == ""
