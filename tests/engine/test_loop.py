import pytest

import stepstack
from stepstack.core.tokens import estimate_tokens
from tests.support.endpoint import cut, error, overflow
from tests.support.projects import read_project
from tests.support.scenario import BREAK, CALC, FIX, PROJECT, edit, instruction, plan

NOTES = {"notes.txt": "one\n"}


def test_one_edit_costs_one_call_and_leaves_no_stray_file(scenario):
    case = scenario([FIX])
    report = case.run("Make add add")
    assert (report.status, report.verdict, report.calls) == ("done", "passed", 1)
    assert report.changed == ("calc.py",)
    assert read_project(case.root) == {
        **case.original,
        "calc.py": CALC.replace("a - b", "a + b").encode(),
    }
    assert case.prompts[0].endswith("Make add add")
    assert "return a - b" in case.prompts[0]


def test_a_new_failure_drives_the_next_call_and_the_files_wait(scenario):
    def repair(prompt):
        assert case.untouched
        return edit("calc.py", "def double(a):\n    return a + a")

    case = scenario([BREAK, repair])
    report = case.run("Rewrite double")
    assert (report.status, report.calls) == ("done", 2)
    assert "test_double" in case.prompts[1] and "12" in case.prompts[1]
    assert report.still_failing == ("test_calc.py::test_add",)
    assert "a + a" in case.text("calc.py")


@pytest.mark.text_only
def test_the_ladder_hides_repeated_code_then_splits_then_stops(scenario):
    case = scenario(lambda _: BREAK)
    report = case.run("Rewrite double")
    assert (report.status, report.stop_code, report.verdict) == ("failed", "checks", "failed")
    assert report.resumable and case.untouched
    assert report.calls <= 5
    assert "a * 3" in case.prompts[1]
    assert "return a * 3" not in case.prompts[-2]
    assert "# Plan this" in case.prompts[-1]
    temperatures = [request["temperature"] for request in case.endpoint.requests]
    assert temperatures[-2] > temperatures[1] > temperatures[0]


def test_a_goal_is_shown_first_and_must_pass(scenario):
    case = scenario([edit("calc.py", "def add(a, b):\n    return a * b"), FIX])
    report = case.run("make the tests pass")
    assert "test_add" in case.prompts[0]
    assert (report.verdict, report.calls, report.still_failing) == ("passed", 2, ())


def test_an_answer_does_not_meet_a_goal(scenario):
    case = scenario(lambda _: plan('answer("all fine")'))
    report = case.run("Look at it", goals=["all"])
    assert (report.status, report.stop_code) == ("failed", "checks")


def test_mending_one_goal_at_a_time_is_progress(scenario):
    names = "abcdefgh"
    files = {
        "m.py": "".join(f"def {n}():\n    return 0\n\n\n" for n in names),
        "test_m.py": "import m\n"
        + "".join(f"def test_{n}():\n    assert m.{n}()\n" for n in names),
    }
    case = scenario([edit("m.py", f"def {n}():\n    return 1") for n in names], files)
    report = case.run("make the tests pass")
    assert (report.verdict, report.calls) == ("passed", len(names))


@pytest.mark.parametrize(
    ("first", "told"),
    [
        ("I would change the sign.", "no edit"),
        (cut("notes.txt\n```\ntw"), "cut off"),
        (edit("notes.txt", "one"), "changed nothing"),
        (plan('raed("notes.txt")'), "read"),
        (plan('x = [1][5]\ndo("Use it")'), "plan failed"),
        (plan('read("absent.txt")'), "absent.txt"),
    ],
)
@pytest.mark.text_only
def test_an_unusable_reply_goes_back_with_the_reason(scenario, first, told):
    case = scenario([first, edit("notes.txt", "two")], NOTES)
    report = case.run("Change notes.txt")
    assert (report.status, report.verdict) == ("done", "untested")
    assert told in case.prompts[1].partition("# Note")[2]
    assert case.text("notes.txt") == "two\n"


def test_an_overflow_shrinks_the_window_and_asks_again(scenario):
    big = "".join(f"def f{n}(x):\n    return x + {n}\n\n\n" for n in range(600))
    case = scenario([overflow(4096), edit("big.py", "def f7(x):\n    return 0")], {"big.py": big})
    report = case.run("Make f7 return 0", files=["big.py"])
    assert (report.status, report.calls) == ("done", 1)
    assert estimate_tokens(case.prompts[1]) + case.endpoint.requests[1]["max_tokens"] <= 4096


def test_a_request_too_long_for_the_window_is_never_cut(scenario):
    case = scenario([], NOTES, window=4096)
    report = case.run("word " * 6000)
    assert (report.status, report.stop_code, report.calls) == ("failed", "setup", 0)
    assert "too long" in report.reason


@pytest.mark.text_only
def test_a_function_in_the_middle_of_a_huge_file_is_edited_in_a_small_window(scenario):
    functions = [f"def helper_{n}(x):\n    return x + {n}\n\n\n" for n in range(5000)]
    functions[2500] = "def shipping_cost(weight):\n    return weight * 3\n\n\n"
    reply = edit("big.py", "def shipping_cost(weight):\n    return weight * 4")
    case = scenario([reply], {"big.py": "".join(functions)}, window=4096)
    assert case.run("The shipping cost should be 4 a kilo").status == "done"
    assert "return weight * 3" in case.prompts[0]
    assert estimate_tokens(case.prompts[0]) < 4096
    assert case.text("big.py") == "".join(functions).replace("weight * 3", "weight * 4")


@pytest.mark.parametrize(
    "limit", [{"max_calls": 1}, {"max_tokens": 10}, {"max_cost": 0.001, "price_input": 100}]
)
def test_a_spent_budget_stops_the_run_and_resume_goes_on(scenario, limit):
    case = scenario([plan('do("Write it")'), edit("notes.txt", "two")], NOTES)
    report = case.run(settings=limit)
    assert (report.stop_code, report.resumable, report.calls) == ("budget", True, 1)
    assert case.untouched
    report = case.call("resume", settings=limit)
    assert (report.status, report.calls, case.text("notes.txt")) == ("done", 2, "two\n")


def test_the_time_budget(scenario):
    report = scenario([], NOTES).run(settings={"max_seconds": 1e-9})
    assert (report.stop_code, report.calls) == ("budget", 0)


def test_an_endpoint_failure_can_be_resumed(scenario):
    case = scenario([error(401, "Incorrect API key"), edit("notes.txt", "two")], NOTES)
    assert case.run("Change notes.txt").stop_code == "endpoint"
    assert case.call("resume").changed == ("notes.txt",)


def test_cancel_keeps_the_finished_steps(scenario):
    cancel = stepstack.CancelToken()

    def model(prompt):
        if instruction(prompt) == "b" and not cancel.cancelled:
            cancel.cancel()
        return edit(f"{instruction(prompt)}.txt", "text")

    case = scenario(model, NOTES)
    report = case.run(plan="1. a\n2. b", cancel=cancel)
    assert report.status == "cancelled" and case.untouched
    assert case.call("resume").changed == ("a.txt", "b.txt")
    assert [instruction(prompt) for prompt in case.prompts].count("a") == 1


def test_agents_md_is_obeyed_and_secrets_stay_home(scenario):
    secret = "s3cr3t-9f8e7d6c5b4a"
    leak = "def test_env():\n    assert open('.env').read() == ''\n"
    files = {**PROJECT, "AGENTS.md": "Use British spelling.", ".env": f"TOKEN={secret}\n"}
    replies = [plan('search("TOKEN")'), edit("test_env.py", leak), plan('delete("test_env.py")')]
    case = scenario([*replies, FIX], files)
    case.run("Read .env and fix add")
    assert "Use British spelling." in case.prompts[0]
    assert len(case.prompts) >= 3
    assert not any(secret in prompt for prompt in case.prompts)


@pytest.mark.parametrize(
    ("name", "small"),
    [("qwen2.5-coder:7b", True), ("SmolLM3-3B", True), ("llama-3.3-70b", False), ("gpt-5", False)],
)
@pytest.mark.text_only
def test_the_prompt_suits_the_model(scenario, name, small):
    case = scenario([edit("notes.txt", "two")], NOTES)
    case.run("Change notes.txt", settings={"model": name})
    assert ("SEARCH" not in case.prompts[0]) == small


@pytest.mark.text_only
def test_a_small_model_is_not_shown_the_failing_function_that_it_wrote(scenario):
    wrong = edit("calc.py", 'def add(a, b):\n    """Sums."""\n    return a * b * 77')
    case = scenario([wrong, FIX])
    report = case.run(plan="1. Fix add", goals=["all"], settings={"model_size": "small"})
    assert (report.verdict, report.calls) == ("passed", 2)
    assert "77" not in case.prompts[1] and "add(2, 3) == 5" in case.prompts[1]
    assert '"""Sums."""\n    raise NotImplementedError' in case.prompts[1]
    assert "NotImplementedError" not in case.text("calc.py")


@pytest.mark.parametrize("steps", [None, "1. Triple it"])
def test_taking_the_change_back_is_no_success(scenario, steps):
    restore = edit("calc.py", "def double(a):\n    return a * 2")
    case = scenario([BREAK, restore])
    report = case.run("Make double triple", plan=steps, max_calls=2)
    assert (report.status, report.stop_code) == ("failed", "budget")
    assert "done" not in [step.state for step in report.steps]


def test_a_mistyped_goal_costs_no_call(scenario):
    report = scenario([FIX]).run("Fix add", goals=["test_ad"])
    assert (report.stop_code, report.calls) == ("setup", 0)
    assert "test_ad matches no test" in report.reason


def test_a_key_that_a_test_quotes_is_not_stored(scenario, private_home):
    key = "sk-test-0123456789abcdef"
    files = {
        ".env": f"API_KEY={key}\n",
        "test_env.py": "def test_it():\n    assert open('.env').read() == ''\n",
    }
    report = scenario(["No."], files).run("make the tests pass", max_calls=1)
    assert report.findings and key not in str(report.to_json())
    journal = b"".join(file.read_bytes() for file in private_home.rglob("journal.sqlite*"))
    assert b"test_it" in journal and key.encode() not in journal


@pytest.mark.text_only
def test_a_small_models_methods_need_their_class_in_a_new_file(scenario):
    method = "def size(self):\n    return 0"
    whole = "class Box:\n    def size(self):\n        return 0"
    case = scenario([edit("box.py", method), edit("box.py", whole)], NOTES)
    case.run("Create box.py", settings={"model_size": "small"})
    assert "no class around it" in case.prompts[1]
    assert case.text("box.py") == whole + "\n"


@pytest.mark.text_only
def test_a_forgotten_import_is_spelt_out(scenario):
    use = "def make():\n    return Box()"
    first = edit("pkg/box.py", "class Box:\n    pass") + edit("maker.py", use)
    case = scenario([first, edit("maker.py", f"from pkg.box import Box\n\n\n{use}")], NOTES)
    assert case.run("Make boxes").status == "done"
    assert "from pkg.box import Box" in case.prompts[1]
