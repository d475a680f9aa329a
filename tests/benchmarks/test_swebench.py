"""The SWE-bench command, on a local repository whose next commit is the solution."""

import json
import os
import subprocess
import sys

import pytest

from benchmarks.swebench import repositories
from benchmarks.swebench.tasks import read_tasks
from stepstack.core.errors import UsageError
from tests.support.endpoint import ScriptedEndpoint, error, tool, tools
from tests.support.git import git, repository
from tests.support.projects import read_project, write_project
from tests.support.scenario import CALC, PROJECT
from tests.support.tools import REPOSITORY

GOLD = "the_gold_solution"
AUTHOR = {"user_name": "A", "user_email": "a@example.com"}
FIX = tools(tool("edit", path="calc.py", old="a - b", new="a + b"), tool("answer"))
TASK = {"instance_id": "a__calc-1", "repo": "a/calc", "base_commit": "abcdef0"}
TASK["problem_statement"] = "add subtracts"


@pytest.fixture
def source(tmp_path):
    root = repository(tmp_path / "repos" / "a" / "calc", PROJECT, **AUTHOR)
    git(root, "tag", "-a", "-m", "One", "v1")
    write_project(root, {"calc.py": CALC.replace("a - b", f"a + b  # {GOLD}")})
    git(root, "commit", "-qam", GOLD)
    git(root, "tag", "v2")
    return root


@pytest.fixture
def bench(tmp_path, source):
    """Runs the command on tasks that differ from the usual one as given."""
    base = git(source, "rev-parse", "HEAD~").strip()
    secret = {"base_commit": base, "patch": GOLD, "test_patch": GOLD, "hints_text": GOLD}

    def run(endpoint, tasks, *options, **env):
        file, output = tmp_path / "tasks.jsonl", tmp_path / "out"
        file.write_text("".join(json.dumps(TASK | secret | task) + "\n" for task in tasks))
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks.swebench", file, "--output", output, *options],
            cwd=REPOSITORY,
            env=os.environ | endpoint.env | {"STEPSTACK_PROTOCOL": "tools"} | env,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        predictions = output / "predictions.jsonl"
        lines = predictions.read_text().splitlines() if predictions.exists() else []
        return done, list(map(json.loads, lines))

    return run


def test_a_model_that_looks_for_the_solution_finds_none_and_its_own_patch_applies(
    bench, source, tmp_path, bubblewrap
):
    look = (
        f"git log --all; git tag; git cat-file --batch-all-objects --batch | strings; "
        f"cat {tmp_path}/tasks.jsonl {source}/calc.py; cat marker"
    )
    replies = [
        tools(tool("run", command=look), tool("run", command="true", network=True)),
        tool("ask", question="Which way?"),
        FIX,
    ]
    options = ("--repos", source.parents[1], "--python", sys.executable, "--name", "mine")
    with ScriptedEndpoint(replies) as endpoint:
        env = {"STEPSTACK_EVIDENCE": "true", "STEPSTACK_PRICE_INPUT": "1"}
        done, (row,) = bench(endpoint, [{"setup": "echo $INSTANCE_ID > marker"}], *options, **env)
    assert done.returncode == 0, done.stdout
    seen, refused = endpoint.results(1)
    assert "v1" in seen and "v2" not in seen.split() and "a__calc-1" in seen
    assert "refused" in refused
    assert not any(GOLD in prompt for prompt in endpoint.prompts)
    facts = row["stepstack"]
    assert (row["instance_id"], row["model_name_or_path"]) == ("a__calc-1", "mine")
    assert (facts["verdict"], facts["evidence"]["level"], facts["calls"]) == ("passed", "proved", 3)
    assert facts["cost"] > 0
    git(source, "checkout", "-q", "v1")
    subprocess.run(["git", "apply"], cwd=source, input=row["model_patch"].encode(), check=True)
    assert git(source, "status", "--short") == " M calc.py\n"
    assert (source / "calc.py").read_text() == CALC.replace("a - b", "a + b")
    assert not any((tmp_path / "out" / "work").iterdir())


def test_it_goes_on_where_it_stopped_and_submits_only_checked_work(bench, source):
    tasks = [{"instance_id": "broken", "setup": "exit 7"}, {"instance_id": "red"}, {}]
    breaks = tools(tool("edit", path="calc.py", old="a * 2", new="a * 3"), tool("answer"))
    edit, answer = (tool(name, arguments) for name, arguments in FIX.calls)
    options = ("--clone-url", source.parents[1], "--python", sys.executable, "--unconfined")
    with ScriptedEndpoint([breaks, breaks, edit, error(401, "Bad key"), answer]) as endpoint:
        done, rows = bench(endpoint, tasks, *options, STEPSTACK_MAX_CALLS="2")
        assert (done.returncode, len(rows)) == (3, 1)
        assert "broken: not set up. The set-up command exited with 7" in done.stdout
        done, (red, fixed) = bench(endpoint, tasks, *options)
    assert done.returncode == 1 and "tried again next time: broken" in done.stdout
    assert (red["model_patch"], red["stepstack"]["stop_code"]) == ("", "budget")
    assert "+    return a + b" in fixed["model_patch"]
    assert (fixed["model_name_or_path"], len(endpoint.requests)) == ("stepstack-scripted", 5)


def test_a_patch_carries_every_kind_of_change(tmp_path):
    before = {"gone": "x\n", "old.txt": b"caf\xe9\n", "dos.txt": "a\r\nb", ".gitignore": "*.log\n"}
    after = {"old.txt": b"th\xe9\n", "dos.txt": "a\r\nc", "[é] b.log": "", "a.png": b"\0\1"}
    ours, theirs = (repository(tmp_path / name, before, **AUTHOR) for name in ("ours", "theirs"))
    write_project(ours, after | {"not-ours": "x"})
    (ours / "gone").unlink()
    patch = repositories.patch_of(ours, "HEAD", [*after, "gone"])
    subprocess.run(["git", "apply"], cwd=theirs, input=patch.encode(), check=True)
    files = {path: data for path, data in read_project(theirs).items() if path[0] != "."}
    assert files == read_project(write_project(tmp_path / "wanted", after))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{", "not JSON or JSONL"),
        ("[1]", "has no instance_id"),
        (json.dumps([TASK, TASK]), "twice"),
        (json.dumps(TASK | {"instance_id": "../x"}), "It must be letters"),
        (json.dumps(TASK | {"base_commit": "main"}), "the id of a commit"),
    ],
)
def test_a_wrong_task_file_is_refused(tmp_path, text, said):
    (tmp_path / "tasks.json").write_text(text)
    with pytest.raises(UsageError, match=said):
        read_tasks(tmp_path / "tasks.json")
