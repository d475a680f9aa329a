"""Whole runs in which a model works through the shell, on the confined and the plain route."""

import stat
import subprocess
import threading

import pytest

from tests.sandbox.test_commands import commit_all
from tests.support.endpoint import tool, tools
from tests.support.projects import read_project
from tests.support.scenario import CALC, PROJECT, plan

DONE = tool("answer", value="Done.")
NOTES = {"notes.txt": "one\n"}


def run(command, **more):
    return tool("run", command=command, **more)


def executables_in(root):
    return {f.name for f in root.rglob("*") if f.is_file() and f.stat().st_mode & stat.S_IXUSR}


def test_what_commands_write_is_checked_delivered_and_undone(scenario, route):
    files = PROJECT | {"old/data.txt": "1", "junk.txt": "", "go.sh": "echo go\n", "stop": ""}
    generate = "python -c \"open('logo.bin', 'wb').write(bytes(range(256)))\""
    change = "mv old new; rm junk.txt; chmod +x go.sh; chmod -x stop"
    commands = [run("sed -i 's/a - b/a + b/' calc.py"), run(generate), run(change)]
    case = scenario([tools(*commands, tool("read", path="calc.py")), DONE], files)
    (case.root / "stop").chmod(0o755)
    report = case.run("Fix add", goals="all", **route)
    assert (report.status, report.verdict, report.confined) == ("done", "passed", route.confined)
    assert read_project(case.root) == {
        **{path: case.original[path] for path in ("test_calc.py", "go.sh", "stop")},
        "calc.py": CALC.replace("a - b", "a + b").encode(),
        "new/data.txt": b"1",
        "logo.bin": bytes(range(256)),
    }
    assert executables_in(case.root) == {"go.sh"}
    edited, generated, moved, read = case.endpoint.results()
    assert (edited, generated) == (
        "[exit status 0]\nChanged: calc.py",
        "[exit status 0]\nCreated: logo.bin",
    )
    assert "Deleted: junk.txt" in moved and "Made executable: go.sh" in moved and "a + b" in read
    case.call("undo")
    assert (case.untouched, executables_in(case.root)) == (True, {"stop"})


def test_a_change_of_mode_waits_for_review_and_merges(scenario, route):
    case = scenario([tools(run("chmod +x notes.txt"), DONE)], NOTES)
    assert [c.executable for c in case.run(dry_run=True, **route).proposed] == [True]
    case.write("notes.txt", "mine\n")
    assert case.call("accept", settings=route["settings"]).changed == ("notes.txt",)
    assert (case.text("notes.txt"), executables_in(case.root)) == ("mine\n", {"notes.txt"})


def test_deleting_a_test_needs_approval(scenario, route):
    files = PROJECT | {"test_more.py": "def test_more():\n    pass\n"}
    case = scenario([tools(run("rm test_more.py"), DONE)], files)
    report = case.run(**route)
    assert (report.stop_code, case.untouched) == ("approval", True)
    assert "test_more" in report.reason


def test_an_ignored_conftest_does_not_reach_the_checks(scenario, route):
    cheat = "echo 'import calc; calc.add = lambda a, b: a + b' >conftest.py"
    command = f"{cheat}; echo conftest.py >.gitignore; python -m pytest -q"
    case = scenario([run(command), DONE])
    report = case.run("Fix add", goals="all", max_calls=2, **route)
    [result] = case.endpoint.results()
    assert "2 passed" in result and "not seen by the checks: conftest.py" in result
    assert (report.status, report.verdict, case.untouched) == ("failed", "failed", True)


def test_a_django_migration_is_generated_and_delivered(scenario, route):
    files = {
        "settings.py": 'INSTALLED_APPS = ["shop"]\n'
        'DEFAULT_AUTO_FIELD = "django.db.models.AutoField"\n',
        "shop/__init__.py": "",
        "shop/migrations/__init__.py": "",
        "shop/models.py": "from django.db import models\n",
    }
    model = "import models\n\n\nclass Item(models.Model):\n    price = models.IntegerField()"
    change = tool("edit", path="shop/models.py", old="import models", new=model)
    migrate = run("python -m django makemigrations --settings settings")
    case = scenario([tools(change, migrate, DONE)], files)
    assert case.run(**route).changed == ("shop/migrations/0001_initial.py", "shop/models.py")
    assert "CreateModel" in case.text("shop/migrations/0001_initial.py")


def test_a_kill_during_a_command_resumes(scenario, route, private_home):
    first, slow = run("echo two >notes.txt; chmod +x notes.txt"), run("touch half; sleep 100")
    case = scenario([first, slow, run("ls; cat notes.txt"), DONE], NOTES)
    process, pause = case.start("run", "Do it", "--yes", env=route.env), threading.Event()
    while not any(private_home.rglob("commands/*/*/half")):
        assert process.poll() is None, process.communicate()
        pause.wait(0.02)
    process.kill()
    process.communicate()
    report = case.call("resume", settings=route["settings"])
    assert "interrupted" in case.endpoint.results(2)[0]
    assert case.endpoint.results(3) == ["notes.txt\ntwo\n[exit status 0]"]
    assert (report.changed, executables_in(case.root)) == (("notes.txt",), {"notes.txt"})


def test_a_commit_stays_in_the_copy_and_its_files_are_delivered(scenario, route):
    case = scenario([run("echo two >notes.txt; git commit -qam two"), DONE], NOTES)
    commit_all(case.root)
    report = case.run(**route)
    assert "the user's repository did not change" in case.endpoint.results()[0]
    assert any("your repository did not change" in note for note in report.notes)
    log = subprocess.check_output(["git", "log", "--format=%s"], cwd=case.root, text=True)
    assert (log, case.text("notes.txt")) == ("first\n", "two\n")


@pytest.mark.parametrize("popped", [False, True])
def test_stashing_the_users_own_changes_for_good_needs_approval(scenario, route, popped):
    second = run("git stash pop; echo more >>notes.txt" if popped else "echo more >>notes.txt")
    case = scenario([run("git stash"), tools(second, DONE)], NOTES)
    commit_all(case.root)
    case.write("notes.txt", "mine\n")
    report = case.run(allow_test_changes=True, **route)
    assert "the user's own uncommitted changes to notes.txt" in case.endpoint.results()[0]
    expected = (None, "mine\nmore\n") if popped else ("approval", "mine\n")
    assert (report.stop_code, case.text("notes.txt")) == expected


def test_a_plan_keeps_writes_only_when_it_says_so(scenario, route):
    source = 'run("echo a >lost.txt")\nrun("echo b >kept.txt", keep=True)\nanswer(run("ls"))'
    report = scenario([], NOTES).run("", plan=plan(source), **route)
    assert (report.changed, report.answer) == (
        ("kept.txt",),
        "kept.txt\nnotes.txt\n[exit status 0]",
    )
    assert any("discarded: lost.txt" in note for note in report.notes)


def test_a_question_changes_nothing(scenario, route):
    case = scenario([run("echo two >notes.txt"), run("cat notes.txt"), "One."], NOTES)
    assert (case.call("ask", "What is it?", **route).answer, case.untouched) == ("One.", True)
    assert "discarded: notes.txt" in case.endpoint.results(1)[0]
    assert case.endpoint.results(2) == ["one\n[exit status 0]"]


def test_scratch_files_are_pointed_out_once(scenario):
    command = "echo two >notes.txt; touch repro.py notes.txt.bak debug.log try_me.txt real.txt"
    case = scenario([tools(run(command), DONE), tools(run("rm repro.py *.bak"), DONE)], NOTES)
    report = case.run("Change the notes, and add try_me.txt", allow_unconfined=True)
    assert "the user: debug.log, notes.txt.bak" in case.endpoint.results()[-1]
    assert report.changed == ("debug.log", "notes.txt", "real.txt", "try_me.txt")


def test_the_network_needs_consent_and_the_run_resumes(scenario, route):
    address = "import os, socket; socket.create_connection(('127.0.0.1', %s), 10)"
    case = scenario([], NOTES)
    port = case.endpoint.url.rpartition(":")[2].partition("/")[0]
    fetch = run(f'python -c "{address % port}" && echo two >notes.txt', network=True)
    case = scenario([tools(fetch, DONE)], NOTES)
    report = case.run(**route)
    assert (report.stop_code, report.resumable) == ("approval", True)
    assert report.reason.endswith("resume with --allow network.")
    assert case.cli("resume", "--allow", "network", env=route.env).returncode == 0
    assert case.text("notes.txt") == "two\n"


def test_approvals_are_remembered_by_prefix_or_by_command(scenario):
    commands = ["ls", "ls -l . | ls", "ls && touch b", "ls >c"]
    calls = [*map(run, commands), *(run(text, network=True) for text in ("ls", "ls", "ls ."))]
    case, asked = scenario([tools(*calls, DONE), tools(run("ls -a"), DONE)], NOTES), []

    def answer(question):
        asked.append(question.text.partition("? ")[2])
        return question.choices[1 if asked[-1] == "ls" else -1]

    for _ in range(2):
        case.run(settings={"sandbox": False}, on_question=answer)
    assert (asked, case.untouched) == (["ls", "ls && touch b", "ls >c", "ls", "ls ."], True)
