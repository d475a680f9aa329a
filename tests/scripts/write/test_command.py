"""`stepstack script`, from the command line to the trial, with a scripted model."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from stepstack.cli.main import stepstack
from stepstack.sandbox.sandbox import Sandbox
from tests.scripts.conftest import HYDRA_FILES, TRAIN
from tests.support.endpoint import ScriptedEndpoint, error
from tests.support.projects import read_project, write_project
from tests.support.tools import require

REQUEST = "Train the ARMA model on Citeseer with five stacks"
RIGHT = "python examples/arma.py --dataset Citeseer --num-stacks 5"


def bash(script):
    return f"```bash\n{script}\n```\n"


@pytest.fixture
def root(tmp_path):
    require("bash")
    return write_project(tmp_path / "project", {"examples/arma.py": TRAIN})


@pytest.fixture
def script(root, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(replies, *arguments, command="script", env=None):
        with ScriptedEndpoint(replies) as endpoint:
            words = [command, "-C", str(root), "--json", *arguments]
            env = {**endpoint.env, "STEPSTACK_PYTHON": sys.executable, **(env or {})}
            result = CliRunner().invoke(stepstack, words, env=env, catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout), endpoint.prompts

    return run


def test_a_right_script_costs_one_call_and_its_trial_leaves_no_trace(script, root):
    before = read_project(root)
    status, report, [prompt] = script([bash(RIGHT)], REQUEST, "--yes")
    assert (status, report["outcome"], report["findings"]) == (0, "ran", [])
    assert "Citeseer with 5 stacks" in report["trial_output"]
    assert "--num-stacks INT" in prompt and prompt.endswith(REQUEST)
    assert read_project(root) == before


def test_findings_and_missing_values_are_repaired(script):
    replies = [RIGHT.replace("num-stacks", "stacks"), RIGHT.replace(" --num-stacks 5", ""), RIGHT]
    status, report, prompts = script(map(bash, replies), REQUEST, "--yes")
    assert (status, report["calls"]) == (0, 3)
    assert "Did you mean --num-stacks?" in prompts[1]
    assert "The request names five" in prompts[2]


def test_a_failure_in_the_middle_is_repaired_from_the_output(script):
    failing = f'python -c \'raise SystemExit("no " + "luck")\' | cat\n{RIGHT}'
    status, report, prompts = script([bash(failing), bash(RIGHT)], REQUEST, "--yes")
    assert (status, report["outcome"]) == (0, "ran")
    assert "no luck" in prompts[1]


def test_an_answer_is_not_hidden_in_a_file(script):
    _, report, _ = script([bash(f"{RIGHT} > result.txt"), bash(RIGHT)], REQUEST, "--no-run")
    assert report["script"].endswith(f"{RIGHT}\n")


def test_a_value_that_stays_missing_is_named(script):
    reply = bash(RIGHT.replace("5", "3"))
    status, report, _ = script(lambda _: reply, REQUEST, "--no-run")
    assert status == 1
    assert "names five" in report["reason"]


@pytest.mark.parametrize(
    ("ending", "outcome", "said"),
    [
        ("import threading; threading.Event().wait()", "still-running", "not a success"),
        ("import no_such_package", "blocked", "the package no_such_package"),
        ("open('data/citeseer.bin')", "blocked", "data/citeseer.bin"),
        ("1 / 0", "failed", "ZeroDivisionError"),
    ],
)
def test_outcomes_that_are_no_success(script, root, ending, outcome, said):
    write_project(root, {"examples/arma.py": TRAIN + ending})
    limit = "1" if outcome == "still-running" else "60"
    status, report, _ = script(lambda _: bash(RIGHT), REQUEST, "--yes", "--timeout", limit)
    assert (status, report["outcome"]) == (1, outcome)
    assert said in report["reason"]


def test_the_best_sample_is_kept_and_saved_without_running(script, root):
    replies = [bash("python arma.py"), bash(RIGHT), bash(RIGHT + " --fast")]
    status, report, _ = script(replies, REQUEST, "--no-run", "--samples", "3", "--output", "go.sh")
    assert (status, report["outcome"], report["calls"]) == (0, "not-run", 3)
    assert (root / "go.sh").read_text() == f"#!/usr/bin/env bash\n{RIGHT}\n"
    assert os.access(root / "go.sh", os.X_OK)


def test_a_failed_script_overwrites_nothing(script, root):
    write_project(root, {"go.sh": "mine"})
    status, report, _ = script(
        lambda _: bash(RIGHT + " --x"), REQUEST, "--yes", "--output", "go.sh"
    )
    assert (status, report["outcome"], report["saved"]) == (1, "failed", None)
    assert (root / "go.sh").read_text() == "mine"


def test_a_file_that_the_script_replaces_is_kept(script, root):
    write_project(root, {"go.sh": "precious"})
    status, report, _ = script([bash(RIGHT)], REQUEST, "--no-run", "--output", "go.sh")
    assert status == 0 and RIGHT in (root / "go.sh").read_text()
    assert Path(report["replaced"]).read_text() == "precious"


def test_a_saved_script_is_journalled_and_can_be_undone(script, root):
    write_project(root, {"go.sh": "precious"})
    replies = [bash("python arma.py"), bash(RIGHT)]
    run = script(replies, REQUEST, "--no-run", "--output", "go.sh")[1]["run"]
    assert os.access(root / "go.sh", os.X_OK)
    [logged] = script([], command="log")[1]["runs"]
    assert (logged["run"], logged["kind"], logged["calls"]) == (run, "script", 2)
    assert f"+{RIGHT}" in script([], run, command="show")[1]["diff"]
    assert script([], command="undo")[0] == 0
    assert (root / "go.sh").read_text() == "precious"


@pytest.mark.parametrize("command", [["resume"], ["accept"], ["reject"], ["revise", "More"]])
def test_a_script_is_not_the_latest_run(script, root, command):
    reply = "a.txt\n```\nnew\n```\n"
    (root.parent / "reply.md").write_text(reply)
    words = [str(root.parent / "reply.md"), "--dry-run", "--no-checks"]
    waiting = script([], *words, command="apply")[1]["run"]
    written = script([error(401, "No")], REQUEST, "--no-run")
    assert written[0] == 3
    [failed, _] = script([], command="log")[1]["runs"]
    assert (failed["stop_code"], failed["resumable"]) == ("endpoint", False)
    name, *rest = command
    status, _, prompts = script([], *rest, failed["run"], command=name)
    assert status in (1, 2) and not prompts
    rest += ["--unverified"] * (name == "accept")
    report = script(lambda _: error(401, "No"), *rest, command=name)[1]
    assert waiting in (report["run"] or report["reason"])


@pytest.mark.parametrize("limit", ["STEPSTACK_MAX_CALLS", "STEPSTACK_MAX_TOKENS"])
def test_the_best_attempt_is_reported_when_the_budget_ends(script, limit):
    reply = bash(RIGHT + " --x")
    status, report, _ = script([reply], REQUEST, "--no-run", "--samples", "3", env={limit: "1"})
    assert (status, report["calls"]) == (1, 1) and "--x" in report["script"]


def test_a_prompt_that_is_too_long_is_built_again(script):
    overflow = error(400, "This model's maximum context length is 4096 tokens.")
    assert script([overflow, bash(RIGHT)], REQUEST, "--no-run")[0] == 0


def test_a_script_may_be_saved_outside_the_project(script, root):
    file = root.parent / "bin" / "go.sh"
    assert script([bash(RIGHT)], REQUEST, "--no-run", "--output", str(file))[0] == 0
    assert RIGHT in file.read_text() and os.access(file, os.X_OK)


def test_a_file_edited_meanwhile_is_kept(script, root):
    def reply(_):
        write_project(root, {"go.sh": "typed meanwhile"})
        return bash(RIGHT)

    status, report, _ = script(reply, REQUEST, "--no-run", "--output", "go.sh")
    assert (status, report["saved"]) == (1, None)
    assert (root / "go.sh").read_text() == "typed meanwhile"


def test_a_python_script_imports_the_project(script, root):
    write_project(root, {"graphs.py": "def size(name):\n    return len(name)"})
    reply = "```python\nfrom graphs import size\nprint(size('Cora'))\n```"
    _, report, [prompt] = script([reply], "In Python, print the size of 'Cora'", "--yes")
    assert (report["language"], report["trial_output"].strip()) == ("python", "4")
    assert "graphs.size(name)" in prompt


@pytest.mark.parametrize("reply", ["CANNOT", bash("python deploy.py"), bash("echo deployed")])
def test_a_request_that_the_repository_cannot_serve(script, reply):
    status, report, _ = script(lambda _: reply, "Deploy the web site", "--yes")
    assert (status, report["script"]) == (1, "")
    assert report["nearest"] == ["python examples/arma.py"]


def test_the_users_words_stay_data(script):
    value = "$(echo ran) `echo too`"
    replies = [bash(f'{RIGHT} --title "{value}"'), bash(f"{RIGHT} --title '{value}'")]
    _, report, prompts = script(replies, f'{REQUEST}, titled "{value}"', "--yes")
    assert "single quotes" in prompts[1]
    assert value in report["trial_output"]


def test_nothing_runs_unconfined_without_consent(script, monkeypatch):
    monkeypatch.setattr(Sandbox, "confined", False)
    status, report, _ = script([bash(RIGHT)], REQUEST)
    assert (status, report["outcome"], report["trial_output"]) == (1, "not-run", "")
    assert "--yes" in report["reason"]


def test_a_missing_launcher_blocks_the_script_and_costs_no_retry(script):
    reply = bash("PATH=/nowhere " + RIGHT.replace("python", "torchrun --nproc_per_node 2"))
    _, report, _ = script([reply], REQUEST, "--yes")
    assert (report["outcome"], report["needs"]) == ("blocked", "the program torchrun")


def test_hydras_keys_are_shown_and_an_invented_one_is_sent_back(script, root):
    write_project(root, HYDRA_FILES)
    replies = [bash("python fit.py +lr=0.01"), bash("python fit.py optim.learning_rate=0.01")]
    status, _, prompts = script(replies, "Run fit with a learning rate of 0.01", "--no-run")
    assert "optim.learning_rate=FLOAT: (default 0.1)" in prompts[0]
    assert "db={mysql,sqlite}" in prompts[0]
    assert status == 0 and "never reads lr" in prompts[1]
    assert script(replies[:1], "Run fit with +lr=0.01", "--no-run")[0] == 0


def test_check_reports_crlf(script, root):
    (root / "dos.sh").write_bytes(f"#!/bin/bash\r\n{RIGHT}\r\n".encode())
    [finding] = script([], "--check", "dos.sh")[1]["findings"]
    assert "CRLF" in finding["message"]


def test_check_reports_findings(script, root):
    write_project(root, {"good.sh": RIGHT, "bad.sh": f"\n{RIGHT} --verbos-e"})
    assert script([], "--check", "good.sh")[:2] == (0, {"findings": []})
    status, report, _ = script([], "--check", "bad.sh")
    [finding] = report["findings"]
    assert (status, finding["path"], finding["line"]) == (1, "bad.sh", 2)


@pytest.mark.parametrize(
    "arguments",
    [[], [" "], ["--check", "gone.sh"], ["--check", "examples"], ["x", "--output", "examples"]],
)
def test_wrong_usage(script, arguments):
    status, _, prompts = script([], *arguments)
    assert (status, prompts) == (2, [])
