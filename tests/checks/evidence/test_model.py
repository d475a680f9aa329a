"""What a model with tools hears of the evidence."""

import pytest

from tests.checks.evidence.test_users import HALVE, TEST_HALVE, WORKING
from tests.support.endpoint import tool, tools

ADD = tool("edit", path="calc.py", old="def double", new=f"{HALVE}\n\n\ndef double")
ANSWER = tool("answer", value="Done.")


@pytest.fixture(autouse=True)
def with_tools(private_home, monkeypatch):
    monkeypatch.delenv("STEPSTACK_EVIDENCE")
    monkeypatch.delenv("STEPSTACK_PROTOCOL")


def test_it_is_told_once_which_lines_never_ran(scenario):
    s = scenario([tools(ADD, ANSWER), "Added halve. It is too simple to test."], WORKING)
    report = s.run()
    assert "no test ran calc.py:6" in s.prompts[1]
    assert (report.status, report.calls, report.evidence.level) == ("done", 2, "unexercised")
    assert report.message == "Added halve. It is too simple to test."


@pytest.mark.parametrize(("tests", "most"), [(True, 1), (False, None)])
def test_it_is_not_told_without_tests_or_without_a_call_to_spare(scenario, tests, most):
    s = scenario([tools(ADD, ANSWER)], WORKING if tests else {"calc.py": WORKING["calc.py"]})
    report = s.run(max_calls=most)
    assert (report.status, report.calls) == ("done", 1)


def test_check_names_the_proof_and_the_report_has_the_reproductions(scenario):
    fixed, broken = "python -c 'from calc import halve'", "python -c 'exit(3)'"
    before = tools(tool("run", command=fixed), tool("run", command=broken))
    write = tool("write", path="test_halve.py", content=TEST_HALVE)
    after = tools(ADD, write, tool("run", command=fixed), tool("check", tests=["test_halve.py"]))
    s = scenario([before, after, "Done."], WORKING)
    report = s.run(allow_unconfined=True)
    assert "Fail on the old code and pass now: test_halve.py::test_halve" in s.prompts[2]
    found = [(ran.command, ran.status, ran.outdated) for ran in report.reproductions]
    assert found == [(broken, 3, True), (fixed, 0, False)]
