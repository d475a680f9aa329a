"""Ordinary mistakes, and what the user is told."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import stepstack
from tests.support.scenario import BREAK, CALC, FIX, PROJECT, edit


def test_a_command_in_a_part_of_a_project_says_so(scenario):
    files = {**PROJECT, "pyproject.toml": "", "part/a.txt": "a", "own/package.json": "{}"}
    case = scenario([], files)
    assert f"inside the project {case.root.resolve()}" in case.cli("log", "-C", "part").stderr
    assert "inside the project" not in case.cli("log", "-C", "own").stderr
    assert "inside the project" not in case.cli("log").stderr


def test_forgotten_quotes_cost_no_call(scenario):
    case = scenario([FIX])
    result = case.cli("run", "fix", "the", "bug")
    assert (result.returncode, case.prompts) == (2, [])
    assert "in quotes" in result.stderr


def test_a_file_that_is_not_there_and_a_cost_limit_without_prices_are_pointed_out(scenario):
    result = scenario([FIX]).cli("run", "Fix add", "other.py", env={"STEPSTACK_MAX_COST": "1"})
    assert "taken as new: other.py" in result.stderr and "price_input" in result.stderr


def test_a_stopped_run_names_what_it_has_delivered(scenario, tmp_path):
    (tmp_path / "plan.md").write_text("1. Fix add\n2. Change double")
    arguments = ["run", "--plan", tmp_path / "plan.md", "--max-calls", 2]
    result = scenario([FIX, BREAK]).cli(*arguments, env={"STEPSTACK_DELIVER": "step"})
    assert result.returncode == 1 and "Already delivered: calc.py" in result.stderr


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_the_diff_of_a_crlf_file_can_be_applied(scenario, mark):
    case = scenario()
    original = mark + CALC.replace("\n", "\r\n").encode()
    (case.root / "calc.py").write_bytes(original)
    _, report = case.json("apply", "-", "--dry-run", "--no-checks", stdin=FIX)
    command = ["git", "-c", "core.autocrlf=false", "apply", "-"]
    subprocess.run(command, cwd=case.root, input=report["diff"].encode(), check=True)
    assert (case.root / "calc.py").read_bytes() == original.replace(b"a - b", b"a + b")


def test_an_early_failure_has_every_field_of_a_run(scenario):
    case = scenario([FIX])
    assert case.json("run", " ")[1].keys() == case.json("run", "Fix add")[1].keys()


def test_doctor_names_the_interpreter_and_what_is_missing(scenario):
    def notes(**env):
        result = case.cli("doctor", "--json", env=env)
        return result.returncode, {n["topic"]: n for n in json.loads(result.stdout)["notes"]}

    case = scenario()
    assert notes()[1]["python"]["found"] == sys.executable
    status, found = notes(STEPSTACK_PYTHON="no-such-python")
    assert (status, found["python"]["state"]) == (1, "error")
    assert notes(STEPSTACK_TEST_COMMAND="no-such-tool -x")[1]["tests"]["state"] == "warning"
    assert notes(STEPSTACK_TEST_COMMAND="python -m pytest")[1]["tests"]["state"] == "ok"


def test_show_after_undo_gives_the_change_as_it_was_delivered(scenario):
    case = scenario()
    case.call("apply", FIX, checks=False)
    case.call("undo")
    shown = case.cli("show").stdout
    assert "then undone" in shown and "+    return a + b" in shown


def test_undo_says_that_a_file_is_gone(scenario):
    case = scenario()
    case.call("apply", FIX, checks=False)
    (case.root / "calc.py").rename(case.root / "sums.py")
    assert "moved or deleted calc.py" in case.call("undo").reason


def test_advice_for_the_model_is_not_given_to_the_user(scenario):
    report = scenario(lambda _: edit("calc.py", CALC)).run("Tidy calc.py")
    assert "changed nothing" in report.reason and "answer(" not in report.reason


@pytest.mark.parametrize(
    ("function", "arguments", "options", "named"),
    [
        ("run", ["Fix add"], {"max_calls": 0}, "max_calls"),
        ("run", [None], {}, "request"),
        ("run", ["Fix add"], {"plan": Path("plan.md")}, "plan"),
        ("run", ["Fix add"], {"files": [3]}, "list of names"),
        ("apply", [b"text"], {}, "reply"),
        ("undo", [object()], {}, "run"),
    ],
)
def test_the_api_refuses_wrong_arguments(scenario, function, arguments, options, named):
    case = scenario([FIX])
    with pytest.raises(stepstack.StepstackError, match=named):
        case.call(function, *arguments, **options)
    assert case.untouched and not case.prompts


def test_the_api_takes_one_name_and_paths(scenario):
    options = {"files": Path("calc.py"), "goals": "test_calc.py::test_add"}
    report = scenario([FIX]).run(settings={"python": Path(sys.executable)}, **options)
    assert report.verdict == "passed"


def test_a_token_that_is_already_cancelled_gives_a_report(scenario):
    case, token = scenario([FIX]), stepstack.CancelToken()
    token.cancel()
    report = case.run(cancel=token)
    assert (report.status, report.calls, case.untouched) == ("cancelled", 0, True)
    assert report.seconds > 0
    assert case.call("resume").verdict == "passed"
    assert case.call("undo", cancel=token).status == "cancelled" and not case.untouched
