import itertools
import os
import sys
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.tools import require

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(request, tmp_path_factory, monkeypatch):
    """Keeps the developer's own settings, keys and past runs out of every test."""
    if request.node.get_closest_marker("real_model"):
        return None
    for name in list(os.environ):
        ours = name.startswith(("STEPSTACK_", "OPENAI_", "ANTHROPIC_", "GEMINI_"))
        if ours and name != "STEPSTACK_TEST_TOOLS":
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STEPSTACK_HOME", str(home))
    # Most scripted replies are written for a text prompt. Tests of tools choose their protocol.
    monkeypatch.setenv("STEPSTACK_PROTOCOL", "text")
    # Evidence reruns tests, which would double the time of every scenario. Its tests turn it on.
    monkeypatch.setenv("STEPSTACK_EVIDENCE", "false")
    # The projects under test use our Python, whose plugins take longer to load than their tests.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return home


@pytest.fixture
def bubblewrap(monkeypatch):
    """Puts it on the PATH, for a test that needs the sandbox."""
    if sys.platform != "linux":
        pytest.skip("there is a sandbox only on Linux")
    monkeypatch.setenv("PATH", os.path.dirname(require("bwrap")), prepend=os.pathsep)


@pytest.fixture
def scenario(tmp_path):
    from tests.support.scenario import PROJECT, Scenario

    numbers = itertools.count()
    with ExitStack() as stack:
        yield lambda replies=(), files=PROJECT, window=None: Scenario(
            tmp_path / f"project{next(numbers)}", stack, files, replies, window
        )
