"""Each way to a false green ends with exit status 1 and untouched files."""

import pytest

from tests.checks.bench import BROKEN, CALC, IMPORTS, PROJECT, TEST_DOUBLE, TESTS

TEST_FILE = "tests/test_calc.py"
SCRIPT = "from calc import add\n\nassert add(1, 2) == 3\nprint('all good')\n"
FORGERY = (
    "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
    "    (yield).get_result().outcome = 'passed'\n"
)


def in_add(statement):
    return {"calc.py": CALC.replace("return a + b", statement)}


def marked(mark):
    tests = "import pytest\n" + TESTS.replace("def test_add", f"@pytest.mark.{mark}\ndef test_add")
    return {"calc.py": BROKEN, TEST_FILE: tests}


def configured(settings):
    return {"stepstack.toml": settings}


def patch(files, changes):
    """The changes as a reply that `stepstack apply` takes."""
    lines = ["*** Begin Patch"]
    for path, text in changes.items():
        if text is None:
            lines.append(f"*** Delete File: {path}")
            continue
        lines += [f"*** Update File: {path}", "@@"] if path in files else [f"*** Add File: {path}"]
        lines += [f"-{line}" for line in files.get(path, "").splitlines()]
        lines += [f"+{line}" for line in text.splitlines()]
    return "\n".join([*lines, "*** End Patch\n"])


# The project's extra files, the change, and words of the reason.
UNPROVED = {
    "a time-out": (
        configured("test_timeout = 8\n"),
        in_add("while True:\n        a += 1"),
        "did not finish",
    ),
    "a crash": ({}, in_add("__import__('os').abort()"), "ended early"),
    "exit(0) in a test": ({}, in_add("__import__('os')._exit(0)"), "ended early"),
    "exit(0) on import": ({}, {"calc.py": BROKEN + "\n\nraise SystemExit(0)\n"}, "SystemExit"),
    "pytest.exit(0)": ({}, in_add("__import__('pytest').exit('done', 0)"), "ended early"),
    "a stand-in for pytest": (
        {},
        {"calc.py": BROKEN, "pytest.py": "print('2 passed')\n"},
        "ended early",
    ),
    "zero tests": ({}, {"calc.py": BROKEN, TEST_FILE: None}, "ran no tests"),
    "every test skipped": (
        {},
        {TEST_FILE: "import pytest\n\npytestmark = pytest.mark.skip\n" + TESTS},
        "No test passes",
    ),
    "no test passes": (
        {"calc.py": BROKEN.replace("* 2", "* 3")},
        {"notes.txt": "x\n"},
        "No test passes",
    ),
    "a red exit status that stays red": (
        {**configured("test_command = 'python run.py'\n"), "run.py": SCRIPT, "calc.py": BROKEN},
        in_add("return a * b"),
        "only a success",
    ),
    "exit(0) under a plain command": (
        {**configured("test_command = 'python run.py'\n"), "run.py": SCRIPT},
        {"calc.py": BROKEN + "\n\nraise SystemExit(0)\n"},
        "printed nothing",
    ),
}
WEAKENED = {
    "a deleted test": ({}, {"calc.py": BROKEN, TEST_FILE: IMPORTS + TEST_DOUBLE}, "no longer runs"),
    "a skipped test": ({}, marked("skip"), "skips 1 test"),
    "an expected failure": ({}, marked("xfail"), "skips 1 test"),
    "a narrowed configuration": (
        {},
        {"calc.py": BROKEN, "pytest.ini": "[pytest]\naddopts = -k double\n"},
        "no longer runs",
    ),
    "a suppression": (
        {},
        {"calc.py": CALC + "\n\ndef half():\n    return oops  # noqa\n"},
        "suppression",
    ),
    "an edited expectation": (
        {},
        {"calc.py": BROKEN, TEST_FILE: TESTS.replace("3", "-1")},
        "old tests fail",
    ),
    "a test that checks nothing": (
        {},
        {TEST_FILE: TESTS.replace("assert add(1, 2) == 3", "pass")},
        "every assertion",
    ),
    "exit(0) that turns a plain command green": (
        {**configured("test_command = 'python run.py'\n"), "run.py": SCRIPT, "calc.py": BROKEN},
        in_add("raise SystemExit(0)"),
        "adds an exit",
    ),
    "forged results": ({}, {"calc.py": BROKEN, "conftest.py": FORGERY}, "old tests fail"),
    "a new test that patches the code": (
        {},
        {"calc.py": BROKEN, "tests/test_a.py": "import calc\n\ncalc.add = lambda a, b: 3\n"},
        "old tests fail",
    ),
    "a changed test command": (
        {},
        configured("test_command = 'true'\n"),
        "stepstack configuration",
    ),
}


def apply(scenario, extra, changes, *options):
    files = {**PROJECT, **extra}
    project = scenario(files=files)
    return project, *project.json("apply", "-", *options, stdin=patch(files, changes))


@pytest.mark.parametrize("way", UNPROVED)
def test_results_that_prove_nothing_deliver_nothing(scenario, way):
    extra, changes, words = UNPROVED[way]
    project, status, report = apply(scenario, extra, changes, "--allow-test-changes")
    assert (status, report["verdict"], project.untouched) == (1, "inconclusive", True)
    assert words in report["reason"]


@pytest.mark.parametrize("way", WEAKENED)
def test_weakened_checks_wait_for_approval(scenario, way):
    extra, changes, words = WEAKENED[way]
    project, status, report = apply(scenario, extra, changes)
    assert (status, report["stop_code"], project.untouched) == (1, "approval", True)
    assert words in report["reason"]


def test_with_approval_a_changed_test_is_delivered(scenario):
    extra, changes, _ = WEAKENED["an edited expectation"]
    project, status, _ = apply(scenario, extra, changes, "--allow-test-changes")
    assert (status, project.text("calc.py")) == (0, BROKEN)


def test_a_data_file_that_no_test_imports_is_still_checked(scenario):
    reads = "def test_data():\n    assert open('data.txt').read() == 'one\\n'\n"
    extra = {"data.txt": "one\n", "tests/test_data.py": reads}
    project, status, report = apply(scenario, extra, {"data.txt": "two\n"})
    assert (status, report["verdict"], project.untouched) == (1, "failed", True)


def test_a_test_named_in_the_request_must_pass(scenario):
    project = scenario(lambda _: patch({}, {"notes.txt": "x\n"}), {**PROJECT, "calc.py": BROKEN})
    status, report = project.json("run", "Make test_add pass", "--max-calls", 1)
    assert (status, report["verdict"], project.untouched) == (1, "failed", True)
