"""Sessions outlive their process, and the process ends with its input."""

import json
import subprocess
import sys

import pytest
from acp import RequestError

import stepstack
from tests.acp.editor import Editor
from tests.support.endpoint import Stream, tool

NOTES = {"notes.txt": "one\n"}


def test_a_new_process_loads_a_session_that_was_cut_off_in_mid_run(session, agent, request):
    first = Editor()
    request.addfinalizer(first.close)
    replies = [tool("read", path="notes.txt"), "It says one.", Stream("Half", None, stall=True)]
    session(replies, NOTES, editor=first)
    unused = first.session
    first.set_mode("ask")
    first.open(first.root)
    first.prompt("What does it say?")
    first.send("And then?")
    first.wait_for(lambda: first.said() == "Half")
    assert first.close() == 0

    editor = agent.editor
    assert editor.load(first.root, unused).modes.current_mode_id == "ask"
    assert not editor.said()
    editor.load(first.root, first.session)
    assert [each["content"]["text"] for each in editor.of("user_message_chunk")] == [
        "What does it say?",
        "And then?",
    ]
    assert editor.said().startswith("It says one.Half") and "/resume" in editor.said()
    assert editor.calls()["read notes.txt"]["status"] == "completed"
    editor.wait_for(lambda: editor.of("available_commands_update"))
    agent.replies.append("Nothing more.")
    editor.prompt("/resume")
    assert editor.said() == "Nothing more." and "It says one." in agent.endpoint.prompts[-1]


def test_the_list_has_conversations_from_anywhere(session, agent, tmp_path):
    editor = session(["From the editor.", "From a program."], NOTES)
    editor.prompt("First")
    conversation = stepstack.ask("Second", root=editor.root).conversation
    listed = editor.call("list_sessions", cwd=str(editor.root)).sessions
    expected = [(conversation, "Second"), (editor.session, "First")]
    assert [(each.session_id, each.title) for each in listed] == expected
    assert editor.session in {each.session_id for each in editor.call("list_sessions").sessions}
    for root, unknown in [(tmp_path, conversation), (editor.root, "../x"), (editor.root, "abc")]:
        with pytest.raises(RequestError, match="no such session"):
            editor.call("load_session", cwd=str(root), session_id=unknown, mcp_servers=[])
    editor.load(editor.root, conversation)
    assert editor.said() == "From a program."


def test_wrong_input_gets_errors_that_name_the_fix(tmp_path):
    command = [sys.executable, "-m", "stepstack", "acp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def answer(method, **params):
            line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
            process.stdin.write((line if method else "{not json").encode() + b"\n")
            process.stdin.flush()
            return next(m for m in map(json.loads, process.stdout) if "method" not in m)

        assert answer(None)["error"]["code"] == -32700
        assert answer("initialize", protocolVersion=7)["result"]["protocolVersion"] == 1
        for cwd, said in [("here", "absolute path"), (str(tmp_path / "none"), "not a folder")]:
            assert said in answer("session/new", cwd=cwd, mcpServers=[])["error"]["message"]
        opened = answer("session/new", cwd=str(tmp_path), mcpServers=[])["result"]["sessionId"]
        refusal = answer("session/prompt", sessionId=opened, prompt=[{"type": "text", "text": "a"}])
        assert "stepstack setup" in refusal["error"]["message"]
        process.stdin.close()
        assert process.wait() == 0
