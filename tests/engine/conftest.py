import pytest

from tests.support.scenario import Scenario


def pytest_generate_tests(metafunc):
    """Runs each scenario under both protocols, unless it is about the text prompts themselves."""
    text_only = metafunc.definition.get_closest_marker("text_only")
    metafunc.parametrize("protocol", ["text"] if text_only else ["text", "tools"], indirect=True)


@pytest.fixture(autouse=True)
def protocol(request, private_home, monkeypatch):
    if request.param == "tools":
        monkeypatch.setenv("STEPSTACK_PROTOCOL", "auto")
        monkeypatch.setattr(Scenario, "native_calls", True)
    return request.param
