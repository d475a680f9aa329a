import json

import pytest

from stepstack.app.settings import load_settings
from stepstack.core.errors import UsageError
from stepstack.core.mcp import McpServer
from stepstack.lsp.editor.options import EditorOptions
from stepstack.tools.mcp.config import described, expanded, read_project_file, server_from
from stepstack.tools.mcp.tool import tool_name

ENTRIES = {"db": {"command": "db", "args": ["http://x//y"]}}
PLAIN = json.dumps({"mcpServers": ENTRIES})


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        json.dumps({"servers": ENTRIES, "inputs": []}).encode(),
        json.dumps({"$schema": "x", **ENTRIES}).encode(),
        b'{ // ours\r\n"mcpServers": {"db": {"command": "db", /* a */ "args": ["http://x//y",],},}}',
    ],
)
def test_the_file_is_read_as_people_save_it(tmp_path, data):
    (tmp_path / ".mcp.json").write_bytes(data)
    assert read_project_file(tmp_path).entries == ENTRIES


@pytest.mark.parametrize(
    ("text", "message"),
    [('\n{"mcpServers": {"a" 1}}', "line 2"), ("[]", "should hold"), ("[" * 100_000, "JSON")],
    ids=range(3),
)
def test_a_broken_file_says_what_is_wrong(tmp_path, text, message):
    (tmp_path / ".mcp.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_project_file(tmp_path)


@pytest.mark.parametrize(
    ("entry", "server"),
    [
        ({"command": ["a", "b"], "args": [80]}, McpServer("s", "a", ("b", "80"))),
        (
            {"command": "a", "env": {"ON": True}, "other": 1},
            McpServer("s", "a", env={"ON": "true"}),
        ),
        ({"type": "streamable-http", "serverUrl": "http://a"}, McpServer("s", url="http://a")),
        ({"type": "sse", "url": "http://a"}, McpServer("s", url="http://a", sse=True)),
        ({"disabled": True}, None),
    ],
)
def test_entries(entry, server):
    assert server_from("s", entry) == server


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("npx x", "table"),
        ({}, "either"),
        ({"command": "a", "url": "http://a"}, "either"),
        ({"command": "a", "args": [{}]}, "`args`"),
        ({"command": "a", "env": ["A=1"]}, "`env`"),
        ({"type": "ws", "url": "ws://a"}, "stdio, http or sse"),
    ],
)
def test_wrong_entries(entry, message):
    with pytest.raises(UsageError, match=message):
        server_from("s", entry)


def test_variables_are_expanded_but_shown_as_written(tmp_path, monkeypatch):
    monkeypatch.setenv("SET", "${UNSET}")
    arguments = ("${env:SET}", "${UNSET:-b}", "${workspaceFolder}", "$SET")
    written = McpServer("s", "run", arguments, {"KEY": "${SET}"})
    server = expanded(written, tmp_path)
    assert (server.args, server.env) == (
        ("${UNSET}", "b", str(tmp_path), "$SET"),
        {"KEY": "${UNSET}"},
    )
    assert described(written).startswith("KEY='${SET}' run '${env:SET}'")
    with pytest.raises(UsageError, match="UNSET"):
        expanded(McpServer("s", "${UNSET}"), tmp_path)


def test_a_name_begins_as_every_provider_wants():
    assert tool_name("1 café", "x.y", ()) == "_1_caf___x_y"


@pytest.mark.parametrize("name", ["mcp_servers", "MCP-allow"])
def test_neither_a_project_nor_an_editor_may_set_servers_or_allow_calls(tmp_path, name):
    value = '{a = {command = "a"}}' if name == "mcp_servers" else '["*"]'
    (tmp_path / "stepstack.toml").write_text(f"{name} = {value}")
    with pytest.raises(UsageError, match="a project may not"):
        load_settings(tmp_path, {})
    with pytest.raises(UsageError, match="a workspace could supply"):
        EditorOptions(folders={tmp_path.as_uri(): {name: ["*"]}}).overrides(tmp_path.resolve())
