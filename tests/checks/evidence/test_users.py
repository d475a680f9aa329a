"""Evidence as users meet it: in a run's report, under --require, and from check --since."""

import subprocess

import pytest

from tests.support.scenario import CALC, FIX, PROJECT, edit

WORKING = {**PROJECT, "calc.py": CALC.replace("a - b", "a + b")}
HALVE = "def halve(a):\n    return a / 2"
TEST_HALVE = "from calc import halve\n\n\ndef test_halve():\n    assert halve(4) == 2\n"


@pytest.fixture(autouse=True)
def with_evidence(private_home, monkeypatch):
    monkeypatch.delenv("STEPSTACK_EVIDENCE")


def git(root, *arguments):
    command = ["git", "-C", root, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit_all(root):
    git(root, "init", "-q")
    git(root, "config", "user.name", "A")
    git(root, "config", "user.email", "a@example.com")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")


def test_the_terminal_show_and_the_commit_carry_the_line(scenario):
    s = scenario([FIX])
    commit_all(s.root)
    line = "Proved by test_add. 1 of 1 changed line ran."
    assert line in s.cli("run", "Fix add", "--commit").stderr
    assert line in s.cli("show").stdout
    assert line in git(s.root, "log", "-1", "--format=%b")


def test_a_text_reply_costs_no_further_call(scenario):
    s = scenario([edit("calc.py", HALVE)], WORKING)
    evidence = s.run().to_json()["evidence"]
    assert (evidence["level"], len(s.prompts)) == ("unexercised", 1)
    assert evidence["not_run"] == ({"path": "calc.py", "line": 10},)


def test_steps_that_were_delivered_one_by_one_have_evidence_as_a_whole(scenario):
    s = scenario([edit("calc.py", HALVE), FIX])
    report = s.run(plan="1. Add halve\n2. Fix add", settings={"deliver": "step"})
    assert report.evidence.summary == "Proved by test_add. 2 of 3 changed lines ran."


def test_less_than_required_is_a_finding_for_the_model(scenario):
    s = scenario([edit("calc.py", HALVE), edit("test_halve.py", TEST_HALVE)], WORKING)
    report = s.run(require="exercised")
    assert "Never ran: calc.py:10" in s.prompts[1]
    assert (report.status, report.evidence.level) == ("done", "proved")


def test_less_than_required_is_not_delivered(scenario):
    s = scenario([], {"calc.py": CALC, "stepstack.toml": 'require = "proved"\n'})
    report = s.call("apply", edit("calc.py", HALVE))
    assert (report.verdict, report.evidence.level) == ("failed", "unexercised")
    assert s.untouched


def test_check_since_judges_commits_and_uncommitted_work_together(scenario):
    s = scenario([], {**WORKING, "gone.py": "x = 1\n"})
    commit_all(s.root)
    s.write("calc.py", f"{WORKING['calc.py']}\n\n{HALVE}\n")
    (s.root / "gone.py").unlink()
    git(s.root, "commit", "-qam", "Add halve")
    status, result = s.json("check", "--since", "HEAD~", "--require", "exercised")
    assert (status, result["evidence"]["not_run"]) == (1, [{"path": "calc.py", "line": 10}])
    s.write("test_halve.py", TEST_HALVE)
    verdict = s.call("check", since="HEAD~", require="proved")
    assert (verdict.outcome, verdict.evidence.fixed) == ("passed", ("test_halve.py::test_halve",))
    unknown = s.cli("check", "--since", "nowhere")
    assert (unknown.returncode, "`nowhere`" in unknown.stderr) == (2, True)
