import json
import sys
import time

import psutil
import pytest

from tests.support import mcp_server


class SmallServer:
    """The definition of `tests/support/mcp_server.py`, and what it has logged."""

    def __init__(self, log):
        self._log = log

    def entry(self, *arguments, **more):
        script = ["-I", "-S", mcp_server.__file__, str(self._log), *arguments]
        return {"command": sys.executable, "args": script, **more}

    def events(self, kind):
        lines = self._log.read_text().split("\n")[:-1] if self._log.exists() else []
        return [each for each in map(json.loads, lines) if each["event"] == kind]

    def wait_for(self, kind):
        until(lambda: self.events(kind))

    def wait_until_gone(self):
        pids = [each["pid"] for each in self.events("start") + self.events("hanging")]
        assert pids
        until(lambda: not any(map(is_running, pids)))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPSTACK_MCP_START_TIMEOUT", "120")
    return SmallServer(tmp_path / "server.log")
