"""A small model's short tries at one statement or one body."""

import pytest

from tests.support.endpoint import cut, error
from tests.support.scenario import CALC, FIX, PROJECT, edit

SMALL = {"model_size": "small"}
FIX_TESTS = "Make the tests pass"
FIXED = CALC.replace("a - b", "a + b")
UNWRITTEN = PROJECT | {"calc.py": CALC.replace("return a - b", '"""Sums."""\n    pass')}
OPENING = "The line `return a - b` is wrong. It should be:\n```python\n"


def last_message(case, call):
    return case.endpoint.requests[call]["messages"][-1]


@pytest.mark.parametrize(
    "reply",
    ["return a + b\n```", f"{OPENING}return a + b\n```", "Try:\n```python\nreturn a + b\n```", FIX],
    ids=["goes on", "repeats the opening", "ignores it", "writes an ordinary edit"],
)
def test_whatever_the_server_does_with_the_opening(scenario, reply):
    case = scenario([reply])
    report = case.run(FIX_TESTS, settings=SMALL)
    assert (report.verdict, report.calls, case.text("calc.py")) == ("passed", 1, FIXED)
    assert last_message(case, 0) == {"role": "assistant", "content": OPENING}
    assert "return a - b  # <-- BUG" in case.prompts[0] and "actual: -1" in case.prompts[0]


def test_a_server_that_refuses_openings_is_asked_without(scenario):
    refusal = error(400, "Assistant response prefill is incompatible with enable_thinking.")
    case = scenario([refusal, "```python\nreturn a + b\n```"])
    assert case.run(FIX_TESTS, settings=SMALL).verdict == "passed"
    assert last_message(case, 1)["role"] == "user" and case.text("calc.py") == FIXED


def openings(case):
    return [request["messages"][-1]["content"][:13] for request in case.endpoint.requests]


def function(code):
    return f" it is wrong.\n```python\n{code}\n```"


def test_misses_are_taken_back_and_the_ordinary_prompt_follows(scenario):
    def reply(prompt):
        assert case.untouched and "77" not in prompt
        return FIX if "# Task" in prompt else function("def add(a, b):\n    return 77")

    case = scenario(reply)
    report = case.run(FIX_TESTS, settings=SMALL)
    assert (report.verdict, report.calls, case.text("calc.py")) == ("passed", 6, FIXED)
    assert openings(case)[:3] == ["The line `ret", "Here are the ", "`add` is mean"]


def test_an_unsure_ranking_begins_with_the_whole_function_and_its_description(scenario):
    code = "def area(w, h):\n    w = abs(w)\n    h = abs(h)\n    return w\n"
    files = {
        "area.py": f'{code}\n\n"""The product of the sides, whatever their signs."""\n',
        "test_area.py": "from area import area\n\n\ndef test_it():\n    assert area(2, -3) == 6\n",
    }
    case = scenario(["\n", "\n", "    return abs(w * h)\n```"], files)
    assert case.run(FIX_TESTS, settings=SMALL).verdict == "passed"
    assert openings(case) == ["Here are the ", "`area` is mea", "```python\ndef"]
    assert all("whatever their signs" in prompt for prompt in case.prompts)
    assert "<-- BUG" not in case.prompts[0] and "abs(h)" not in case.prompts[2]


def test_a_condition_is_blanked_so_that_it_cannot_be_copied(scenario):
    files = {
        "sign.py": "def sign(n):\n    if n > 0:\n        return -1\n    return 1\n",
        "test_sign.py": "from sign import sign\n\n\ndef test_sign():\n"
        "    assert [*map(sign, [5, -5])] == [1, -1]\n",
    }
    case = scenario(lambda p: " n < 0:\n        return -1\n" if "<MISSING>" in p else "\n", files)
    assert case.run(FIX_TESTS, settings=SMALL | {"sandbox": False}).verdict == "passed"
    assert "if <MISSING>:" in case.prompts[-1] and "n > 0" not in case.prompts[-1]
    assert case.text("sign.py") == files["sign.py"].replace(">", "<")


@pytest.mark.parametrize("resumed", [False, True])
def test_a_wrong_edit_that_turns_one_test_green_is_not_built_upon_for_long(scenario, resumed):
    tests = "".join(f"\n\ndef test_{n}():\n    assert add({n}, 2) == {n + 2}\n" for n in (3, 7))
    files = {"calc.py": CALC, "test_calc.py": f"from calc import add\n{tests}"}
    replies = ["return 5\n```", "return 9\n```", function("def add(a, b):\n    return a + b")]
    case, settings = scenario(replies, files), SMALL | {"sandbox": False}
    report = case.run(FIX_TESTS, settings=settings, max_calls=2 if resumed else 3)
    report = case.call("resume", settings=settings) if resumed else report
    assert (report.verdict, case.text("calc.py")) == ("passed", FIXED)
    assert "return 5" in case.prompts[1] and "return a - b" in case.prompts[2]


def test_a_stub_is_written_again_without_sight_of_the_wrong_body(scenario):
    second = " sum them.\n```python\ndef add(a, b):\n    return a + b\n```\n"
    case = scenario(["    return a * 77\n```", second], UNWRITTEN)
    report = case.run("Implement add so that the tests pass", settings=SMALL)
    assert (report.verdict, report.calls) == ("passed", 2)
    assert last_message(case, 0)["content"] == '```python\ndef add(a, b):\n    """Sums."""\n'
    assert "* 77" not in case.prompts[1] and "actual: 154" in case.prompts[1]
    assert last_message(case, 1)["content"] == "Here are the plan and the code.\n\n1. `add` has to"
    assert case.text("calc.py") == UNWRITTEN["calc.py"].replace("pass", "return a + b")


def test_a_body_that_was_cut_off_is_not_tried(scenario):
    case = scenario([cut("    return a + b")], UNWRITTEN)
    report = case.run(FIX_TESTS, settings=SMALL, max_calls=1)
    assert report.stop_code == "budget" and case.untouched


@pytest.mark.parametrize("sandbox", [True, False])
def test_two_faults_are_mended_one_after_the_other(scenario, sandbox):
    def reply(prompt):
        return FIX if "a - b" in prompt else edit("calc.py", "def double(a):\n    return a * 2")

    case = scenario(reply, PROJECT | {"calc.py": CALC.replace("* 2", "* 3")})
    report = case.run(FIX_TESTS, settings=SMALL | {"sandbox": sandbox})
    assert (report.verdict, report.calls, case.text("calc.py")) == ("passed", 2, FIXED)


def test_a_resumed_run_goes_on_with_the_next_try(scenario):
    case = scenario(["return 77\n", function("def add(a, b):\n    return a + b")])
    assert case.run(FIX_TESTS, settings=SMALL, max_calls=1).stop_code == "budget"
    assert case.call("resume", settings=SMALL).verdict == "passed"
    assert last_message(case, 1)["content"].endswith("corrected function.\n\nThe bug is that")
    assert case.text("calc.py") == FIXED


@pytest.mark.parametrize(
    ("request_", "settings"),
    [("Make the tests pass and add a docstring", SMALL), (FIX_TESTS, {"model_size": "large"})],
)
def test_a_wider_request_or_a_larger_model_gets_the_ordinary_prompt(scenario, request_, settings):
    case = scenario([FIX])
    assert case.run(request_, settings=settings).verdict == "passed"
    assert last_message(case, 0)["role"] == "user"


def test_a_loop_that_never_ends_is_traced_like_any_other_fault(scenario):
    endless = "def add(a, b):\n    while b:\n        a, b = a + 1, b + 1\n    return a\n"
    tests = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
    reply = function("def add(a, b):\n    return a + b")
    case = scenario([reply], {"calc.py": endless, "test_calc.py": tests})
    report = case.run(FIX_TESTS, settings=SMALL | {"sandbox": False, "test_timeout": 15})
    assert (report.verdict, report.calls) == ("passed", 1)
    assert "never finished" in case.prompts[0] and last_message(case, 0)["role"] == "assistant"


def test_the_plan_is_not_repeated_as_the_models_last_words(scenario):
    plan = "# Plan this\n1. In calc.py, fix add."
    case = scenario([plan, FIX])
    request = "Finish it:\n1. Fix add.\n2. Keep its name.\n3. Keep its arguments."
    report = case.run(request, settings=SMALL, max_calls=2)
    assert "short plan" in case.prompts[0] and "Plan this" not in report.message
