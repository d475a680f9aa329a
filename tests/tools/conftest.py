import pytest


class Route(dict):
    """The options of a run with native tools, confined or not."""

    def __init__(self, confined):
        settings = {"sandbox": confined, "protocol": "tools"}
        super().__init__(settings=settings, allow_unconfined=True)
        self.confined = confined
        self.env = {"STEPSTACK_SANDBOX": str(confined).lower()}


@pytest.fixture(autouse=True)
def native_tools(private_home, monkeypatch):
    monkeypatch.setenv("STEPSTACK_PROTOCOL", "tools")


@pytest.fixture(params=["plain", "confined"])
def route(request):
    if request.param == "confined":
        request.getfixturevalue("bubblewrap")
    return Route(request.param == "confined")
