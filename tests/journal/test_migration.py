"""The upgrade of a format-1 journal is all or nothing."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from stepstack.journal.journal import Journal
from tests.released.recordings import RECORDED

VICTIM = """
import os, pathlib, sys
from stepstack.journal.database import Database

left, rows = int(sys.argv[2]), Database.rows

def counting(*arguments):
    global left
    left -= 1
    if left == 0:
        os._exit(9)
    return rows(*arguments)

Database.rows = counting
Database(pathlib.Path(sys.argv[1]))
print(-left)
"""


def old_journal(folder):
    dump = max((RECORDED / "journals").glob("*.sql"), key=lambda file: file.stat().st_size)
    folder.mkdir()
    with closing(sqlite3.connect(folder / "journal.sqlite")) as database:
        database.executescript(dump.read_text(encoding="utf-8") + "PRAGMA user_version=1;")
    return folder


def contents(folder):
    with closing(sqlite3.connect(folder / "journal.sqlite")) as database:
        return database.execute("PRAGMA user_version").fetchone(), list(database.iterdump())


def migrate_until(folder, statement):
    command = [sys.executable, "-c", VICTIM, folder / "journal.sqlite", str(statement)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_kill_leaves_the_old_journal_whole_and_the_next_start_upgrades_it(tmp_path):
    whole, killed = old_journal(tmp_path / "whole"), old_journal(tmp_path / "killed")
    before = contents(killed)
    statements = int(migrate_until(whole, 0).stdout)
    assert contents(whole)[0] == (2,)
    for statement in (4, statements // 2, statements - 1, statements):
        assert migrate_until(killed, statement).returncode == 9
        assert contents(killed) == before
    Journal(killed).close()
    assert contents(killed) == contents(whole)


def test_an_older_process_cannot_write_into_an_upgraded_journal(tmp_path):
    folder = old_journal(tmp_path / "state")
    with closing(sqlite3.connect(folder / "journal.sqlite")) as older:
        Journal(folder).close()
        with pytest.raises(sqlite3.OperationalError):
            older.execute("INSERT INTO runs VALUES ('new', 0, 'running', '{}')")
