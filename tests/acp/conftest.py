import sys

import pytest

from tests.acp.editor import Editor
from tests.support.endpoint import ScriptedEndpoint, error
from tests.support.projects import write_project
from tests.support.scenario import PROJECT


class Agent:
    """One process and one endpoint for many tests, since starting them takes seconds."""

    def __init__(self, endpoint, home):
        self.endpoint, self.replies = endpoint, []
        self.env = endpoint.env | {
            "STEPSTACK_HOME": str(home),
            "STEPSTACK_PROTOCOL": "tools",
            "STEPSTACK_PYTHON": sys.executable,
            "STEPSTACK_SANDBOX": "false",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        self.editor = None


@pytest.fixture(scope="session")
def shared_agent(tmp_path_factory):
    def reply(_prompt):
        return agent.replies.pop(0) if agent.replies else error(400, "Out of replies.")

    with ScriptedEndpoint(reply) as endpoint:
        agent = Agent(endpoint, tmp_path_factory.mktemp("acp-home"))
        yield agent
        assert agent.editor is None or agent.editor.close() == 0


@pytest.fixture
def agent(shared_agent, monkeypatch):
    for name, value in shared_agent.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("STEPSTACK_EVIDENCE")
    shared_agent.editor = shared_agent.editor or Editor()
    shared_agent.endpoint.requests.clear()
    shared_agent.endpoint.prompts.clear()
    return shared_agent


@pytest.fixture
def session(agent, tmp_path):
    """Opens a session in a new project, which is trusted unless the test says otherwise."""
    from stepstack.app.project import Project

    def open_session(replies=(), files=PROJECT, *, trusted=True, editor=None, **arguments):
        agent.replies[:] = replies
        editor = editor or agent.editor
        editor.root = write_project(tmp_path / "my project", files)
        if trusted:
            project = Project(editor.root)
            project.trust()
            project.close()
        editor.open(editor.root, **arguments)
        return editor

    yield open_session
    if opened := agent.editor.__dict__.pop("session", None):
        agent.editor.call("close_session", session_id=opened)
