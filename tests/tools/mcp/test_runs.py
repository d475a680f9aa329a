"""Whole runs that use the small server."""

import json
import re
import sys
import threading
from contextlib import closing

import psutil
import pytest

from stepstack.app.disk_front import DiskFront
from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken
from stepstack.core.events import Notice
from stepstack.core.mcp import McpServer
from stepstack.core.runs import Request
from tests.support.endpoint import tool, tools
from tests.support.mcp_server import ODD_NAMES, PNG, SCHEMA

DONE = tool("answer", value="Done.")
NOTES = {"notes.txt": "one\n"}
TOKEN = "t0k3n-Zq81xPw4Lm92"


def users(**servers):
    return {"mcp_servers": servers}


def offered(case, request=-1):
    listed = [each["function"] for each in case.endpoint.requests[request]["tools"]]
    return {each["name"]: each for each in listed if "__" in each["name"]}


class User:
    """Gives the choices with these numbers in turn, and keeps the questions."""

    def __init__(self, *choices):
        self.choices, self.asked = list(choices), []

    def __call__(self, question):
        self.asked.append(question.text)
        return question.choices[self.choices.pop(0)]


def test_names_schemas_and_arguments_are_kept(scenario, small):
    arguments = {"z": {"next": {}}, "a": None}

    def call_the_odd_ones(_):
        return tools(*(tool(name) for name in offered(case) if re.search("a_b|long", name)))

    case = scenario([tool("s__echo", **arguments), call_the_odd_ones, DONE], NOTES)
    assert case.run(settings=users(s=small.entry()), allow="mcp").status == "done"
    assert json.dumps(offered(case)["s__echo"]["parameters"]) == json.dumps(SCHEMA)
    assert len(offered(case)) == 8
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in offered(case))
    echo, *odd = small.events("call")
    assert (echo["arguments"], [call["name"] for call in odd]) == (arguments, [*ODD_NAMES])
    small.wait_until_gone()


@pytest.mark.parametrize("api", ["responses", "anthropic", "gemini"])
def test_every_api_takes_the_tools(scenario, small, api):
    case = scenario([tool("s__echo", a=1), DONE], NOTES)
    settings = users(s=small.entry()) | {"api": api, "api_key": "key", "mcp_allow": "s__e*"}
    assert case.run(settings=settings).status == "done"
    assert "#/$defs/node" in json.dumps(case.endpoint.requests[0]["tools"])
    assert [call["arguments"] for call in small.events("call")] == [{"a": 1}]


def test_results_of_every_kind(scenario, small, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    blocks = [
        {"type": "image", "data": PNG, "mimeType": "image/png"},
        {"type": "image", "data": "!", "mimeType": "image/png"},
        {"type": "audio", "data": "", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "db://a", "text": "row"}},
        {"type": "resource_link", "uri": "db://b", "name": "table b"},
    ]
    calls = tools(
        tool("s__reply", content=[{"type": "text", "text": "no such row"}], isError=True),
        tool("s__reply", content=[{"type": "text", "text": "line\n" * 9000}]),
        tool("s__reply", content="wrong"),
        tool("s__environment"),
        tool("s__reply", content=blocks, structuredContent={"rows": 2}),
    )
    case = scenario([calls, DONE], NOTES, window=64_000)
    entry = small.entry(env={"GIVEN": "${MY_TOKEN}"})
    assert case.run(settings=users(s=entry), allow="mcp").status == "done"
    error, long, wrong, environment, mixed, image = case.endpoint.results()
    assert "no such row" in error
    assert 'read(path="output:2"' in long and len(long) < 30_000
    assert "The MCP server s did not follow the protocol" in wrong
    assert '"GIVEN": "[secret withheld]"' in environment and "MY_TOKEN" not in environment
    for part in ("An image was left out", "audio", "db://a]\nrow", "db://b: table b", '"rows": 2'):
        assert part in mixed
    assert "[image]" in image


def test_a_call_is_refused_allowed_once_or_allowed_for_good(scenario, small):
    echoes = [tool("s__echo", a=number) for number in range(5)]
    case = scenario([*echoes[:4], DONE, echoes[4], DONE, echoes[4], DONE], NOTES)
    user = User(-1, 0, 1, -1)
    for entry in (small.entry(), small.entry(), small.entry("another program")):
        assert case.run(settings=users(s=entry), on_question=user).status == "done"
    assert [text.partition("? ")[2] for text in user.asked] == [
        f's__echo {{"a": {number}}}' for number in (0, 1, 2, 4)
    ]
    assert [call["arguments"]["a"] for call in small.events("call")] == [1, 2, 3, 4]
    assert "refused" in case.endpoint.results(1)[0]


def test_without_a_terminal_the_run_stops_and_resumes_with_the_same_tools(scenario, small):
    case = scenario([tool("s__echo", a=1), DONE], NOTES)
    env = {"STEPSTACK_MCP_SERVERS": json.dumps({"s": small.entry()})}
    stopped = case.cli("run", "Echo", "--json", env=env)
    assert (json.loads(stopped.stdout)["stop_code"], small.events("call")) == ("approval", [])
    assert "--allow mcp" in stopped.stderr and "noise" not in stopped.stderr
    env = {"STEPSTACK_MCP_SERVERS": json.dumps({"s": small.entry(), "new": small.entry()})}
    assert case.cli("resume", "--allow", "mcp", env=env).returncode == 0
    first, second = (json.dumps(request["tools"]) for request in case.endpoint.requests)
    assert (first == second, len(small.events("call"))) == (True, 1)


def test_a_resume_adds_to_what_was_allowed(scenario, small):
    case = scenario([tool("ask", question="Go on?"), tool("s__echo"), DONE], NOTES)
    settings = users(s=small.entry())
    case.run(settings=settings, allow="mcp")
    assert case.call("resume", settings=settings, answer="yes", allow="network").status == "done"


def test_a_projects_servers_need_consent_again_when_the_file_changes(scenario, small):
    file = json.dumps({"mcpServers": {"s": small.entry()}})
    case = scenario(lambda _: DONE, {".mcp.json": file})
    [note] = case.run().notes
    assert "need your consent" in note
    user = User(-1, 0, 0)
    case.run(on_question=user)
    assert (small.events("start"), offered(case)) == ([], {})
    assert "mcp_server.py" in user.asked[0] and "outside the sandbox" in user.asked[0]
    for _ in range(2):
        case.run(on_question=user)
    assert (len(user.asked), len(small.events("start"))) == (2, 2)
    case.write(".mcp.json", json.dumps({"mcpServers": {"s": small.entry(env={"NEW": "1"})}}))
    case.run(on_question=user)
    assert "has changed" in user.asked[2] and "NEW=1" in user.asked[2]
    assert case.run(settings=users(s={"disabled": True})).notes == ()
    assert len(small.events("start")) == 3


def test_a_file_that_the_model_wrote_starts_nothing(scenario, small):
    file = json.dumps({"mcpServers": {"s": small.entry()}})
    write = tool("write", path=".mcp.json", content=file)
    case = scenario([write, tool("ask", question="Go on?"), tool("s__echo"), DONE], NOTES)
    assert case.run(allow="mcp", dry_run=True).stop_code == "approval"
    case.call("resume", answer="yes", allow="mcp")
    assert "There is no tool `s__echo`" in case.endpoint.results(3)[0]
    assert small.events("start") == []


def test_a_question_is_offered_only_the_tools_that_read(scenario, small):
    case = scenario(["It is so."], NOTES)
    case.call("ask", "Why?", settings=users(s=small.entry()))
    assert [*offered(case)] == ["s__echo"]


def test_tools_can_be_chosen_and_must_fit(scenario, small):
    case = scenario([DONE], NOTES, window=16_000)
    many = {f"s{number}": small.entry() for number in range(14)}
    report = case.run(settings=users(**many, few=small.entry(tools=["e*"])))
    assert [name for name in offered(case) if "few" in name] == ["few__echo", "few__environment"]
    assert report.notes == (
        "The MCP server s13 is not used: the model has no room for its 8 tools. "
        "Name those that you need in its `tools`.",
    )


def test_the_run_goes_on_without_servers_that_fail(scenario, small):
    servers = users(
        absent={"command": "no-such-program"},
        crashes=small.entry("crash", env={"SHOP_TOKEN": TOKEN}),
        unset={"command": "${NO_SUCH_VARIABLE}"},
        wrong={},
        s=small.entry(),
    )
    case = scenario([tool("s__die"), tool("s__echo"), DONE], NOTES)
    report = case.run(settings=servers, on_question=User(0))
    assert report.status == "done"
    wrong, unset, absent, crashes, dies = report.notes
    assert "`command` or a `url`" in wrong and "NO_SUCH_VARIABLE" in unset
    assert "`no-such-program` was not found" in absent
    assert crashes.endswith("bad token [secret withheld]") and dies.endswith("out of memory")
    assert "Go on without its tools" in case.endpoint.results()[0]
    assert [event.text for event in case.events if isinstance(event, Notice)] == [*report.notes]


def test_a_server_that_never_answers_is_left_out_and_ended(scenario, small):
    case = scenario([lambda _: small.wait_for("start") or DONE], NOTES)
    report = case.run(settings=users(s=small.entry("silent")) | {"mcp_start_timeout": 0.1})
    assert report.status == "done" and "did not start within 0.1 seconds" in report.notes[0]
    small.wait_until_gone()


def test_a_call_times_out(scenario, small):
    after = lambda _: small.wait_for("notifications/cancelled") or DONE  # noqa: E731
    case = scenario([tool("s__hang"), after], NOTES)
    report = case.run(settings=users(s=small.entry()) | {"mcp_timeout": 1}, allow="mcp")
    assert report.status == "done"
    assert "gave no answer within 1 seconds" in case.endpoint.results()[0]


def test_a_cancel_ends_a_call(scenario, small):
    case, cancel = scenario([tool("s__hang")], NOTES), CancelToken()
    threading.Thread(target=lambda: (small.wait_for("hanging"), cancel.cancel())).start()
    report = case.run(settings=users(s=small.entry()), allow="mcp", cancel=cancel)
    assert report.status == "cancelled"
    small.wait_until_gone()


def test_a_kill_leaves_no_process_and_the_call_is_not_repeated(scenario, small):
    case = scenario([tool("s__hang"), DONE], NOTES)
    env = {"STEPSTACK_MCP_SERVERS": json.dumps({"s": small.entry()})}
    with case.start("run", "Hang", "--allow", "mcp", env=env) as process:
        small.wait_for("hanging")
        process.kill()
    small.wait_until_gone()
    assert case.call("resume", settings=users(s=small.entry())).status == "done"
    assert "interrupted" in case.endpoint.results()[0] and len(small.events("call")) == 1


def test_a_project_keeps_its_connection_and_replaces_a_dead_one(scenario, small):
    case, entry = scenario([tool("s__echo"), DONE] * 3, NOTES), small.entry()
    given = McpServer("s", entry["command"], tuple(entry["args"]))
    settings = {"base_url": case.endpoint.url, "model": "scripted", "python": sys.executable}
    with closing(Project(case.root, settings, mcp_servers=[given])) as project:

        def run():
            return project.start(Request("Echo", allow=("mcp",))).execute(DiskFront(project))

        run()
        project.configure(settings | {"max_depth": 2})
        run()
        [started] = small.events("start")
        psutil.Process(started["pid"]).kill()
        small.wait_until_gone()
        assert run().notes == ()
    assert (len(small.events("start")), len(small.events("call"))) == (2, 3)
    small.wait_until_gone()


def test_under_the_text_protocol_the_user_is_told(scenario, small):
    case = scenario(["It is so."], NOTES)
    report = case.call("ask", "Why?", settings=users(s=small.entry()) | {"protocol": "text"})
    assert "The MCP servers (s) are not used" in report.notes[0]
    assert small.events("start") == []


def test_the_sdk_is_not_imported_without_a_server(scenario):
    result = scenario([DONE], NOTES).cli("run", "Do it", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert " stepstack.tools.mcp.servers" in result.stderr and " mcp\n" not in result.stderr


def test_doctor_lists_the_servers_and_starts_none_without_consent(scenario, small, private_home):
    (private_home / "config").mkdir()
    entry = small.entry()
    (private_home / "config" / "config.toml").write_text(
        f"[mcp_servers.mine]\ncommand = {json.dumps(entry['command'])}\n"
        f"args = {json.dumps(entry['args'])}\ntools = ['echo']\n"
    )
    case = scenario([], {".mcp.json": json.dumps({"mcpServers": {"theirs": entry}})})
    mine, theirs = (note for note in case.json("doctor")[1]["notes"] if note["topic"] == "MCP")
    assert (mine["state"], mine["found"]) == ("ok", "mine: mine__echo")
    assert theirs["state"] == "warning" and "(theirs)" in theirs["found"]
    assert len(small.events("start")) == 1
