"""What the model is told about a failure."""

import shutil
import subprocess
import sys

import pytest

from stepstack.checks.command_output import cleaned
from stepstack.checks.tests.explain import explain
from stepstack.core.findings import Span
from stepstack.core.tokens import estimate_tokens
from tests.checks.bench import BROKEN, CALC, PROJECT, Bench

SHOP = """\
class Cart:
    def __init__(self):
        self.prices = []

    def mean(self):
        return sum(self.prices) / len(self.prices)


def total(prices):
    return sum(prices) + 1


def forever(n):
    return forever(n + 1)
"""
TESTS = """\
import pytest
from shop import Cart, forever, total


@pytest.mark.parametrize("prices, expected", [([1, 2], 3)], ids=["two"])
def test_total(prices, expected):
    assert expected == total(prices)


def test_mean():
    assert Cart().mean() == 0


def test_refusal():
    with pytest.raises(ValueError):
        total([])


def test_long():
    assert dict.fromkeys(range(500), 0) | {250: total([])} == dict.fromkeys(
        range(500), 0
    )


def test_truth():
    assert total([]) < 1 and Cart()


def test_object(tmp_path):
    raise ValueError(f"{Cart()} in {tmp_path / 'a'} from {__file__}")


def test_recursion():
    forever(0)


def test_noise():
    print("noise\\n" * 3_500_000)
    assert total([]) == 0, "an empty cart is free"
"""


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    files = {"shop.py": SHOP, "test_shop.py": TESTS}
    project = Bench(tmp_path_factory.mktemp("details"), files, python=sys.executable)
    found = {finding.test.partition("::")[2]: finding for finding in project.survey().errors}
    project.close()
    return found


def test_a_comparison_gives_its_inputs_and_both_values(failures):
    assert failures["test_total[two]"].detail == (
        "test_shop.py:7 in test_total\n"
        "  assert expected == total(prices)\n"
        "  with prices = [1, 2]\n"
        "actual: 4\n"
        "expected: 3"
    )


def test_an_exception_gives_the_projects_frames(failures):
    failure = failures["test_mean"]
    assert failure.detail == (
        "test_shop.py:11 in test_mean\n"
        "  assert Cart().mean() == 0\n"
        "shop.py:6 in mean\n"
        "  return sum(self.prices) / len(self.prices)\n"
        "  with self.prices = []\n"
        "ZeroDivisionError: division by zero"
    )
    assert (failure.path, failure.line) == ("test_shop.py", 11)
    assert failure.frames[0] == Span("shop.py", 6, 6)


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (
            "test_refusal",
            "(ValueError): total([])\nactual: no exception\nexpected: ValueError is raised",
        ),
        ("test_long", "actual: {250: 1, ...}\nexpected: {250: 0, ...}"),
        ("test_truth", "where 1 = total([])"),
        ("test_object", "ValueError: <Cart> in tmp_path/a from test_shop.py"),
        ("test_recursion", "return forever(n + 1)"),
        ("test_noise", "an empty cart is free\nactual: 1\nexpected: 0"),
    ],
)
def test_each_kind_of_failure_is_told_briefly(failures, test, words):
    assert words in failures[test].detail
    assert estimate_tokens(failures[test].detail) < 120


def test_a_long_path_to_the_copy_is_dropped_before_the_message_is_clipped():
    root = "/cache" + "/deep" * 50
    failure = {"type": "OSError", "message": f"no {root}/rates.csv", "frames": []}
    finding = explain("test_shop.py::test_rates", failure, lambda text: cleaned(text, [root]))
    assert finding.detail == "OSError: no rates.csv"


@pytest.mark.parametrize("statement", ["while True: a += 1", "__import__('time').sleep(999)"])
def test_a_hang_is_stopped_and_placed(bench, statement):
    project = bench(PROJECT, test_timeout=30)
    verdict = project.judge({"calc.py": CALC.replace("return a + b", statement)})
    [hang] = verdict.errors
    assert (verdict.outcome, hang.code, hang.frames[0]) == (
        "inconclusive",
        "timeout",
        Span("calc.py", 2, 2),
    )
    assert f"calc.py:2 in add\n  {statement}" in hang.detail


@pytest.mark.skipif(sys.platform == "win32", reason="memory is not watched on Windows")
def test_runaway_memory_is_stopped(bench, monkeypatch):
    monkeypatch.setattr("stepstack.checks.tests.invocation.SPARE_MEMORY", 50_000_000)
    hoard = "kept = []\n    while True:\n        kept.append(str(len(kept)))"
    [runaway] = bench(PROJECT).judge({"calc.py": CALC.replace("return a + b", hoard)}).errors
    assert "kept taking memory" in runaway.detail


def test_the_probe_runs_on_the_oldest_python(bench, tmp_path):
    oldest = shutil.which("python3.9")
    if (
        not oldest
        or subprocess.run([oldest, "-m", "pytest", "--version"], capture_output=True).returncode
    ):
        pytest.skip("there is no Python 3.9 with pytest")
    [failure] = bench({**PROJECT, "calc.py": BROKEN}, python=oldest).survey().errors
    assert failure.detail.endswith("actual: -1\nexpected: 3")
