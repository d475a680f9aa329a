"""What a user sees and decides in a turn."""

import base64
import json
import sys
import threading

import pytest
from acp import RequestError, schema

from stepstack.acp.content import escaped, fenced
from tests.acp.editor import PATIENCE
from tests.support.endpoint import Silence, Stream, error, tool, tools
from tests.support.git import git, repository
from tests.support.scenario import CALC

NOTES = {"notes.txt": "one\ntwo\n", "other.txt": "other\n"}
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()


def change(old, new, path="notes.txt"):
    return tools(tool("edit", path=path, old=old, new=new), tool("answer"))


def test_a_change_streams_is_checked_and_waits_behind_its_diff(session):
    look = tools(tool("read", path="calc.py", start=2), text="Let me look.", reasoning="Hmm.")
    editor = session([look, change("a - b", "a + b", "calc.py")], trusted=False)
    file = editor.root / "calc.py"

    def accept():
        assert file.read_text() == CALC
        return "Accept"

    assert editor.prompt("Fix add", choose=["Trust", accept]) == "end_turn"
    assert file.read_text() == CALC.replace("a - b", "a + b") and editor.written == ["calc.py"]
    assert editor.said("agent_thought_chunk") == "Hmm."
    assert editor.said().startswith("Let me look.")
    assert "Changed 1 file. 2 tests passed. Proved by test_add." in editor.said()
    trust, review = (request["toolCall"] for request in editor.asked)
    assert "pytest" in trust["title"]
    words, diff = review["content"]
    assert "Proved by test_add" in words["content"]["text"]
    assert (diff["path"], diff["oldText"], diff["newText"]) == (str(file), CALC, file.read_text())
    calls = editor.calls()
    assert calls["read calc.py"]["locations"] == [{"path": str(file), "line": 2}]
    kinds = {title: call["kind"] for title, call in calls.items() if title != trust["title"]}
    assert kinds == {
        "read calc.py": "read",
        "edit calc.py": "edit",
        "Checks: passed": "execute",
        "Change calc.py": "edit",
    }
    assert {call["status"] for call in calls.values()} == {"completed"}


def test_a_change_can_wait_be_revised_and_be_taken_in_part(session):
    editor = session([change("one", "1"), change("other", "else", "other.txt")], NOTES)
    editor.prompt("Use a digit", choose=["Not now"])
    assert "/accept" in editor.said()
    editor.prompt("And the other file", choose=["Not now"])
    editor.prompt("/accept other.txt")
    editor.prompt("/review", choose=["Reject"])
    assert editor.asked[0]["toolCall"]["title"] == "Change notes.txt"
    assert (editor.root / "notes.txt").read_text() == NOTES["notes.txt"]
    assert (editor.root / "other.txt").read_text() == "else\n"
    for command, said in [("/accept", "No change waits"), ("/nonsense", "Use /review, /accept")]:
        assert editor.prompt(command) == "end_turn" and said in editor.said()


def test_automatic_changes_can_be_undone_and_committed(session):
    editor = session([change("one", "1"), change("two", "2")], NOTES)
    repository(editor.root, {}, user_name="A", user_email="a@example.com")
    editor.prompt("Use a digit", choose=["Accept, and stop asking"])
    assert editor.of("current_mode_update")[0]["currentModeId"] == "auto"
    editor.prompt("Again")
    assert (editor.root / "notes.txt").read_text() == "1\n2\n"
    assert editor.calls()["Change notes.txt"]["status"] == "completed"
    editor.prompt("/undo")
    assert "Undone" in editor.said()
    editor.prompt("/commit Use a digit")
    assert git(editor.root, "log", "-1", "--format=%s").strip() == "Use a digit"
    assert git(editor.root, "show", "HEAD:notes.txt") == "1\ntwo\n"


def test_weakened_tests_need_approval_in_every_mode(session):
    drop = tool("edit", path="test_calc.py", old="def test_add", new="def old_add")
    editor = session([tools(drop, tool("answer"))])
    editor.set_mode("auto")
    editor.prompt("Tidy up", choose=["Reject"])
    assert [option["name"] for option in editor.asked[0]["options"]][:2] == ["Accept", "Reject"]
    assert "weakens the checks" in json.dumps(editor.asked)
    assert "def test_add" in (editor.root / "test_calc.py").read_text()


def test_ask_only_offers_no_tool_that_edits_and_says_only_the_answer(session, agent):
    editor = session(["It has two lines."], NOTES)
    editor.call("set_config_option", session_id=editor.session, config_id="mode", value="ask")
    editor.prompt("What is in the notes?")
    assert editor.said() == "It has two lines."
    offered = {each["function"]["name"] for each in agent.endpoint.requests[0]["tools"]}
    assert "read" in offered and not offered & {"edit", "write"}
    with pytest.raises(RequestError, match="Choose review, auto, ask"):
        editor.set_mode("fast")


def test_a_command_asks_first_and_shows_its_output_while_it_runs(session, tmp_path):
    wait = f"import os, time\nprint(6 * 7, flush=True)\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.02)"  # noqa: E501
    command = tool("run", command=f'"{sys.executable}" wait.txt')
    editor = session([command, "Done."], {"wait.txt": wait})
    turn = editor.send("Run it", choose=["Run"])

    def shows_output():
        running = [call for call in editor.calls().values() if call["status"] == "in_progress"]
        return "```\\n42\\n```" in json.dumps(running)

    editor.wait_for(shows_output)
    (tmp_path / "go").touch()
    assert turn.result(PATIENCE).stop_reason == "end_turn"
    kinds = [option["kind"] for option in editor.asked[0]["options"]]
    assert kinds == ["allow_once", "allow_always", "reject_once"]


def test_the_stack_is_a_plan_and_the_next_prompt_answers_a_question(session, agent):
    steps = tool("plan", code='do("First")\ndo("Second")')
    done = tool("answer")
    editor = session([steps, done, tool("ask", question="Which colour?"), done, done], NOTES)
    assert editor.prompt("Do two things") == "end_turn"
    assert editor.said().endswith("Which colour?")
    entries = [(each["content"], each["status"]) for each in editor.of("plan")[-1]["entries"]]
    assert entries == [("First", "completed"), ("Second", "pending")]
    editor.prompt("Blue")
    assert agent.endpoint.results(3) == ["Blue"]
    assert {each["status"] for each in editor.of("plan")[-1]["entries"]} == {"completed"}


def test_a_cancel_ends_as_cancelled_and_the_run_can_go_on(session, agent):
    editor = session([Silence(), change("one", "1")], NOTES)
    turn = editor.send("Use a digit")
    agent.endpoint.wait_for_request()
    editor.call("cancel", session_id=editor.session)
    assert turn.result(PATIENCE).stop_reason == "cancelled"

    def cancel():
        editor.call("cancel", session_id=editor.session)

    assert editor.prompt("/resume", choose=[cancel]) == "cancelled"
    assert not editor.written
    editor.prompt("/accept")
    assert (editor.root / "notes.txt").read_text() == "1\ntwo\n"


def test_a_prompt_during_a_turn_reaches_the_run(session, agent):
    sent = threading.Event()

    def pieces():
        yield "Working"
        assert sent.wait(PATIENCE)

    editor = session([Stream(live=pieces()), "Noted."], NOTES)
    first = editor.send("Think")
    editor.wait_for(lambda: editor.said() == "Working")
    second = editor.send("Be brief")
    editor.wait_for(lambda: "gets your message" in editor.said())
    sent.set()
    assert {turn.result(PATIENCE).stop_reason for turn in (first, second)} == {"end_turn"}
    assert "Be brief" in agent.endpoint.prompts[1]


def test_a_refused_key_is_an_error_that_names_the_fix(session):
    editor = session([error(401, "Bad key"), "Hello."], NOTES)
    with pytest.raises(RequestError, match=r"STEPSTACK_API_KEY|stepstack setup") as refusal:
        editor.prompt("Hello")
    assert escaped(str(refusal.value)) in editor.said() and "/resume" in editor.said()
    editor.prompt("/resume")
    assert editor.said() == "Hello."


def test_links_resources_and_images_reach_the_model(session, agent):
    editor = session(["Seen."], NOTES | {".env": "TOKEN=hidden-value\n"})
    editor.buffers[str(editor.root / "draft.txt")] = "never saved\n"

    def link(path, lines=""):
        return schema.ResourceContentBlock(name=path, uri=(editor.root / path).as_uri() + lines)

    def embedded(uri, text):
        resource = schema.TextResourceContents(uri=uri, text=text)
        return schema.EmbeddedResourceContentBlock(resource=resource)

    editor.prompt(
        "Compare",
        link("notes.txt", "#L2:2"),
        "and",
        link("draft.txt"),
        link("."),
        embedded("https://example.com/spec", "the ``` spec"),
        embedded((editor.root / ".env").as_uri(), "TOKEN=hidden-value"),
        schema.ImageContentBlock(data=PNG, mime_type="image/png"),
    )
    prompt = agent.endpoint.prompts[0]
    for expected in ("Compare notes.txt:2 and draft.txt", "never saved", "the ``` spec", "[image]"):
        assert expected in prompt
    assert "hidden-value" not in prompt and ".env is left out" in editor.said()
    with pytest.raises(RequestError, match="not a PNG"):
        editor.prompt(schema.ImageContentBlock(data="AAAA", mime_type="image/png"))


def test_text_from_elsewhere_stays_text():
    said = escaped("![x](y) <b> __init__.py test_add `a_*`")
    assert said == r"!\[x](y) \<b> \_\_init\_\_.py test_add `a_*`"
    assert fenced("```\n# x") == "````\n```\n# x\n````"
