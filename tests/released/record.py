"""Make the recordings with a checkout of the released commit, 9bc60fa.

usage: python tests/released/record.py CHECKOUT [PATTERN...]

A pattern chooses recordings by name, as in `journals/phase-*`.
"""

import fnmatch
import json
import os
import re
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
STARTED = 1_790_000_000.0


def use_checkout(checkout):
    """Take `stepstack` and `tests.support` from the checkout, and only this folder from here."""
    sys.path[:1] = [str(checkout / "server"), str(checkout)]
    os.environ["PYTHONPATH"] = str(checkout / "server")
    import stepstack
    import tests

    if (
        not Path(stepstack.__file__).is_relative_to(checkout)
        or (checkout / "tests/released").exists()
    ):
        sys.exit(f"{checkout} is not a checkout of the released commit.")
    tests.__path__.append(str(HERE.parent))


def record_run(run, folder):
    recording = run.observe(folder)
    prompts = recording["prompts"]
    calls = sum("\nSummarise the notes" not in each["messages"][0]["content"] for each in prompts)
    assert calls == len(run.replies), f"{calls} calls, {len(run.replies)} replies"
    said = "\n".join(message["content"] for prompt in prompts for message in prompt["messages"])
    for phrase in run.shows:
        assert phrase in said, f"no prompt holds {phrase!r}"
    return recording


def record_journal(name, folder):
    from tests.released.journals import JOURNALS, act, look
    from tests.released.recordings import RECORDED
    from tests.released.user import user_in

    journal = JOURNALS[name]
    with user_in(folder / "made", journal.files, journal.replies, journal.settings) as user:
        journal.make(user)
        assert len(user.endpoint.requests) == len(journal.replies), "the replies do not add up"
        files = user.files()
    [file] = user.home.rglob("journal.sqlite")
    with closing(sqlite3.connect(file)) as database:
        state = stored_state(database)
        assert journal.stored.items() <= state.items(), {k: state.get(k) for k in journal.stored}
        sql = dump(database).replace(user.endpoint.url, "http://127.0.0.1:8080/v1")
    require_no_local_path(sql, folder)
    (RECORDED / "journals").mkdir(parents=True, exist_ok=True)
    (RECORDED / "journals" / f"{name}.sql").write_text(sql, encoding="utf-8", newline="\n")
    return {
        "files": files,
        "look": look(name, files, folder / "look"),
        **{action: act(name, files, action, folder / action) for action in journal.actions},
    }


def record_trust():
    from tests.released.surface import TRUST_FILE, TRUSTED_PROJECT
    from tests.released.user import user_in

    with tempfile.TemporaryDirectory() as folder, user_in(folder, TRUSTED_PROJECT) as user:
        user.command("trust")
        [file] = user.home.rglob("trust.json")
        text = file.read_text("utf-8").replace(json.dumps(str(user.root)), '"PROJECT"')
    TRUST_FILE.write_text(text, encoding="utf-8")


def stored_state(database):
    """Return the fields of the latest run, its top step, that step's attempts and its next aim."""
    run = json.loads(database.execute("SELECT body FROM runs ORDER BY rowid DESC").fetchone()[0])
    rows = database.execute("SELECT body FROM steps WHERE state = 'running'")
    step = max((json.loads(body) for (body,) in rows), key=lambda s: s["order"], default={})
    attempts = step.get("ladder", {})
    return next(iter(attempts.get("aims", [])), {}) | attempts | step | run


def dump(database):
    """Return the journal as SQL, with fixed ids and times."""
    [version] = database.execute("PRAGMA user_version").fetchone()
    runs = database.execute("SELECT id FROM runs ORDER BY rowid").fetchall()
    for number, (run,) in enumerate(runs, 1):
        database.execute("UPDATE runs SET started = ? WHERE id = ?", (STARTED + number, run))
    sql = "\n".join([*database.iterdump(), f"PRAGMA user_version={version};", ""])
    for number, (run,) in enumerate(runs, 1):
        sql = sql.replace(run, f"{number:08}")
        sql = re.sub(rf'("id":"{number:08}".*"started":)[\d.]+', rf"\g<1>{STARTED + number}", sql)
    return re.sub(r'"seconds":[\d.e-]+', '"seconds":1.5', sql)


def require_no_local_path(text, folder):
    for path in (folder.name, sys.prefix, os.environ["PYTHONPATH"], str(HERE.parents[1])):
        assert path not in text, f"the recording holds the path {path}"


def main(checkout, *patterns):
    use_checkout(Path(checkout).resolve())
    from tests.released.formats import FORMATS
    from tests.released.journals import JOURNALS
    from tests.released.recordings import save
    from tests.released.runs import PROMPTS
    from tests.released.surface import SURFACE

    recorders = {
        **{f"journals/{name}": partial(record_journal, name) for name in JOURNALS},
        **{f"prompts/{name}": partial(record_run, run) for name, run in PROMPTS.items()},
        **{f"formats/{name}": partial(record_run, run) for name, run in FORMATS.items()},
        **{f"surface/{name}": describe for name, describe in SURFACE.items()},
    }
    if not patterns or "trust" in patterns:
        record_trust()
    failed = False
    for name in [n for each in patterns or ["*"] for n in fnmatch.filter(recorders, each)]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                recording = recorders[name](Path(folder))
                require_no_local_path(json.dumps(recording), Path(folder))
            except AssertionError as problem:
                print(f"{name} was not recorded: {problem}")
                failed = True
            else:
                save(name, recording)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
