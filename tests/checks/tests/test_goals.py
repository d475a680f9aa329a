import pytest

from stepstack.checks.tests.goals import goals_in, meets
from tests.checks.bench import PROJECT

FILE = "tests/test_calc.py"


@pytest.mark.parametrize(
    ("words", "goals"),
    [
        ("Make the tests pass", ("all",)),
        ("fix the failing tests.", ("all",)),
        ("Get the test suite green", ("all",)),
        ("Implement halve so that all tests pass", ("all",)),
        ("The tests are failing. Please fix the code.", ("all",)),
        ("Make the tests pass, but do not edit them", ("all",)),
        ("Make the tests pass without changing tests/test_calc.py", ("all",)),
        ("Fix test_add and make sure that all the tests pass", ("all",)),
        ("Make test_add pass", ("test_add",)),
        ("Fix `test_calc.py::test_add`.", (f"{FILE}::test_add",)),
        (f"Make {FILE}::test_add[1-2.5] pass", (f"{FILE}::test_add[1-2.5]",)),
        (f"Make the tests in {FILE} pass", (FILE,)),
        ("Remove the bug so test_add passes", ("test_add",)),
        ("Fix the two failing tests", ("all",)),
        ("Don't change the tests but make them pass", ("all",)),
        ("make the test cases pass", ("all",)),
        ("Make all unit tests succeed", ("all",)),
        ("Find out why test_add fails and correct it", ("test_add",)),
        ("Tidy calc.py and make the tests\npass.", ("all",)),
        ("Make the\r\n  failing tests\r\n  pass", ("all",)),
        ("> Make **all** the _tests_ pass", ("all",)),
        ("# Task\nmake `pytest` pass", ("all",)),
        ("Make **test\\_add** pass", ("test_add",)),
        ("- do not rename anything\n- make test_add pass", ("test_add",)),
        ("Tidy double. Don’t touch test_add.", ()),
        ("Tidy double. Do not\ntouch test_add.", ()),
        ("Add halve, with tests", ()),
        (f"Add a test for halve to {FILE}", ()),
        ("Delete test_add", ()),
        ("Rename test_add to test_sum", ()),
        ("Make the tests pass a timeout to connect()", ()),
        ("Fix the test names", ()),
        ("Document the test_timeout setting", ()),
        ("Why does test_add fail?", ()),
        ("Explain what test_add checks", ()),
    ],
)
def test_goals_are_read_from_the_request(bench, words, goals):
    assert goals_in(words, bench(PROJECT).tree({})) == goals


@pytest.mark.parametrize(
    "goal", ["all", "tests/", "./tests/test_a.py", "test_a.py::Sums", "test_add"]
)
def test_a_goal_may_name_any_level(goal):
    assert meets("tests/test_a.py::Sums::test_add[1]", goal)


@pytest.mark.parametrize(
    "goal", ["test", "test_ad", "a.py", "tests/test_a.py::test_add", "test_add[2]"]
)
def test_part_of_a_name_is_no_match(goal):
    assert not meets("tests/test_a.py::Sums::test_add[1]", goal)
