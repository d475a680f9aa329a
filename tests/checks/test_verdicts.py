"""What is new, what is old, and what is not the code's fault."""

import shutil
import socket
import sys
import venv

import pytest

from stepstack.core.errors import SetupError
from stepstack.core.findings import Finding
from tests.checks.bench import BROKEN, CALC, HARMLESS, PROJECT, TESTS

ADD = "tests/test_calc.py::test_add"
RED = {**PROJECT, "calc.py": BROKEN}


def test_an_old_failure_is_reported_and_not_chased_unless_it_is_a_goal(bench):
    project = bench(RED)
    change = {"calc.py": "# Arithmetic.\n\n" + BROKEN}
    verdict = project.judge(change)
    assert (verdict.outcome, verdict.findings, verdict.still_failing) == ("passed", (), (ADD,))
    for goal in ("all", ADD, "tests/test_calc.py", "tests", "test_add"):
        verdict = project.judge(change, goals=[goal])
        assert (verdict.outcome, [(f.test, f.old) for f in verdict.errors]) == (
            "failed",
            [(ADD, True)],
        )
    assert project.judge(change, goals=["test_double"]).outcome == "passed"
    assert project.judge(change, goals=["test_absent"]).errors[0].code == "goal-unmet"
    assert project.judge({"calc.py": CALC}, goals=["all"]).tests_passed == 2


def test_stopping_at_the_first_failure_cannot_hide_a_new_one(bench):
    project = bench({**RED, "pytest.ini": "[pytest]\naddopts = -x --lf\n"})
    verdict = project.judge({"calc.py": BROKEN.replace("a * 2", "a * 3")})
    assert [finding.test for finding in verdict.errors] == ["tests/test_calc.py::test_double"]


def test_new_tests_need_no_approval_and_must_pass(bench):
    project = bench(PROJECT)
    more = (
        TESTS.replace("double\n", "double, halve\n")
        + "\n\ndef test_halve():\n    assert halve(4) == 2\n"
    )
    verdict = project.judge({"calc.py": HARMLESS, "tests/test_calc.py": more})
    assert (verdict.outcome, verdict.approvals, verdict.tests_passed) == ("passed", (), 3)
    verdict = project.judge({"tests/test_more.py": "def test_more():\n    assert 1 == 2\n"})
    assert [(f.test, f.old) for f in verdict.errors] == [("tests/test_more.py::test_more", False)]


def test_exact_renames_and_moves_need_no_approval(bench):
    project = bench(RED)
    renamed = {
        "calc.py": BROKEN.replace("double", "twice"),
        "tests/test_calc.py": None,
        "tests/test_sums.py": TESTS.replace("double(4", "twice(4").replace("double\n", "twice\n"),
    }
    names = {"calc.double": "twice", "tests/test_calc.py": "tests/test_sums.py"}
    verdict = project.judge(renamed, reference=project.tree(renamed), renamed=names)
    assert (verdict.outcome, verdict.approvals) == ("passed", ())
    assert verdict.still_failing == ("tests/test_sums.py::test_add",)


@pytest.mark.parametrize("files", [{}, {"calc.py": CALC}, {"calc.py": CALC, "pytest.ini": ""}])
def test_a_project_without_tests_is_untested(bench, files):
    project = bench(files)
    assert project.survey().outcome == "untested"
    assert project.judge({"calc.py": HARMLESS}).outcome == "untested"
    assert project.judge({"calc.py": "print(nothing)\n"}).errors[0].code == "F821"


def test_the_first_tests_of_a_project_count(bench):
    assert bench({}).judge(PROJECT).outcome == "passed"


def test_code_that_is_still_to_be_written_is_an_ordinary_failure(bench):
    project = bench({"tests/test_calc.py": TESTS})
    [failure] = project.survey().errors
    assert "No module named 'calc'" in failure.detail
    assert project.judge({}, goals=[ADD]).errors[0].test == "tests/test_calc.py"
    assert project.judge({"calc.py": BROKEN}, full=False).green
    assert [finding.test for finding in project.judge({"calc.py": BROKEN}).errors] == [ADD]
    verdict = project.judge({"calc.py": CALC})
    assert (verdict.outcome, verdict.approvals) == ("passed", ())


@pytest.mark.parametrize("importer", ["calc.py", "tests/test_calc.py", "tests/conftest.py"])
def test_a_missing_package_is_a_set_up_message(bench, importer):
    project = bench({**PROJECT, importer: "import absent_package\n" + PROJECT.get(importer, "")})
    with pytest.raises(SetupError, match="`absent_package`, which is not installed"):
        project.survey()
    with pytest.raises(SetupError, match="absent_package"):
        project.judge({"other.py": "x = 1\n"})


def test_a_package_that_the_change_made_up_is_the_changes_fault(bench):
    verdict = bench(PROJECT).judge({"calc.py": "import absent_package\n" + CALC})
    assert (verdict.outcome, verdict.errors[0].frames[0].path) == ("failed", "calc.py")


def test_a_test_that_lacks_a_package_makes_the_verdict_partial(bench):
    lazy = TESTS + "\n\ndef test_plot():\n    import absent_package\n"
    verdict = bench({**PROJECT, "tests/test_calc.py": lazy}).judge({"calc.py": HARMLESS})
    assert (verdict.outcome, verdict.still_failing) == ("partial", ())
    assert "absent_package" in verdict.notes[0]


def test_an_option_of_a_missing_plugin_is_a_set_up_message(bench):
    project = bench({**PROJECT, "pytest.ini": "[pytest]\naddopts = --absent-plugin\n"})
    with pytest.raises(SetupError, match="--absent-plugin"):
        project.judge({"calc.py": HARMLESS})


def test_unittest_runs_in_an_environment_without_pytest(bench, tmp_path):
    venv.create(tmp_path / "bare", symlinks=sys.platform != "win32")
    suite = (
        "import unittest\nfrom calc import add\n\n\nclass Sums(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(3, add(1, 2))\n"
    )
    project = bench({"calc.py": BROKEN, "tests.py": suite}, python=str(tmp_path / "bare"))
    [failure] = project.survey().errors
    assert failure.test == "tests.py::Sums::test_add"
    assert failure.detail.endswith("actual: -1\nexpected: 3")


def test_doctests_run_where_they_are_configured(bench):
    documented = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b\n'
    project = bench(
        {"calc.py": documented, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}
    )
    broken = documented.replace("a + b", "a * b")
    [failure] = project.judge({"calc.py": broken}).errors
    assert failure.detail == "calc.py:3\n  >>> add(1, 2)\nactual: 2\nexpected: 3"
    assert project.judge({"calc.py": broken.replace("3", "2")}).approvals == (
        "The change edits the doctests in calc.py.",
    )


def test_tests_that_need_the_network_make_the_verdict_partial(bench, bubblewrap):
    with socket.create_server(("127.0.0.1", 0)) as server:
        call = f"socket.create_connection({server.getsockname()}).close()"
        files = {**PROJECT, "tests/test_db.py": f"import socket\n\n\ndef test_db():\n    {call}\n"}
        project = bench(files)
        if not project.sandbox.confined:
            pytest.skip("bubblewrap is blocked here")
        verdict = project.judge({"calc.py": HARMLESS})
        assert (verdict.outcome, verdict.still_failing) == ("partial", ())
        assert "1 test could not run" in verdict.reason
        assert "sandbox_network" in verdict.reason
        assert project.judge({"calc.py": HARMLESS}, goals=["test_db"]).outcome == "inconclusive"
        assert project.survey().outcome == "partial"
        assert bench(files, sandbox_network=True).survey().outcome == "passed"


def test_a_module_from_the_real_tree_is_inconclusive(bench, tmp_path):
    real = tmp_path / "project" / "calc.py"
    loader = (
        "import importlib.util as util, sys\n"
        f"spec = util.spec_from_file_location('calc', {str(real)!r})\n"
        "sys.modules['calc'] = util.module_from_spec(spec)\n"
        "exec(open(spec.origin).read(), vars(sys.modules['calc']))\n"
    )
    verdict = bench({**PROJECT, "conftest.py": loader}, sandbox=False).judge({"calc.py": BROKEN})
    assert verdict.outcome == "inconclusive"
    assert "imported calc.py from the project itself" in verdict.reason


def test_an_installed_copy_of_the_project_is_inconclusive(bench, tmp_path, monkeypatch):
    installed = tmp_path / "site-packages"
    installed.mkdir()
    (installed / "calc.py").write_text(CALC)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    project = bench({"src/calc.py": CALC, "tests/test_calc.py": TESTS})
    verdict = project.judge({"src/calc.py": BROKEN})
    assert verdict.outcome == "inconclusive"
    assert "pip install -e" in verdict.reason


def test_an_extension_that_is_not_rebuilt_makes_the_verdict_partial(bench):
    project = bench({**PROJECT, "fast.c": "int one(void) { return 1; }\n"})
    assert project.judge({"fast.c": "int one(void) { return 2; }\n"}).outcome == "partial"


def test_parameters_that_differ_between_runs_are_not_lost_tests(bench):
    chance = (
        "import os, pytest\n\n\n@pytest.mark.parametrize('n', [os.urandom(8).hex()])\n"
        "def test_n(n):\n    assert n\n"
    )
    verdict = bench({**PROJECT, "tests/test_chance.py": chance}).judge({"calc.py": HARMLESS})
    assert (verdict.outcome, verdict.approvals) == ("passed", ())


def test_a_test_that_spoils_another_is_not_taken_for_a_flake(bench):
    stateful = CALC.replace("    return a + b", "    global n\n    n = 3\n    return a + b")
    verdict = bench(PROJECT).judge({"calc.py": "n = 2\n" + stateful.replace("a * 2", "a * n")})
    assert [finding.test for finding in verdict.errors] == ["tests/test_calc.py::test_double"]


def test_a_flake_is_run_again(bench, tmp_path):
    flaky = (
        f"def test_flaky():\n    with open({str(tmp_path / 'runs')!r}, 'a') as runs:\n"
        "        runs.write('x')\n        assert runs.tell() != 2\n"
    )
    project = bench({**PROJECT, "tests/test_flaky.py": flaky}, sandbox=False)
    verdict = project.judge({"calc.py": HARMLESS})
    assert verdict.outcome == "passed"
    assert verdict.notes == (
        "tests/test_flaky.py::test_flaky failed once, then passed twice: a flake.",
    )


def test_tests_spread_over_workers_are_reported_once_each(bench):
    project = bench({**RED, "pytest.ini": "[pytest]\naddopts = -p xdist.plugin -n 2\n"})
    verdict = project.survey()
    assert (verdict.tests_passed, [finding.test for finding in verdict.errors]) == (1, [ADD])
    assert verdict.errors[0].detail.endswith("actual: -1\nexpected: 3")


def test_a_pytest_that_a_test_starts_is_not_reported(bench):
    nested = (
        "import subprocess, sys\n\n\ndef test_nested(tmp_path):\n"
        "    (tmp_path / 'test_inner.py').write_text('def test_inner(): assert False')\n"
        "    assert subprocess.call([sys.executable, '-m', 'pytest'], cwd=tmp_path) == 1\n"
    )
    verdict = bench({"test_nested.py": nested}, test_command="python -m pytest").survey()
    assert (verdict.outcome, verdict.tests_passed) == ("passed", 1)


def test_without_a_configuration_only_real_errors_count(bench):
    project = bench({"calc.py": CALC})
    assert project.judge({"calc.py": "import os\nl=1\n" + CALC}).findings == ()
    [error] = project.judge({"calc.py": CALC.replace("a + b", "a + c")}).errors
    assert (error.line, error.detail) == (2, "calc.py:2\n  return a + c\nUndefined name `c`")
    assert project.judge({"calc.py": "def add(:\n"}).errors[0].source == "syntax"


def test_a_survey_only_warns_of_what_a_borrowed_linter_may_have_wrong(bench):
    files = {"a.py": "text = unicode\n", "docs/conf.py": "tags\n", "b.py": "oops\n"}
    severities = {finding.path: finding.severity for finding in bench(files).survey().findings}
    assert severities == {"a.py": "warning", "docs/conf.py": "warning", "b.py": "error"}


def test_old_lint_is_tolerated_when_it_moves_and_excuses_nothing_new(bench):
    old = "def first():\n    print(1)\n\n\ndef second():\n    return 2\n"
    project = bench({"a.py": old, "ruff.toml": "fix = true\nlint.select = ['T201', 'I']\n"})
    verdict = project.judge({"a.py": "X = 1\n\n\n" + old.replace("(1)", "(X)")})
    assert (verdict.findings, [finding.line for finding in verdict.tolerated]) == ((), [5])
    verdict = project.judge(
        {"a.py": old.replace("print(1)", "pass").replace("return 2", "print(2)")}
    )
    assert [(finding.code, finding.line) for finding in verdict.errors] == [("T201", 6)]


def test_reported_diagnostics_are_checked_again_where_we_run_the_tool(bench):
    project = bench({"a.py": "import os\nimport re\n"})
    reported = [
        Finding("a.py", 2, "F401", "`re` imported but unused", source="Ruff"),
        Finding("a.py", 1, "C0114", "Missing docstring", source="pylint"),
    ]
    [left] = project.judge({"a.py": "import re\n"}, reported=reported).errors
    assert (left.code, left.line, left.old) == ("F401", 1, True)
    verdict = project.judge({"a.py": "import os\n"}, reported=reported)
    assert verdict.green
    assert verdict.notes == ("1 diagnostic from pylint could not be checked again.",)


def test_a_configured_type_checker_blocks_new_errors_only(bench):
    old = "def name() -> str:\n    return 1\n"
    project = bench({"a.py": old, "mypy.ini": "[mypy]\n"})
    verdict = project.judge({"a.py": "count: int = 'many'\n" + old})
    assert [(f.source, f.code, f.line) for f in verdict.errors] == [("mypy", "assignment", 1)]
    assert [finding.line for finding in verdict.tolerated] == [3]


@pytest.mark.skipif(bool(shutil.which("ty")), reason="ty is installed")
def test_a_type_checker_that_is_not_installed_makes_the_verdict_partial(bench):
    verdict = bench({**PROJECT, "ty.toml": ""}).judge({"calc.py": HARMLESS})
    assert verdict.outcome == "partial"
    assert "ty is configured but not installed" in verdict.reason


def test_some_tests_can_be_run_alone_against_the_baseline(bench):
    project = bench(RED)

    def run(changes, *tests):
        return project.checker.check_tests(project.tree(changes), tests, project.cancel)

    tripled = {"calc.py": BROKEN.replace("a * 2", "a * 3")}
    assert [(f.test, f.old) for f in run(tripled, "test_add").errors] == [(ADD, True)]
    assert [f.old for f in run(tripled, "tests/test_calc.py").errors] == [False, True]
    verdict = run({"tests/test_new.py": "def test_new():\n    assert 1\n"}, "test_new")
    assert (verdict.outcome, verdict.tests_passed) == ("passed", 1)
    assert run({}, "test_absent").errors[0].code == "goal-unmet"
