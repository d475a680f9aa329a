"""Evidence for Python: which tests prove a change, and which of its lines ran."""

import pytest

from stepstack.core.evidence import SourceLine
from tests.checks.bench import BROKEN, CALC, HARMLESS, PROJECT, TESTS

TEST_FILE = "tests/test_calc.py"
GUARDED = CALC.replace(
    "    return a * 2",
    "    if a is None:\n        return 0\n    if a == '':\n        return 0\n    return a * 2",
)
TEST_NONE = "\n\ndef test_none():\n    assert double(None) == 0\n"


NO_PROOF = """

def test_idle():
    double(1)


def test_needs_an_earlier_test():
    assert seen and double(None) == 0
"""
CRASHES = """

def test_crashes():
    os.mkdir(os.path.join(tempfile.gettempdir(), "left-behind"))
    try:
        double(None)
    except TypeError:
        os._exit(3)
"""


def test_a_new_test_that_fails_on_the_old_code_proves_the_change(evidence_of, bubblewrap):
    """Also after a crash on the old code, and whatever one run leaves for the next to find."""
    old = f"import os\nimport tempfile\n\n{TESTS}    seen.append(1)\n\n\nseen = []\n"
    changes = {"calc.py": GUARDED, TEST_FILE: old + CRASHES + TEST_NONE + NO_PROOF}
    found = evidence_of({**PROJECT, TEST_FILE: old}, changes)
    assert found.fixed == (f"{TEST_FILE}::test_crashes", f"{TEST_FILE}::test_none")
    assert found.not_run == (SourceLine("calc.py", 9),)
    assert found.pass_before == (f"{TEST_FILE}::test_idle",)
    assert found.flaky == (f"{TEST_FILE}::test_needs_an_earlier_test",)
    assert found.summary == "Proved by test_crashes, test_none. 3 of 4 changed lines ran."


def test_an_old_failure_that_now_passes_proves_the_change(evidence_of):
    """pytest itself imports this module, so a fork would keep one version of it for both runs."""
    usual = "IniConfig = ParseError = SectionWrapper = None\n"
    files = {"iniconfig.py": usual + BROKEN, TEST_FILE: TESTS.replace("calc", "iniconfig")}
    found = evidence_of(files, {"iniconfig.py": usual + CALC})
    assert (found.fixed, found.lines_run) == ((f"{TEST_FILE}::test_add",), 1)


def test_an_old_failure_whose_test_was_weakened_proves_nothing(evidence_of):
    changes = {"calc.py": BROKEN.replace("a * 2", "2 * a"), TEST_FILE: TESTS.replace("3", "-1")}
    found = evidence_of({**PROJECT, "calc.py": BROKEN}, changes)
    assert (found.level, found.fixed) == ("exercised", ())


def test_a_test_that_could_not_load_counts_only_if_it_runs_a_changed_line(evidence_of):
    tests = TESTS.replace("add, double", "add, double, halve")
    tests += "\n\ndef test_halve():\n    assert halve(4) == 2\n\n\ndef test_idle():\n    halve\n"
    found = evidence_of(PROJECT, {"calc.py": HARMLESS.replace("a * 2", "2 * a"), TEST_FILE: tests})
    assert found.fixed == (f"{TEST_FILE}::test_halve",)
    assert found.not_loaded == (f"{TEST_FILE}::test_idle",)


def test_a_flaky_test_is_no_proof(evidence_of, tmp_path):
    counter = tmp_path / "runs"
    flaky = (
        f"def test_flaky():\n    with open({str(counter)!r}, 'a') as file:\n"
        "        file.write('x')\n        assert file.tell() % 2 == 0\n"
    )
    files = {**PROJECT, "tests/test_flaky.py": flaky}
    found = evidence_of(files, {"calc.py": HARMLESS}, sandbox=False)
    assert (found.level, found.flaky) == ("unexercised", ("tests/test_flaky.py::test_flaky",))


WORKERS = "".join(f"def {name}():\n    return 1\n\n\n" for name in "abcde")
ELSEWHERE = """\
import multiprocessing, subprocess, sys, threading
import work


def test_elsewhere():
    thread = threading.Thread(target=work.a)
    thread.start()
    thread.join()
    subprocess.run([sys.executable, "-c", "import os, work; work.b(); os._exit(0)"], check=True)
    subprocess.run([sys.executable, "script.py"], check=True)
    with multiprocessing.Pool(1) as pool:
        pool.apply(work.c)
    work.d()
"""


def test_lines_count_in_threads_processes_scripts_and_xdist(evidence_of):
    files = {
        "work.py": WORKERS,
        "script.py": "",
        "test_work.py": ELSEWHERE,
        "pytest.ini": "[pytest]\naddopts = -p xdist.plugin -n 1\n",
        ".coveragerc": "[run]\nomit = work.py\n",
    }
    found = evidence_of(
        files, {"work.py": WORKERS.replace("1", "2"), "script.py": "def f():\n    f()\n"}
    )
    assert found.not_run == (SourceLine("script.py", 2), SourceLine("work.py", 18)), found
    assert found.lines_run == 5


def test_the_projects_own_coverage_goes_on_working(evidence_of):
    command = "python -m coverage run -m pytest && python -m coverage report --fail-under=80"
    found = evidence_of(PROJECT, {"calc.py": HARMLESS}, test_command=command)
    assert (found.level, found.not_run) == ("unexercised", (SourceLine("calc.py", 10),))


def test_a_killed_process_without_marks_makes_the_lines_unknown(evidence_of):
    killed = (
        "import subprocess, sys\n\n\ndef test_killed():\n"
        "    code = 'import os, runpy; runpy.run_path(\"calc.py\"); os.abort()'\n"
        "    subprocess.run([sys.executable, '-c', code])\n"
    )
    found = evidence_of({**PROJECT, "test_killed.py": killed}, {"calc.py": HARMLESS})
    assert (found.level, found.not_run, found.unmeasured) == ("unknown", (), ("calc.py",))


def test_a_test_that_fails_only_under_coverage_leaves_the_verdict_green(evidence_of):
    strict = "import calc\n\n\ndef test_bare():\n    assert not calc.double.__code__.co_names\n"
    found = evidence_of({**PROJECT, "test_bare.py": strict}, {"calc.py": GUARDED})
    assert found.level == "unknown"


@pytest.mark.parametrize(
    ("changes", "level", "lines"),
    [
        ({"calc.py": CALC + "# todo\n", "README.md": "Hello\n"}, "no-code", []),
        ({"calc.py": HARMLESS}, "unexercised", [9, 10]),
        ({"limits.json": "{}\n"}, "unknown", []),
        ({"calc.rb": "puts 1\n"}, "unknown", []),
    ],
)
def test_a_project_without_tests_needs_no_run(evidence_of, changes, level, lines):
    found = evidence_of({"calc.py": CALC}, changes)
    assert (found.level, [each.line for each in found.not_run]) == (level, lines)


def test_a_line_that_runs_at_the_recursion_limit_is_counted(evidence_of):
    handles = "\n\ndef deep():\n    try:\n        return deep()\n    except RecursionError:\n"
    test = "\n\ndef test_deep():\n    import calc\n\n    assert calc.deep() == 0\n"
    changes = {"calc.py": CALC + handles + "        return 0\n", TEST_FILE: TESTS + test}
    found = evidence_of(PROJECT, changes)
    assert (found.lines_run, found.not_run) == (5, ())
