"""The search for a small edit, which comes before a small model's first call."""

import pytest

from tests.support.endpoint import error

SMALL = {"model_size": "small"}
FIX_TESTS = "Make the tests pass"
RIGHT = """\
import functools


class Range:
    @functools.cache
    def total(self, low, high):
        result = 0
        while low <= high:
            result += low
            low += 1
        return result
"""
TESTS = """\
import unittest

from ranges import Range


def test_three():
    assert Range().total(1, 3) == 6


class TestMore(unittest.TestCase):
    def test_others(self):
        for low, high, total in [(2, 2, 2), (5, 4, 0), (-1, 4, 9)]:
            with self.subTest(low=low):
                self.assertEqual(Range().total(low, high), total)
"""
WRONG = RIGHT.replace("<=", "<")

pytestmark = pytest.mark.usefixtures("bubblewrap")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_only_edit_that_passes_needs_no_model(scenario, newline):
    files = {"ranges.py": WRONG.replace("\n", newline).encode(), "test_ranges.py": TESTS}
    case = scenario([], files)
    report = case.run(FIX_TESTS, settings=SMALL)
    assert (report.verdict, report.calls) == ("passed", 0)
    assert (case.root / "ranges.py").read_bytes() == RIGHT.replace("\n", newline).encode()
    assert any("No model wrote the change to ranges.py:8" in note for note in report.notes)


def test_without_the_sandbox_nothing_is_searched(scenario):
    case = scenario([error(401, "No.")], {"ranges.py": WRONG, "test_ranges.py": TESTS})
    assert case.run(FIX_TESTS, settings=SMALL | {"sandbox": False}).status != "done"
    assert case.untouched and len(case.prompts) == 1


def test_rival_edits_only_show_the_model_where_to_look(scenario):
    code = "def f(a, b):\n    text = str(a)\n    size = a - b\n    return text, size\n"
    tests = "from f import f\n\n\ndef test_f():\n    assert f(2, 2) == f(2, 2) == ('2', 4)\n"
    case = scenario(["size = a * b\n```"], {"f.py": code, "test_f.py": tests})
    report = case.run(FIX_TESTS, settings=SMALL)
    assert (report.verdict, report.calls) == ("passed", 1)
    assert "size = a - b  # <-- BUG" in case.prompts[0] and "a * b" in case.text("f.py")


def test_one_call_is_too_little_to_go_by(scenario):
    case = scenario(["return b + a\n```"])
    assert case.run(FIX_TESTS, settings=SMALL).calls == 1 and "b + a" in case.text("calc.py")


def test_an_edit_that_fails_the_real_checks_is_taken_back(scenario):
    at_import = "\n\ndef test_loaded(value=Range().total(1, 2)):\n    assert value == 1\n"
    files = {"ranges.py": WRONG, "test_ranges.py": TESTS + at_import}
    case = scenario([error(401, "No.")], files)
    report = case.run(FIX_TESTS, settings=SMALL)
    assert report.status != "done" and not report.proposed and case.untouched
    assert "while low < high:" in case.prompts[0]
    assert any("test_loaded" in e.verdict.reason for e in case.events if hasattr(e, "verdict"))
