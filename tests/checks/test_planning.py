"""What no check read is never called passed."""

import pytest

from stepstack.checks.discovery.go_constraints import is_left_out
from stepstack.core.errors import SetupError
from tests.checks.bench import BROKEN, CALC, HARMLESS, PROJECT, TESTS, as_json, ran
from tests.checks.test_false_greens import patch


@pytest.mark.parametrize("path", ["web/a.ts", "lib/a.rb", "A.java"])
def test_source_that_the_tests_cannot_read_is_named(bench, path):
    verdict = bench(PROJECT).judge({path: "\n"})
    assert (verdict.outcome, verdict.unchecked, path in verdict.reason) == (
        "partial",
        (path,),
        True,
    )


def test_a_test_command_reads_only_its_own_language(bench):
    verdict = bench(PROJECT, test_command="python -m pytest").judge({"a.go": "package a\n"})
    assert verdict.unchecked == ("a.go",)


def test_a_build_system_that_we_do_not_run_is_named(bench):
    project = bench({"build.gradle": "", "A.java": "class A {}\n"})
    for change in ({"A.java": "class A { int a; }\n"}, {"README.md": "# A\n"}):
        verdict = project.judge(change)
        assert (verdict.outcome, ran(verdict)) == ("partial", {("Gradle", "."): "not-run"})


def test_tests_that_nothing_runs_are_not_called_absent(bench):
    verdict = bench({"a.js": "", "a.test.js": "test('a', () => {});\n"}).judge({"a.js": "f();\n"})
    assert (verdict.outcome, "No known command runs a.test.js" in verdict.reason) == (
        "partial",
        True,
    )


def test_a_goal_is_not_met_while_a_runner_cannot_start(bench):
    manifest = as_json(scripts={"test": "jest"}, devDependencies={"jest": "29"})
    verdict = bench({**PROJECT, "web/package.json": manifest}).judge({}, goals=["all"])
    assert (verdict.outcome, "npm install" in verdict.reason) == ("inconclusive", True)


def test_a_folder_that_was_renamed_is_not_the_changes_fault(bench):
    project = bench(PROJECT)
    tree = project.tree({"calc.py": HARMLESS})
    project.root.rename(project.root.with_name("moved"))
    with pytest.raises(SetupError, match="moved or deleted"):
        project.checker.check_change(tree, project.cancel, full=True)


def test_a_subfolder_uses_the_checks_of_its_project(scenario):
    config = '[tool.pytest.ini_options]\npythonpath = ["src"]\n'
    project = scenario(files={"pyproject.toml": config, "src/calc.py": CALC, "test_calc.py": TESTS})

    def apply(text):
        return project.json(
            "apply", "-", "-C", "src", stdin=patch({"calc.py": CALC}, {"calc.py": text})
        )

    status, report = apply(BROKEN)
    assert (status, project.untouched, "../test_calc.py:5: test_add" in report["reason"]) == (
        1,
        True,
        True,
    )
    status, report = apply(HARMLESS)
    assert (status, report["verdict"], report["unchecked"]) == (0, "passed", [])
    assert {"name": "pytest", "folder": ".", "outcome": "passed"} in report["checks"]


def test_an_unrelated_test_does_not_vouch_for_a_package_without_tests(bench):
    project = bench({**PROJECT, "tax/pyproject.toml": "", "tax/rates.py": "RATE = 1\n"})
    assert project.judge({"tax/rates.py": "RATE = 2\n"}).unchecked == ("tax/rates.py",)


@pytest.mark.parametrize(
    ("path", "line", "left_out"),
    [
        ("a_plan9.go", "", True),
        ("a_plan9_wasm_test.go", "", True),
        ("plan9.go", "", False),
        ("a_plan9_helper.go", "", False),
        ("a.go", "//go:build integration && gc", True),
        ("a.go", "//go:build !(plan9 || js) && go1.18", False),
    ],
)
def test_go_files_for_other_platforms_are_not_read(path, line, left_out):
    assert is_left_out(path, f"{line}\n\npackage a\n") is left_out


def test_a_check_command_that_failed_before_is_compared_line_by_line(bench):
    project = bench({"a.txt": " TODO\n", "b.txt": ""}, check_commands=("! grep -n TODO *.txt",))
    assert project.judge({"b.txt": "done\n"}).outcome == "partial"
    assert [error.path for error in project.judge({"b.txt": " TODO\n"}).errors] == ["b.txt"]
