"""Runners other than pytest, and commands from the settings."""

import json

import pytest

from stepstack.checks.tests.report_formats import count_in_summary, read_output
from stepstack.core.errors import SetupError
from tests.checks.bench import BROKEN, CALC, HARMLESS, PROJECT
from tests.support.tools import require

JS = "exports.add = (a, b) => a + b;\nexports.double = (a) => a * 3;\n"
JS_TESTS = """\
const { test } = require("node:test");
const assert = require("node:assert");
const calc = require("../calc.js");
test("adds", () => assert.strictEqual(calc.add(1, 2), 3));
test("adds zero", () => assert.strictEqual(calc.add(1, 0), 1));
test("doubles", () => assert.strictEqual(calc.double(4), 8));
"""
NODE = {
    "package.json": json.dumps({"scripts": {"test": "node --test"}}),
    "calc.js": JS,
    "test/calc.test.js": JS_TESTS,
}
RUST = """\
pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(1, 2), 3);
    }
}
"""
MANIFEST = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'


def test_a_node_project_goes_red_and_green(bench):
    require("npm")
    project = bench(NODE)
    verdict = project.judge({"calc.js": JS.replace("a + b", "a - b")})
    [failure] = verdict.errors
    assert (failure.test, failure.path, failure.line) == ("adds", "test/calc.test.js", 4)
    assert failure.detail.endswith("error: Expected values to be strictly equal:\n-1 !== 3")
    assert verdict.still_failing == ("doubles",)
    assert project.judge({"calc.js": JS.replace("3", "2")}, goals=["all"]).tests_passed == 3
    early = project.judge({"calc.js": JS + "process.exit(0);\n"})
    assert early.outcome == "inconclusive"


def test_a_rust_project_goes_red_and_green(bench):
    require("cargo")
    project = bench({"Cargo.toml": MANIFEST, "src/lib.rs": RUST})
    broken = RUST.replace("a + b", "a - b")
    [failure] = project.judge({"src/lib.rs": broken}).errors
    assert (failure.test, failure.line) == ("src/lib.rs::tests::adds", 9)
    assert "left: -1\n right: 3" in failure.detail
    [failure] = project.judge({"src/lib.rs": RUST.replace("a + b", "a + c")}).errors
    assert (failure.line, "cannot find value `c`" in failure.message) == (2, True)
    verdict = project.judge({"src/lib.rs": RUST.replace("a + b", "b + a")})
    assert (verdict.outcome, verdict.approvals) == ("passed", ())
    [approval] = project.judge({"src/lib.rs": broken.replace("), 3)", "), -1)")}).approvals
    assert "old tests fail" in approval


def test_a_runner_that_is_not_set_up_is_named(bench):
    manifest = json.dumps({"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}})
    with pytest.raises(SetupError, match="npm install"):
        bench({"web/package.json": manifest}).survey()
    verdict = bench(PROJECT).judge({"calc.py": HARMLESS})
    assert verdict.outcome == "partial"
    assert "npm test in web/ has no node_modules" in verdict.reason


def test_a_missing_command_is_a_set_up_message(bench):
    with pytest.raises(SetupError, match="absent-runner"):
        bench(PROJECT, test_command="absent-runner --all").judge({"calc.py": HARMLESS})


def test_junit_makes_a_red_baseline_comparable(bench):
    runner = (
        "from calc import add, double\n"
        "cases = {'add': add(1, 2) == 3, 'double': double(4) == 8, 'true': True}\n"
        "failure = '<failure message=\"wrong\">calc.py:6: wrong sum</failure>'\n"
        "bodies = {name: '' if ok else failure for name, ok in cases.items()}\n"
        "xml = [f'<testcase name={name!r}>{body}</testcase>' for name, body in bodies.items()]\n"
        "open('out.xml', 'w').write(f'<testsuite>{\"\".join(xml)}</testsuite>')\n"
        "raise SystemExit(1)\n"
    )
    project = bench({"calc.py": BROKEN, "run.py": runner}, test_command="python run.py")
    verdict = project.judge({"calc.py": BROKEN.replace("* 2", "* 3")})
    assert [(f.test, f.path, f.line) for f in verdict.errors] == [("double", "calc.py", 6)]
    assert verdict.still_failing == ("add",)


def test_turning_a_plain_command_green_is_a_pass(bench):
    script = (
        "import calc\nprint('filler\\n' * 3_000_000)\n"
        "if calc.add(1, 2) != 3:\n    exit('calc.py:2: error: bad sum')\n"
    )
    project = bench({"calc.py": BROKEN, "run.py": script}, test_command="python run.py")
    [failure] = project.survey().errors
    assert (failure.path, failure.line) == ("calc.py", 2)
    assert failure.detail.startswith("calc.py:2\n  return a - b\n")
    assert failure.detail.endswith("calc.py:2: error: bad sum")
    assert len(failure.detail) < 200
    assert project.judge({"calc.py": CALC}).outcome == "passed"


@pytest.mark.parametrize("command", ["python -m pytest -x", "PYTHONPATH=. pytest"])
def test_pytest_in_a_test_command_is_compared_test_by_test(bench, command):
    project = bench({**PROJECT, "calc.py": BROKEN}, test_command=command)
    [failure] = project.judge({"calc.py": BROKEN.replace("* 2", "* 3")}).errors
    assert failure.test.endswith("::test_double")
    assert "12" in failure.detail


def test_check_commands_must_succeed_and_are_not_tests(bench):
    project = bench({"a.txt": "good"}, check_commands=("grep -q good a.txt",))
    assert project.judge({"a.txt": "still good"}).outcome == "untested"
    assert project.judge({"a.txt": "bad"}).outcome == "failed"


def test_commands_are_found_without_running_anything(bench):
    files = {**PROJECT, **NODE, "go.mod": "module calc\n", "core/Cargo.toml": MANIFEST}
    project = bench({**files, "examples/Cargo.toml": MANIFEST, "mypy.ini": "[mypy]\n"})
    assert project.checker.commands(project.tree({})) == [
        "ruff check",
        "mypy",
        "python -m pytest",
        "npm test (node --test)",
        "go test -json ./...",
        "cargo test --no-fail-fast in core/",
    ]
    assert {note.topic for note in project.checker.describe(project.tree({}))} == {
        "tests",
        "python",
        "lint",
        "types",
    }


def test_go_events_become_results():
    events = [
        {"Action": "pass", "Package": "calc", "Test": "TestDouble"},
        {
            "Action": "output",
            "Package": "calc",
            "Test": "TestAdd",
            "Output": "calc_test.go:7: got -1\n",
        },
        {"Action": "fail", "Package": "calc", "Test": "TestAdd"},
        {"Action": "fail", "Package": "calc"},
        {"Action": "skip", "Package": "calc/empty"},
        {
            "Action": "build-output",
            "ImportPath": "web [web.test]",
            "Output": "web.go:3:2: undefined: x\n",
        },
        {"Action": "fail", "Package": "web"},
    ]
    reported = read_output("\n".join(map(json.dumps, events)))
    assert [(each.test, each.status, each.text.strip()) for each in reported] == [
        ("calc::TestDouble", "passed", ""),
        ("calc::TestAdd", "failed", "calc_test.go:7: got -1"),
        ("web", "failed", "web.go:3:2: undefined: x"),
    ]


@pytest.mark.parametrize(
    ("summary", "count"),
    [
        ("Ran 5 tests in 0.1s\n\nOK (skipped=2)", 3),
        ("Tests:       1 skipped, 4 passed, 5 total", 4),
        ("  7 passing (4ms)", 7),
        ("No tests found, exiting with code 0", 0),
        ("done", None),
    ],
)
def test_summaries_give_a_count(summary, count):
    assert count_in_summary(summary) == count
