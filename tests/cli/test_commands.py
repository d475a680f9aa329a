import os
import signal
import socket

import pytest

import stepstack
from tests.support.endpoint import Silence, error
from tests.support.scenario import BREAK, FIX, edit, instruction, plan

NOTES = {"notes.txt": "one\n"}


def test_version(scenario):
    assert scenario().cli("--version").stdout == f"stepstack {stepstack.__version__}\n"


def test_run_prints_the_diff_and_history_knows_it(scenario):
    case = scenario([FIX])
    result = case.cli("run", "Fix add", "calc.py")
    assert result.returncode == 0
    assert "-    return a - b\n+    return a + b\n" in result.stdout
    assert "1 model call" in result.stderr and "tokens" in result.stderr
    assert "Fix add" in case.cli("log").stdout
    assert "+    return a + b" in case.cli("show").stdout
    assert case.cli("undo").returncode == 0 and case.untouched


def test_json_has_the_documented_fields(scenario):
    case = scenario([BREAK])
    status, report = case.json("-C", case.root, "run", "Rewrite double", "--max-calls", 1)
    assert status == 1 and case.untouched
    expected = {
        "status": "failed",
        "stop_code": "budget",
        "resumable": True,
        "verdict": "failed",
        "calls": 1,
        "changed": [],
        "still_failing": ["test_calc.py::test_add"],
    }
    assert {name: report[name] for name in expected} == expected
    assert {"run", "reason", "confined"} <= report.keys()


def test_a_printed_plan_is_edited_and_run(scenario, tmp_path):
    def model(prompt):
        step = instruction(prompt)
        return plan("1. a\n2. b") if step == "Write files" else edit(f"{step}.txt", "text")

    case = scenario(model, NOTES)
    document = case.cli("plan", "Write files").stdout
    assert case.untouched
    (tmp_path / "plan.md").write_bytes(("\ufeff" + document.replace(" b\n", " c\n")).encode())
    status, report = case.json("run", "--plan", tmp_path / "plan.md")
    assert (status, report["changed"], report["request"]) == (0, ["a.txt", "c.txt"], "Write files")


def test_resuming_a_plan_that_was_never_made_changes_no_file(scenario):
    case = scenario([error(401, "Incorrect API key"), plan("1. a")], NOTES)
    assert case.cli("plan", "Write files").returncode == 3
    assert case.call("resume").waiting_for == "plan" and case.untouched


def test_the_rest_of_a_stopped_run_is_edited_and_resumed(scenario, tmp_path):
    case = scenario(lambda prompt: edit(f"{instruction(prompt)}.txt", "text"), NOTES)
    case.run(plan="1. a\n2. b\n3. c", max_calls=1)
    (tmp_path / "rest.md").write_text(case.cli("show", "--plan").stdout.replace(" b\n", " d\n"))
    _, report = case.json("resume", "--plan", tmp_path / "rest.md")
    assert (report["changed"], report["calls"]) == (["a.txt", "c.txt", "d.txt"], 3)


@pytest.mark.parametrize("options", [[], ["--no-checks"]])
def test_a_pasted_reply_needs_no_model(scenario, options):
    case = scenario()
    no_model = {"STEPSTACK_BASE_URL": "", "STEPSTACK_MODEL": ""}
    result = case.cli("apply", *options, "-", env=no_model, stdin=FIX)
    assert (result.returncode, case.untouched) == (0, False), result.stderr


def test_check_apply_context_and_doctor(scenario):
    case = scenario()
    status, verdict = case.json("check")
    assert (status, verdict["findings"][0]["path"]) == (1, "test_calc.py")
    assert case.cli("apply", "-", stdin=FIX).returncode == 0
    assert case.cli("check").returncode == 0
    assert case.json("context", "Speed up double")[1]["files"][0] == "calc.py"
    doctor = case.cli("doctor")
    assert (
        doctor.returncode == 0 and case.endpoint.url in doctor.stdout and "pytest" in doctor.stdout
    )
    assert case.prompts == []


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (
            ["run", "Fix it"],
            {"STEPSTACK_BASE_URL": "", "STEPSTACK_MODEL": ""},
            "STEPSTACK_BASE_URL",
        ),
        (["run", "  "], {}, "request is empty"),
        (["run", "Fix it"], {"STEPSTACK_CONTEXT_TOKENS": "many"}, "context_tokens"),
        (["run", "Fix it"], {"STEPSTACK_PYTHON": "/no/such/python"}, "/no/such/python"),
        (["run", "Fix it", "calcs.py"], {}, "Did you mean calc.py"),
        (["run", "--plan", "absent.md"], {}, "absent.md"),
        (["run", "Fix it", "-C", "absent"], {}, "not a folder"),
        (["resume"], {}, "no run"),
    ],
)
def test_wrong_usage_says_what_to_do(scenario, arguments, env, message):
    case = scenario([FIX])
    result = case.cli(*arguments, env=env)
    assert (result.returncode, case.untouched, case.prompts) == (2, True, [])
    assert message in result.stderr


@pytest.mark.parametrize("arguments", [["run", "--fast", "Fix it"], ["runn", "Fix it"]])
def test_a_mistyped_command_line_is_reported_in_json_too(scenario, arguments):
    status, report = scenario([]).json(*arguments)
    assert (status, report["status"], report["stop_code"]) == (2, "failed", "setup")
    assert "No such" in report["reason"]


def test_a_dead_endpoint(scenario):
    case = scenario([], NOTES)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        result = case.cli("run", "Fix it", env={"STEPSTACK_BASE_URL": url})
    assert result.returncode == 3 and url in result.stderr and case.untouched


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one child")
def test_ctrl_c_stops_the_model_call(scenario):
    case = scenario([Silence()], NOTES)
    process = case.start("run", "Fix it")
    case.endpoint.wait_for_request()
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate()
    assert process.returncode == 130 and "Traceback" not in errors
    assert case.endpoint.hung_up.wait(60) and case.untouched


def test_the_demo_uses_the_configured_endpoint_on_a_copy(scenario, tmp_path):
    case = scenario(["No."], NOTES)
    result = case.cli("demo", env={"TMPDIR": str(tmp_path), "STEPSTACK_MAX_CALLS": "1"})
    assert result.returncode == 1 and case.untouched
    assert "test_discounted" in case.prompts[0]
    assert list(tmp_path.glob("stepstack-demo-*/shop/cart.py"))
