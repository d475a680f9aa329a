import json
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

import stepstack
from stepstack.core.diff import shared_prefix
from stepstack.core.tokens import estimate_tokens
from tests.support.endpoint import Stream, cut, error, overflow, text_of, tool, tools
from tests.support.scenario import BREAK, FIX, edit, plan

NOTES = {"notes.txt": "one\n"}
CHANGE = tool("edit", path="notes.txt", old="one", new="two")
ANSWER = tool("answer", value="Done.")


def extends(later, earlier):
    same_start = later["messages"][: len(earlier["messages"])] == earlier["messages"]
    return same_start and later["tools"] == earlier["tools"]


def test_a_one_line_change_is_one_call_of_under_ten_kilobytes(scenario):
    case = scenario([tools(tool("edit", path="calc.py", old="a - b", new="a + b"), ANSWER)])
    report = case.run("Make add add")
    assert (report.verdict, report.calls, report.message) == ("passed", 1, "Done.")
    assert len(json.dumps(case.endpoint.requests[0])) < 10_000


def test_nine_tenths_of_a_long_step_repeat_the_request_before(scenario, private_home):
    files = {f"m{n}.txt": f"line of file {n}\n" * 40 for n in range(39)} | NOTES
    reads = [tool("read", path=f"m{n}.txt") for n in range(38)]
    case = scenario([*reads, CHANGE, "Changed it."], files, window=200_000)
    assert case.run("Change notes.txt").calls == 40
    requests = case.endpoint.requests
    assert all(map(extends, requests[1:], requests))
    sent = [json.dumps([each["tools"], each["messages"]]) for each in requests]
    repeated = sum(shared_prefix(*pair) for pair in pairwise(sent))
    assert repeated / sum(map(len, sent)) >= 0.9
    with closing(sqlite3.connect(next(private_home.rglob("journal.sqlite")))) as journal:
        rows = [row for row in journal.iterdump() for _ in range(row.count(r"40\tline of file 7"))]
    assert sorted(row.split('"')[1] for row in rows) == ["messages", "transcript"]


def test_findings_are_the_next_message_of_the_same_conversation(scenario):
    wrong, right = ({"path": "calc.py", "old": f"a * {n}"} for n in (2, 3))
    replies = [
        tool("edit", **wrong, new="a * 3"),
        "Done.",
        tool("edit", **right, new="a + a"),
        "Now.",
    ]
    case = scenario(replies)
    report = case.run("Rewrite double")
    assert (report.verdict, report.message) == ("passed", "Now.")
    assert "test_double" in case.endpoint.results(2)[0]
    assert extends(case.endpoint.requests[3], case.endpoint.requests[0])


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (tool("bash", command="ls"), "Use one of: read"),
        (tool("read", '{"path": '), "not valid JSON"),
        (tool("read", "[1]"), "JSON object"),
        (tool("edit", path="notes.txt", old="one"), "`new` is missing"),
        (tool("read", file="notes.txt"), "no argument `file`"),
        (tool("read", path="notes.txt", start="first"), "whole number"),
        (tool("read", path="note.txt"), "notes.txt"),
        (tool("edit", path="notes.txt", old="one", new="one"), "nothing"),
        (tool("plan", code="raed('x')"), "read"),
        (tool("goal", tests=["test_absent"]), "No test matches"),
        (cut(tools(tool("delete", path="notes.txt"), CHANGE)), "cut off"),
    ],
)
def test_a_wrong_call_gets_a_result_that_says_how_to_correct_it(scenario, call, told):
    case = scenario([call, tools(CHANGE, ANSWER)], NOTES)
    assert case.run().changed == ("notes.txt",)
    results = case.endpoint.results(1)
    assert len(results) == len(call.calls) and all(told in result for result in results)


def test_an_answer_is_void_when_a_call_of_its_turn_failed(scenario):
    miss = tool("edit", path="notes.txt", old="three", new="two")
    case = scenario([tools(ANSWER, miss), tools(CHANGE, ANSWER)], NOTES)
    assert case.run().changed == ("notes.txt",)


def test_a_failing_check_holds_an_answer_back_once(scenario):
    case = scenario(lambda _: tools(tool("check", tests=["test_calc.py::test_add"]), ANSWER))
    assert (case.run().status, len(case.prompts)) == ("done", 2)
    assert all(text in case.endpoint.results(1)[0] for text in ("add(2, 3)", "pytest: failed"))


@pytest.mark.parametrize(
    ("goal", "known"),
    [
        ("test_add", True),
        ("test_calc.py", True),
        ("test_calc.py::test_ad", False),
        ("calc.py", False),
    ],
)
def test_a_goal_must_name_a_test(scenario, goal, known):
    case = scenario([tool("goal", tests=[goal])])
    case.run("Hello")
    assert ("must now pass" in case.endpoint.results(1)[0]) == known


def test_a_file_that_was_read_in_parts_may_be_written(scenario):
    write = tools(tool("write", path="long.txt", content="short\n"), ANSWER)
    first, rest = tool("read", path="long.txt", end=900), tool("read", path="long.txt", start=890)
    case = scenario([first, write, rest, write], {"long.txt": "word word word\n" * 1200}, 200_000)
    assert case.run("Hello").calls == 4 and case.text("long.txt") == "short\n"


def test_a_goal_that_the_model_sets_must_be_met(scenario):
    fix = tool("edit", path="calc.py", old="a - b", new="a + b")
    case = scenario([tools(tool("goal", tests="all"), ANSWER), tools(fix, ANSWER)])
    assert case.run("Fais passer les tests").changed == ("calc.py",)
    assert "test_add" in case.endpoint.results(1)[-1]


def test_a_question_is_shown_numbered_lines(scenario):
    case = scenario(["At calc.py:5."])
    case.call("ask", "Where is double?")
    assert "5\tdef double(a):" in case.prompts[0]


def test_a_plan_in_text_hears_the_users_answer(scenario):
    case = scenario([plan('ask("Which word?")'), edit("notes.txt", "deux")], NOTES)
    assert case.run("Change it", on_question=lambda _: "deux").status == "done"
    assert "deux" in case.endpoint.results(1)[0]


def test_code_in_prose_is_an_edit_only_before_the_first_tool_call(scenario):
    assert scenario([edit("notes.txt", "two")], NOTES).run().changed == ("notes.txt",)
    case = scenario([CHANGE, edit("other.txt", "an illustration")], NOTES)
    assert case.run().changed == ("notes.txt",)


def test_a_model_that_calls_no_tool_and_is_stuck_gets_the_text_prompts(scenario):
    case = scenario([plan('read("calc.py")'), BREAK, BREAK, FIX])
    report = case.run("Fix add")
    assert report.verdict == "passed" and "a * 2" in case.text("calc.py")
    assert "def double" in case.endpoint.results(1)[0]
    assert ["tools" in request for request in case.endpoint.requests] == [True, True, True, False]


def test_words_alone_are_not_done(scenario):
    case = scenario(["1. Think\n2. Act", "I cannot."], NOTES)
    report = case.run("Change it")
    assert (report.stop_code, report.calls, report.message) == ("checks", 2, "I cannot.")
    case = scenario(["It is like that already.", ANSWER], NOTES)
    assert case.run("Change it").status == "done"


def test_an_endpoint_that_refuses_tools_gets_text(scenario):
    case = scenario(
        [error(400, "this model does not support tools"), edit("notes.txt", "two")], NOTES
    )
    assert case.run().changed == ("notes.txt",)
    assert "SEARCH" in case.prompts[1] and "tools" not in case.endpoint.requests[1]


@pytest.mark.parametrize(
    ("settings", "native"),
    [
        ({}, True),
        ({"protocol": "text"}, False),
        ({"model_size": "small"}, False),
        ({"context_tokens": 8000}, False),
        ({"context_tokens": 8000, "protocol": "tools"}, True),
        ({"domain": "own"}, False),
    ],
)
def test_the_choice_of_protocol(scenario, settings, native):
    case = scenario([edit("notes.txt", "two")], NOTES | {"own/rules.txt": "Be brief."})
    assert case.run("Change notes.txt", settings=settings).status == "done"
    assert ("tools" in case.endpoint.requests[0]) == native


def test_a_model_with_tools_may_make_more_than_fifty_calls(scenario):
    looks = [tool("search", pattern=f"x{n}") for n in range(60)]
    report = scenario([*looks, tools(CHANGE, ANSWER)], NOTES).run()
    assert (report.status, report.calls) == ("done", 61)


def test_a_plan_gives_each_step_a_fresh_conversation_and_returns_their_notes(scenario):
    first, second = (tool("write", path=f"{name}.txt", content=name) for name in "ab")
    replies = [
        tool("plan", code="1. Write a\n2. Write b"),
        first,
        tool("answer", value="Note this. " * 100 + "A is alpha."),
        second,
        "B.",
        "All.",
    ]
    case = scenario(replies, NOTES)
    report = case.run("Write both")
    assert (report.changed, report.message) == (("a.txt", "b.txt"), "All.")
    assert [len(each["messages"]) for each in case.endpoint.requests] == [2, 2, 4, 2, 4, 4]
    assert "A is alpha." in case.prompts[3] and "A is alpha." in case.endpoint.results(5)[0]


def test_a_plan_request_looks_and_then_waits(scenario):
    case = scenario([tool("read", path="notes.txt"), tool("plan", code="1. Change it")], NOTES)
    status, report = case.json("plan", "Change notes.txt")
    assert status == 0 and "Change it" in report["plan"]
    assert "edit" not in {each["function"]["name"] for each in case.endpoint.requests[0]["tools"]}
    case.endpoint._script += [CHANGE, "Changed."]
    assert case.call("resume").changed == ("notes.txt",)


def test_steps_that_were_delivered_one_by_one_count_as_a_change(scenario):
    replies = [tool("plan", code="1. Change it\n2. Add b"), tools(CHANGE, ANSWER)]
    case = scenario(
        [*replies, tools(tool("write", path="b.txt", content="b"), ANSWER), "All."], NOTES
    )
    assert case.run(settings={"deliver": "step"}).changed == ("b.txt", "notes.txt")


@pytest.mark.parametrize("edited", [False, True])
def test_a_file_that_the_user_edited_meanwhile_must_be_read_again(scenario, edited):
    write = tools(tool("write", path="notes.txt", content="two\n"), ANSWER)
    case = scenario([tool("read", path="notes.txt"), write], NOTES)
    case.run(max_calls=1)
    if edited:
        case.write("notes.txt", "one\nthe user's line\n")
    case.call("resume")
    assert case.text("notes.txt") == ("one\nthe user's line\n" if edited else "two\n")


@pytest.mark.parametrize("at_once", [1, 8])
def test_a_full_window_goes_on_from_a_summary(scenario, at_once):
    files = {f"m{n}.txt": f"some words of file {n}\n" * 170 for n in range(48)} | NOTES
    reads = (tool("read", path=f"m{n}.txt") for n in range(24))

    def model(prompt):
        if "Your window is nearly full" in prompt:
            return "The secret word is heron."
        batch = [call for _, call in zip(range(at_once), reads, strict=False)]
        return tools(*batch) if batch else tools(CHANGE, ANSWER)

    case = scenario(model, files, window=16_000)
    assert case.run("Change notes.txt").status == "done"
    assert "heron" in case.prompts[-1] and "Change notes.txt" in case.prompts[-1]
    for request, prompt in zip(case.endpoint.requests, case.prompts, strict=True):
        assert estimate_tokens(prompt) + request["max_tokens"] <= 16_000


def test_an_overflow_in_a_conversation_leads_to_a_summary(scenario):
    files = {f"m{n}.txt": "some words\n" * 2000 for n in range(3)} | NOTES
    reads = tools(*(tool("read", path=f"m{n}.txt") for n in range(3)))
    case = scenario([reads, overflow(16_000), "Summary.", tools(CHANGE, ANSWER)], files, 100_000)
    assert case.run("Change notes.txt").status == "done"
    assert estimate_tokens(case.prompts[2]) < 16_000 and "Summary." in case.prompts[3]


def test_a_resume_sends_the_same_messages(scenario):
    thought = {"reasoning_content": "Let me look."}
    replies = [tools(tool("read", path="notes.txt"), in_message=thought), error(401, "Bad key")]
    case = scenario([*replies, tools(CHANGE, ANSWER)], NOTES)
    assert case.run().stop_code == "endpoint"
    assert case.call("resume").status == "done"
    assert case.endpoint.requests[2] == case.endpoint.requests[1]


def test_an_interrupted_command_is_not_run_again(scenario, tmp_path):
    marker = tmp_path / "ran"
    command = f"echo once >> {marker}; kill -9 $(cat {tmp_path}/pid); sleep 60"
    case = scenario([tool("run", command=command), tools(CHANGE, ANSWER)], NOTES)
    with case.start("run", "-", "--yes", env={"STEPSTACK_SANDBOX": "false"}) as process:
        (tmp_path / "pid").write_text(str(process.pid))
        process.communicate("Do it")
    assert case.call("resume", settings={"sandbox": False}).status == "done"
    assert marker.read_text() == "once\n" and "interrupted" in case.endpoint.results(1)[0]


def test_a_command_that_waits_for_approval_runs_after_it(scenario):
    case = scenario([tool("run", command="echo $((6*7))"), ANSWER], NOTES)
    env = {"STEPSTACK_SANDBOX": "false"}
    assert case.json("run", "Do it", env=env)[1]["stop_code"] == "approval"
    assert case.json("resume", "--yes", env=env)[0] == 0
    assert "42" in case.endpoint.results(1)[0]


def test_instructions_apply_when_their_folder_is_touched_and_skills_are_listed(scenario):
    skill = "---\nname: ship\ndescription: >\n  Use when: releasing\n---\nSteps"
    files = {
        "claude.md": "Root rule.",
        "web/AGENTS.md": "Web rule.",
        "web/CLAUDE.md": "@AGENTS.md",
        "web/deep/page.txt": "text\n" * 9000,
        "api/Agents.md": "Api rule.",
        ".claude/skills/ship/SKILL.md": skill,
    }
    read = tool("read", path="web/deep/page.txt", end=2)
    case = scenario([read, tool("read", path="web/deep/page.txt", end=3), ANSWER], files)
    case.run("Hello")
    system = text_of(case.endpoint.requests[0]["messages"][0])
    assert "Root rule." in system and "Web rule." not in system and "Steps" not in system
    assert "ship (.claude/skills/ship/SKILL.md): Use when: releasing" in system
    assert case.endpoint.results(1)[1:] == ["For files under web/:\nWeb rule."]
    assert len(case.endpoint.results(2)) == 1


def test_images_reach_the_model_or_give_a_clear_error(scenario, tmp_path):
    png = b"\x89PNG\r\n\x1a\n\0\0"
    (tmp_path / "shot.png").write_bytes(png)
    blind = error(400, "This model does not support image input")
    case = scenario([tool("read", path="logo.png"), ANSWER], {"logo.png": png})
    case.run("Match it", files=tmp_path / "shot.png")
    assert [json.dumps(r).count("data:image/png") for r in case.endpoint.requests] == [1, 2]
    assert "cannot see images" in scenario([blind], NOTES).run(files=tmp_path / "shot.png").reason
    case = scenario([blind, tools(tool("delete", path="logo.png"), ANSWER)], {"logo.png": png})
    assert case.run("Delete logo.png").changed == ("logo.png",)


def test_a_large_project_gets_its_first_request_before_it_is_indexed(scenario):
    files = {f"pkg/part{n % 3}/m{n}.txt": f"word{n}\n" for n in range(1050)} | NOTES
    case = scenario([tools(CHANGE, ANSWER)], files)
    assert case.run("Change notes.txt, not word77").calls == 1
    assert "pkg/part1/ (350)" in case.prompts[0] and "one" in case.prompts[0]
    assert "m77.txt" not in case.prompts[0]


def test_secrets_are_in_no_request_and_not_in_the_journal(scenario, private_home):
    secret = "s3cr3t-9f8e7d6c5b4a"
    files = NOTES | {".env": f"TOKEN={secret}\n", "leak.txt": f"token {secret}\n"}
    looks = tools(
        tool("read", path="leak.txt"), tool("read", path=".env"), tool("search", pattern="tok")
    )
    case = scenario([looks, ANSWER], files)
    case.run("Look at leak.txt")
    assert "token [secret withheld]" in case.endpoint.results(1)[0]
    assert secret not in json.dumps(case.endpoint.requests)
    assert not any(secret.encode() in f.read_bytes() for f in private_home.rglob("journal.sqlite*"))


def test_text_and_tool_calls_are_events_and_a_retry_retracts(scenario):
    case = scenario(
        [Stream("Half a tho", finish=None), tools(CHANGE, text="Editing."), "Done."], NOTES
    )
    case.run()
    shown = ""
    for event in case.events:
        match event:
            case stepstack.TextDelta(text):
                shown += text
            case stepstack.TextRetracted():
                shown += "<retracted>"
            case stepstack.ToolCalled() | stepstack.ToolReturned():
                shown += f"<{event.label}>"
    assert shown == "Half a tho<retracted>Editing.<edit notes.txt><edit notes.txt>Done."


def test_export_holds_a_conversation_once_with_its_tool_turns(scenario):
    case = scenario([tool("read", path="notes.txt"), CHANGE, "Done."], NOTES)
    case.run()
    [example] = map(json.loads, case.cli("export").stdout.splitlines())
    roles = ["system", "user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert [turn["role"] for turn in example["messages"]] == roles
    call, result = example["messages"][4:6]
    assert call["tool_calls"][0]["id"] == result["tool_call_id"] and example["tools"]
