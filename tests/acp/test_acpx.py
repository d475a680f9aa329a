"""A real ACP client and a real MCP server, with Stepstack between them."""

import json
import os
import shlex
import subprocess
import sys

from tests.support.endpoint import tool, tools
from tests.support.scenario import CALC
from tests.support.tools import require


def test_acpx_gets_a_checked_change_with_the_help_of_its_mcp_server(scenario, tmp_path):
    convert = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    fix = tools(tool("edit", path="calc.py", old="a - b", new="a + b"), tool("answer"))
    project = scenario([tool("time__convert_time", **convert), fix])
    server = {"name": "time", "command": sys.executable, "args": ["-m", "mcp_server_time"]}
    servers = tmp_path / "servers.json"
    servers.write_text(json.dumps({"mcpServers": [server]}))
    agent = shlex.join([sys.executable, "-m", "stepstack", "acp"])
    options = ["--agent", agent, "--mcp-config", servers, "--approve-all"]
    env = {"HOME": str(tmp_path), "STEPSTACK_PROTOCOL": "tools", "STEPSTACK_PYTHON": sys.executable}
    done = subprocess.run(
        [require("node"), require("acpx"), *options, "exec", "Fix add"],
        cwd=project.root,
        env=os.environ | project.endpoint.env | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "T21:00:00+09:00" in project.endpoint.results(1)[0]
    assert project.text("calc.py") == CALC.replace("a - b", "a + b")
    for shown in ("fs/write_text_file", "Changed 1 file. 2 tests passed.", "end_turn"):
        assert shown in done.stdout
