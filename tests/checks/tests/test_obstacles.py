"""What we withhold is never an old failure, and an old failure never hides a new one."""

import pytest

from tests.checks.bench import BROKEN, CALC, HARMLESS, PROJECT

NEEDS_KEY = {
    "fails": "def test_key():\n    assert os.environ['SHOP_SECRET_KEY']\n",
    "skips": "@pytest.mark.skipif('SHOP_SECRET_KEY' not in os.environ, reason='no account')\n"
    "def test_key():\n    assert 1\n",
    "fails later": "KEY = os.environ.get('SHOP_SECRET_KEY')\n\n\ndef test_key():\n    assert KEY\n",
}
SUBTESTS = """\
import unittest
from calc import add


class Sums(unittest.TestCase):
    def test_add(self):
        for a, b, total in [(0, 0, 9), (1, 2, 3)]:
            with self.subTest(a=a):
                self.assertEqual(add(a, b), total)

    def test_other(self):
        self.assertTrue(add)
"""


@pytest.mark.parametrize("way", NEEDS_KEY)
def test_a_withheld_variable_makes_the_verdict_partial(bench, monkeypatch, way):
    monkeypatch.setenv("SHOP_SECRET_KEY", "dev-only")
    files = {**PROJECT, "tests/test_key.py": f"import os, pytest\n\n\n{NEEDS_KEY[way]}"}
    project = bench(files)
    verdict = project.judge({"calc.py": HARMLESS})
    assert (verdict.outcome, 'pass_env = ["SHOP_SECRET_KEY"]' in verdict.reason) == (
        "partial",
        True,
    )
    assert not project.judge({"calc.py": HARMLESS}, goals=["all"]).green
    assert bench(files, pass_env=("SHOP_*",)).survey().reason == "3 tests passed."


def test_a_server_that_the_test_started_is_no_excuse(bench, bubblewrap):
    test = (
        "import socket\n\n\ndef test_serves():\n    with socket.socket() as deaf:\n"
        "        deaf.bind(('127.0.0.1', 0))\n"
        "        socket.create_connection(deaf.getsockname())\n"
    )
    project = bench(PROJECT)
    if not project.sandbox.confined:
        pytest.skip("bubblewrap is blocked here")
    assert project.judge({"tests/test_server.py": test}).outcome == "failed"


@pytest.mark.parametrize("command", [None, "python -m unittest"])
def test_an_old_subtest_hides_no_new_one(bench, command):
    project = bench({"calc.py": CALC, "test_sums.py": SUBTESTS}, test_command=command)
    assert project.judge({"calc.py": BROKEN}).reason.endswith("got -1, expected 3")
    assert project.judge({"calc.py": HARMLESS}).outcome == "passed"


def test_an_old_failure_hides_no_assertion_before_it(bench):
    test = "import calc\n\n\ndef test_two():\n    assert calc.add(1, 2) == 3\n    assert not calc\n"
    project = bench({"calc.py": CALC, "test_two.py": test, "test_one.py": "def test_one(): pass"})
    assert [(f.line, f.old) for f in project.judge({"calc.py": BROKEN}).errors] == [(5, False)]


def test_a_module_that_did_not_load_counts_only_where_it_matters(bench):
    unloaded = {"tax.py": "RATE = 1\n", "tests/test_old.py": "from tax import RATE, gone\n"}
    project = bench({**PROJECT, **unloaded})
    assert project.judge({"calc.py": HARMLESS}).outcome == "passed"
    verdict = project.judge({"tax.py": "RATE = 2\n"})
    assert (verdict.outcome, "tests/test_old.py" in verdict.reason) == ("partial", True)
