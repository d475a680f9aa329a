import pytest

from stepstack.checks.tests.old_tests import restorations
from stepstack.checks.tests.weakening import weakenings
from tests.checks.bench import TESTS

RUFF = "[tool.ruff]\nline-length = 99\n"
SPEC = "test('a', () => {});\ntest('b', () => {});\n"


def objections(bench, before, after):
    tree = bench(before).tree(after)
    return list(weakenings(tree.base, tree, itemised=False))


@pytest.mark.parametrize(
    ("path", "before", "after", "words"),
    [
        ("a.py", "x = y\n", "x = y  # type: ignore[name]\n", "suppression"),
        ("a.py", "x = y  # noqa: E501\n", "x = y  # noqa: E501, F821\n", "suppression"),
        ("a.ts", "f();\n", "// @ts-ignore\nf();\n", "suppression"),
        ("a.rs", "fn a() {}\n", "#[allow(dead_code)]\nfn a() {}\n", "suppression"),
        ("pyproject.toml", RUFF, RUFF + "lint.ignore = ['F']\n", "ruff configuration"),
        ("setup.cfg", "[mypy]\nstrict = true\n", "[mypy]\n", "mypy configuration"),
        ("tox.ini", "[pytest]\n", "[pytest]\naddopts = -m 'not slow'\n", "narrows"),
        ("pytest.ini", "[pytest]\nfilterwarnings = error\n", "[pytest]\n", "narrows"),
        (
            "package.json",
            '{"scripts": {"test": "jest"}}',
            '{"scripts": {"test": "true"}}',
            "script",
        ),
        ("a.test.js", SPEC, SPEC.replace("test('a'", "test.only('a'"), "skips"),
        ("a.test.js", SPEC, "test('a', () => {});\n", "removes tests"),
    ],
)
def test_these_need_approval(bench, path, before, after, words):
    [objection] = objections(bench, {path: before, "test_calc.py": TESTS}, {path: after})
    assert words in objection


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a.py": "x = y  # noqa\n"}, {"a.py": "", "b.py": "x = y  # noqa\n"}),
        ({"a.py": ""}, {"a.py": "MARK = '# noqa'\n"}),
        ({"pyproject.toml": RUFF}, {"pyproject.toml": "[project]\nname = 'a'\n" + RUFF}),
        (
            {"pytest.ini": "[pytest]\n"},
            {"pytest.ini": "[pytest]\naddopts = -q\npythonpath = src\n"},
        ),
        ({}, {"pyproject.toml": RUFF + "[tool.pytest.ini_options]\nfilterwarnings = ['error']\n"}),
    ],
)
def test_these_do_not(bench, before, after):
    assert objections(bench, before, after) == []


@pytest.mark.parametrize(
    ("edited", "rerun"),
    [
        (TESTS + "\n\ndef test_more():\n    assert add(0, 0) == 0\n", False),
        ("import os\n" + TESTS.replace("add, double", "add, double, halve"), False),
        (TESTS + "\n\nCASES = [1]\n\n\ndef helper():\n    return CASES\n", False),
        ("import calc\n\n\ndef test_first():\n    calc.add = max\n" + TESTS, True),
        (TESTS + "\n\ndef setup_function():\n    prepare()\n", True),
        (TESTS + "\n\ndef test_add():\n    assert True\n", True),
        (TESTS + "\n\nfrom operator import add\n", True),
        (TESTS + "\n\ndef add(a, b):\n    return 3\n", True),
    ],
)
def test_old_tests_are_run_again_unless_tests_were_only_added(bench, edited, rerun):
    tree = bench({"test_calc.py": TESTS}).tree({"test_calc.py": edited})
    assert restorations(tree.base, tree) == ({"test_calc.py": TESTS.encode()} if rerun else {})
