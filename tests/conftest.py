import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(request, tmp_path_factory, monkeypatch):
    """Keeps the developer's own settings, keys and past runs out of every test."""
    if request.node.get_closest_marker("real_model"):
        return None
    for name in list(os.environ):
        if name.startswith(("STEPSTACK_", "OPENAI_")) and name != "STEPSTACK_TEST_TOOLS":
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STEPSTACK_HOME", str(home))
    return home
