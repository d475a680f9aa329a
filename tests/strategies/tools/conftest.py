import pytest


@pytest.fixture(autouse=True)
def default_protocol(private_home, monkeypatch):
    monkeypatch.delenv("STEPSTACK_PROTOCOL")
