import pytest

from stepstack.core.tokens import estimate_tokens
from tests.support.scenario import BREAK, CALC, FIX, PROJECT, TESTS, edit, instruction, plan

NOTES = {"notes.txt": "one\n"}
FIXED = {**PROJECT, "calc.py": CALC.replace("a - b", "a + b")}


def tree(report):
    return [(step.depth, step.text, step.state) for step in report.steps]


def test_values_pass_between_steps_and_placeholders_expand_when_reached(scenario):
    program = """\
names = choose_the_names()
for name in names:
    if name != "skip":
        write_the_file(name)
"""
    replies = [plan(program), plan('answer(["a", "skip", "b"])')]
    case = scenario([*replies, edit("a.txt", "A", "Wrote A."), edit("b.txt", "B")], NOTES)
    report = case.run()
    assert report.changed == ("a.txt", "b.txt")
    assert [step.depth for step in report.steps] == [0, 1, 1, 1]
    assert "name = b" in case.prompts[3] and "Wrote A." in case.prompts[3]


def test_looking_hands_what_it_saw_back_to_the_same_step(scenario):
    files = {**NOTES, "deep/other.txt": "the needle is here\n"}
    case = scenario(
        [plan('search("needle")\nrun("echo ran$((1+1))")'), plan('answer("deep")')], files
    )
    report = case.run("Where is it?", allow_unconfined=True)
    assert (report.status, report.answer, len(report.steps)) == ("done", "deep", 1)
    assert "deep/other.txt:1" in case.prompts[1] and "ran2" in case.prompts[1]
    assert case.untouched


def test_looking_for_ever_stops_early(scenario):
    report = scenario(lambda _: plan('files("*")'), NOTES).run()
    assert report.stop_code == "checks" and report.calls <= 5


def test_planning_for_ever_stops_at_the_depth_limit(scenario):
    report = scenario(lambda _: plan('do("Go deeper")'), NOTES).run(settings={"max_depth": 2})
    assert report.status == "failed" and report.calls < 25
    assert max(step.depth for step in report.steps) == 2


def test_a_failed_step_is_rolled_back_and_its_parent_plans_again(scenario):
    def model(prompt):
        if instruction(prompt) == "Do it":
            again = "failed and was undone" in prompt
            return plan('do("good")' if again else 'do("first")\ndo("bad")\ndo("never")')
        return {"first": edit("a.txt", "A"), "bad": BREAK, "good": FIX}[instruction(prompt)]

    case = scenario(model)
    report = case.run()
    assert tree(report) == [
        (0, "Do it", "done"),
        (1, "first", "done"),
        (1, "bad", "failed"),
        (1, "good", "done"),
    ]
    assert case.text("calc.py") == FIXED["calc.py"] and report.changed == ("a.txt", "calc.py")
    assert "test_double" in case.prompts[-2] and "never" in case.prompts[-2]
    assert any('"bad" failed and was undone' in note for note in report.notes)


def test_the_users_other_steps_survive_a_failed_one(scenario):
    def model(prompt):
        if instruction(prompt) == "last":
            return edit("a.txt", "A")
        return FIX if "another way" in prompt else BREAK

    report = scenario(model).run(plan="1. tricky\n2. last")
    assert report.changed == ("a.txt", "calc.py")


def test_nested_items_are_sub_steps_and_cost_no_planning_call(scenario):
    case = scenario(lambda prompt: edit(f"{instruction(prompt)}.txt", "text"), NOTES)
    report = case.run(plan="- both\r\n  - a\r\n  - b\r\n- [x] skipped\r\n- c\r\n")
    assert [(depth, text) for depth, text, _ in tree(report)[1:]] == [
        (1, "both"),
        (2, "a"),
        (2, "b"),
        (1, "c"),
    ]
    assert report.calls == 3


def test_deferred_findings_are_left_to_later_steps(scenario):
    test = edit("test_new.py", "import calc\n\n\ndef test_half():\n    assert calc.half(4) == 2")
    replies = [test + plan('defer("test first")'), edit("a.txt", "A")]
    case = scenario([*replies, edit("calc.py", "def half(a):\n    return a // 2")], FIXED)
    report = case.run(plan="1. test\n2. unrelated\n3. code")
    assert (report.verdict, report.calls) == ("passed", 3)


def test_what_stays_deferred_is_mended_before_delivery(scenario):
    case = scenario(
        [BREAK + plan('defer("later")'), edit("calc.py", CALC.split("\n\n\n")[1]) + FIX]
    )
    report = case.run(plan="1. break it")
    assert (report.verdict, report.calls) == ("passed", 2)
    assert "test_double" in case.prompts[1]
    assert case.text("calc.py") == FIXED["calc.py"]


def test_an_exact_rename_needs_no_more_calls_and_no_approval(scenario):
    case = scenario([plan('rename("calc.double", "twice")\nmove("calc.py", "sums.py")')], FIXED)
    report = case.run()
    assert (report.status, report.verdict, report.calls) == ("done", "passed", 1)
    assert "from sums import add, twice" in case.text("test_calc.py")
    assert not (case.root / "calc.py").exists()


def test_a_question_reaches_the_user_or_stops_the_run(scenario):
    replies = [plan('ask("Which word?")'), edit("notes.txt", "two")]
    case = scenario(replies, NOTES)
    assert case.run("Change notes.txt", on_question=lambda _: "deux").status == "done"
    assert "deux" in case.prompts[1]

    case = scenario(replies, NOTES)
    report = case.run("Change notes.txt")
    assert (report.stop_code, report.question.text) == ("approval", "Which word?")
    assert case.call("resume", answer="zwei").status == "done"
    assert "zwei" in case.prompts[1]


def test_a_command_needs_approval_where_there_is_no_sandbox(scenario, tmp_path):
    trace = tmp_path / "trace"
    case = scenario([plan(f'run("echo ran > {trace.as_posix()}")'), plan('answer("ok")')], NOTES)
    report = case.run(settings={"sandbox": False})
    assert report.stop_code == "approval" and not trace.exists()
    report = case.call("resume", settings={"sandbox": False}, on_question=lambda _: "Run")
    assert report.status == "done" and trace.exists()


@pytest.mark.text_only
def test_notes_are_summarised_and_every_prompt_fits(scenario):
    def model(prompt):
        if instruction(prompt).startswith("Summarise"):
            return "THE SUMMARY"
        return edit(f"{instruction(prompt)}.txt", "text", "A long remark about this step. " * 6)

    case = scenario(model, NOTES, window=4096)
    report = case.run("THE REQUEST", plan="\n".join(f"- f{n}" for n in range(60)))
    assert len(report.changed) == 60
    assert "THE SUMMARY" in case.prompts[-1] and "THE REQUEST" in case.prompts[-1]
    for prompt, request in zip(case.prompts, case.endpoint.requests, strict=True):
        assert estimate_tokens(prompt) + request["max_tokens"] <= 4096


def test_a_build_from_nothing_ends_with_a_review_that_adds_what_is_missing(scenario):
    replies = [
        plan('do("Add calc with tests")'),
        edit("calc.py", FIXED["calc.py"]) + edit("test_calc.py", TESTS),
        plan('do("Add the README")'),
        edit("README.md", "# Calc"),
    ]
    case = scenario(replies, {})
    report = case.run("Build:\n- add\n- double\n- a README")
    assert (report.verdict, report.changed) == ("passed", ("README.md", "calc.py", "test_calc.py"))
    assert "requirements" in instruction(case.prompts[2])


def test_the_review_sees_the_tests_that_were_written(scenario):
    long_tests = TESTS + "".join(
        f"\n\ndef test_case_{n}():\n    assert {n} < 999\n" for n in range(400)
    )
    reply = edit("calc.py", FIXED["calc.py"]) + edit("test_calc.py", long_tests)
    case = scenario([reply, "All done"], {})
    assert case.run("Build:\n- add\n- double\n- tests").verdict == "passed"
    assert "def test_case_200" in case.prompts[1]


SMALL = {"model_size": "small"}
WITH_EXAMPLE = """\
1. Create point.py with the class Point(x, y).
2. Create a.txt
3. Create test_polygon.py with a few pytest tests of polygon
"""


@pytest.mark.text_only
def test_steps_copied_from_the_prompts_example_are_dropped(scenario):
    case = scenario([WITH_EXAMPLE, edit("a.txt", "A"), "All done"], {})
    report = case.run("Write:\n- a\n- b\n- c", settings=SMALL)
    assert "Create point.py" in case.prompts[0]
    assert (report.changed, report.calls) == (("a.txt",), 3)


@pytest.mark.text_only
def test_a_step_like_the_example_stays_when_it_was_asked_for(scenario):
    replies = [WITH_EXAMPLE, edit("point.py", "class Point: ..."), edit("a.txt", "A"), "All done"]
    report = scenario(replies, {}).run("Write:\n- a Point\n- b\n- c", settings=SMALL)
    assert report.changed == ("a.txt", "point.py")


@pytest.mark.text_only
def test_a_file_copied_from_the_prompts_example_is_dropped(scenario):
    example = (
        "geometry/shapes.py\n```python\ndef area(width, height):\n    return width * height\n```"
    )
    case = scenario([f"{example}\n\n{FIX}"])
    assert case.run(settings=SMALL).changed == ("calc.py",)
    assert example in case.prompts[0]


@pytest.mark.text_only
def test_a_book_is_planned_first_and_carries_its_notes(scenario):
    replies = [
        "1. Write outline.md\n2. Write ch1.md\n3. Write ch2.md",
        edit("outline.md", "Two chapters."),
        edit("ch1.md", "Once.", "Mara has a red boat."),
        edit("ch2.md", "Twice."),
        "All done",
    ]
    case = scenario(replies, {"stepstack.toml": 'domain = "book"'})
    report = case.run("A sea story")
    assert report.changed == ("ch1.md", "ch2.md", "outline.md")
    assert "author" in case.prompts[0] and "Mara has a red boat." in case.prompts[3]


def test_a_custom_domain_brings_its_prompts_and_checks(scenario):
    files = {
        "stepstack.toml": 'domain = "haiku"',
        "haiku/rules.txt": "You write haiku.",
        "haiku/domain.toml": 'check_commands = ["python haiku/count.py"]',
        "haiku/count.py": "assert len(open('poem.txt').readlines()) == 3, 'three lines, please'",
        "poem.txt": "a\nb\nc\n",
    }
    case = scenario([edit("poem.txt", "x"), edit("poem.txt", "x\ny\nz")], files)
    assert case.run("Rewrite poem.txt").status == "done"
    assert case.prompts[0].startswith("You write haiku.")
    assert "three lines, please" in case.prompts[1]


@pytest.mark.parametrize("call", ['delete("link.txt")', 'move("link.txt", "other.txt")'])
def test_a_links_target_is_not_moved_or_deleted(scenario, call):
    case = scenario([], NOTES)
    (case.root / "link.txt").symlink_to("notes.txt")
    report = case.call("apply", plan(call))
    assert report.status == "failed" and "is a link" in report.reason
    assert case.text("link.txt") == "one\n"


def test_a_failing_command_in_the_users_plan_is_reported(scenario):
    report = scenario([], NOTES).run(plan=plan('run("exit 7")'), allow_unconfined=True)
    assert "exit status 7" in report.notes[0]
