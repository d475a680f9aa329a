"""Kills a real process at seeded points, counted in writes to the journal and to the files."""

import os
import random
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.endpoint import tool, tools
from tests.support.projects import read_project
from tests.support.scenario import edit, instruction, plan

PROGRAM = """\
names = choose_the_names()
for name in names:
    write_the_file(name)
delete("old.txt")
do("split")
"""
FILES = {"log.txt": "start\n", "old.txt": "old\n"}
VICTIM = """
import os, sys
import stepstack
from stepstack.journal.database import Database

left = int(sys.argv[1])

def counting(function, counts):
    def wrapper(*arguments, **options):
        global left
        if counts(arguments):
            left -= 1
            if left == 0:
                os.kill(os.getpid(), 9)
        return function(*arguments, **options)
    return wrapper

def changes_the_run(arguments):
    sql = arguments[1]
    return sql.startswith(("INSERT", "COMMIT", "UPDATE")) and "INTO transcript" not in sql

Database.rows = counting(Database.rows, changes_the_run)
os.replace = counting(os.replace, lambda a: str(a[1]).startswith(os.getcwd()))
stepstack.run("Do it")
print(-left)
"""


def model(prompt):
    step = instruction(prompt)
    if "name = " in prompt:
        name = prompt.partition("name = ")[2].split()[0]
        # Applied twice, this would show twice.
        append = f"log.txt\n<<<<<<< SEARCH\nstart\n=======\nstart\n{name}\n>>>>>>> REPLACE\n"
        return edit(f"{name}.txt", name) + append
    if "choose" in step.lower():
        return plan('answer(["a", "b"])')
    plans = {"Do it": plan(PROGRAM), "split": plan("1. x\n2. y")}
    return plans.get(step) or edit(f"sub/{step}.txt", step)


def model_with_tools(prompt):
    """Each turn follows from the calls that the conversation already holds."""
    append = tool("edit", path="log.txt", old="start", new="start\nmore")
    if "Do only this step now" in prompt:
        return tools(append, tool("answer", value="Appended."))
    if "plan(" in prompt:
        return tools(tool("delete", path="old.txt"), tool("answer", value="Done."))
    if "read(" in prompt:
        return tools(append, tool("plan", code="1. x\n2. y"))
    return tools(tool("read", path="log.txt"), tool("search", pattern="old"))


def run_until(case, point):
    command = [sys.executable, "-c", VICTIM, str(point)]
    env = os.environ | case.endpoint.env
    return subprocess.run(command, cwd=case.root, env=env, capture_output=True, text=True)


@pytest.mark.timeout(600)
def test_a_resume_after_a_kill_at_any_point_gives_the_same_files(scenario):
    whole = scenario(model, FILES)
    finished = run_until(whole, 0)
    assert finished.returncode == 0, finished.stderr
    writes, expected = int(finished.stdout), read_project(whole.root)
    assert expected["log.txt"] == b"start\nb\na\n" and "sub/y.txt" in expected
    # The first write makes the run. The last ones are its delivery, so they get their share.
    seeded = random.Random(20)
    points = seeded.sample(range(3, writes - 12), 14) + seeded.sample(range(writes - 12, writes), 6)
    for point in points:
        case = scenario(model, FILES)
        assert run_until(case, point).returncode != 0
        report = case.call("resume")
        assert (report.status, read_project(case.root)) == ("done", expected), point
        repeated = Counter(case.prompts) - Counter(whole.prompts)
        assert repeated.total() <= 1, f"more than the call in flight was paid again at {point}"
        case.call("undo")
        assert case.untouched, point


@pytest.mark.timeout(600)
def test_a_conversation_goes_on_with_the_same_messages_after_a_kill(scenario, monkeypatch):
    monkeypatch.setenv("STEPSTACK_PROTOCOL", "tools")
    whole = scenario(model_with_tools, FILES)
    writes, expected = int(run_until(whole, 0).stdout), read_project(whole.root)
    assert expected == {"log.txt": b"start\nmore\nmore\nmore\n"}
    for point in random.Random(21).sample(range(3, writes), 8):
        case = scenario(model_with_tools, FILES)
        assert run_until(case, point).returncode != 0
        assert (case.call("resume").status, read_project(case.root)) == ("done", expected), point
        assert set(case.prompts) == set(whole.prompts), point
        assert len(case.prompts) <= len(whole.prompts) + 1, point
