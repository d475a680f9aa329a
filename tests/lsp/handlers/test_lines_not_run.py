"""The evidence in an editor: its line, its hints, and the action that writes a test."""

from tests.lsp.client import span
from tests.lsp.shop import FIXED, REQUEST, TEST, reply

GUARDED = "def total(prices):\n    if not prices:\n        return 0.0\n    return sum(prices)\n"
TEST_EMPTY = "def test_empty():\n    assert total([]) == 0\n"
HINT = 4


def test_a_line_that_never_ran_has_a_hint_whose_action_writes_a_test(start, monkeypatch):
    monkeypatch.delenv("STEPSTACK_EVIDENCE")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    replies = [reply(GUARDED), reply(TEST_EMPTY, "test_cart.py")]
    client = start(replies, {"cart.py": FIXED, "test_cart.py": TEST}, options={"review": True})
    client.open("cart.py")
    status = client.finish("run", REQUEST)
    assert status["reason"].endswith("No test proves this change. 1 of 2 changed lines ran.")
    [hint] = client.diagnostics("cart.py")
    assert (hint["severity"], hint["code"]) == (HINT, "not-run")
    actions = client.actions("cart.py", span(hint["range"]["start"]["line"]))
    status = client.pick(actions["Write a test for the lines that never ran"])
    assert "cart.py:3" in client.endpoint.prompts[1]
    assert (status["waiting_for"], status["evidence"]["level"]) == ("review", "exercised")
    assert client.diagnostics("cart.py") == []
