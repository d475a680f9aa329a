"""Control characters from a model, a test, a file or an endpoint never act on the terminal."""

import signal
import sys

import pytest
from click import testing

from stepstack.cli.main import stepstack
from stepstack.cli.safe_console import visible
from tests.support.endpoint import error
from tests.support.scenario import edit, plan

CODES = "A\x1b]0;title\x07\x1b[2J\x9b2J\x0e\u202eZ"
NOTES = {"notes.txt": "one\n"}


@pytest.fixture
def on_terminal(monkeypatch):
    """Runs a command as if on a terminal, and checks that it shows the codes as text."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(testing._NamedTextIOWrapper, "isatty", lambda _: True)

    def run(case, *arguments, typed="n\n"):
        env = {**case.endpoint.env, "STEPSTACK_PYTHON": sys.executable, "TERM": "xterm"}
        words = ["-C", str(case.root), *arguments]
        seen = testing.CliRunner().invoke(stepstack, words, typed, env, False, color=True).output
        assert "␛]0;title" in seen, seen
        assert not [code for code in ("\x1b]", "\x1b[2J", *"\x07\x9b\x0e\u202e") if code in seen]

    return run


def test_text_and_its_layout_are_kept():
    assert visible("é\t日本\n\x1b\r\x7f\x85") == "é\t日本\n␛␍␡\ufffd"


def test_a_models_steps_notes_and_edits(scenario, on_terminal):
    case = scenario([plan(f"1. Write {CODES}"), edit("a.txt", CODES, f"I wrote {CODES}")], NOTES)
    on_terminal(case, "run", f"Write {CODES}")
    for command in (["show"], ["show", "--plan"], ["log"], ["context", "a.txt"], ["undo"]):
        on_terminal(case, *command)


def test_a_models_plan_answer_and_question(scenario, on_terminal):
    on_terminal(scenario([plan(f"1. {CODES}")], NOTES), "plan", "Do it")
    on_terminal(scenario([plan(f"answer({CODES!r})")], NOTES), "run", "What is it?")
    on_terminal(scenario([plan(f"ask({CODES!r})")], NOTES), "run", "Do it", "--max-calls", "1")


def test_a_script(scenario, on_terminal):
    case = scenario([f"```bash\nbash go.sh '{CODES}'\n```"], {"go.sh": "echo $1\n"})
    on_terminal(case, "script", "Go", "--no-run")


def test_a_failing_test(scenario):
    case = scenario([], {"test_a.py": f"def test_a():\n    raise ValueError({CODES!r})\n"})
    seen = case.cli("check", env={"FORCE_COLOR": "1"}).stdout
    assert "ValueError" in seen and "\x1b]" not in seen and "\x07" not in seen


def test_an_endpoints_error_and_a_files_name(scenario, on_terminal):
    case = scenario([error(401, CODES)], NOTES)
    on_terminal(case, "run", "Do it")
    on_terminal(case, "check", CODES)


def test_a_diff_that_goes_to_a_pipe_is_exact(scenario):
    assert f"+{CODES}\n" in scenario([edit("a.txt", CODES)], NOTES).cli("run", "Write it").stdout
