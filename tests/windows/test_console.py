"""Behaviour that differs on Windows. Elsewhere, its conditions are imitated."""

import signal
import threading

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled
from tests.support.scenario import edit

WORDS = "Grüße, 日本 ✓"


def test_pipes_carry_utf_8_whatever_the_code_page(scenario):
    case = scenario([edit("a.txt", WORDS)], {"notes.txt": "one\n"})
    legacy = {"PYTHONIOENCODING": "cp1252"}
    result = case.cli("run", "-", stdin=f"Write {WORDS}", env=legacy)
    assert WORDS in case.prompts[0] and f"+{WORDS}" in result.stdout and "✓" in result.stderr
    assert WORDS in case.cli("log", env=legacy).stdout


def test_a_commands_output_is_read_whole(scenario):
    files = {"stepstack.toml": 'check_commands = ["python say.py"]\n'}
    case = scenario([], {**files, "say.py": f"print({WORDS!r})\nraise SystemExit(1)\n"})
    assert WORDS in str(case.json("check")[1]["findings"])


def test_ctrl_c_ends_a_wait_that_it_cannot_interrupt():
    cancel = CancelToken()
    # As on Windows, the signal comes on another thread, and its handler runs only between waits.
    pressing = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    before = signal.signal(signal.SIGINT, lambda *_: cancel.cancel())
    try:
        with pytest.raises(Cancelled):
            pressing.start()
            cancel.wait(threading.Event())
    finally:
        signal.signal(signal.SIGINT, before)
