"""Code actions, code lenses and diagnostics."""

from tests.lsp.client import span
from tests.lsp.shop import CART, FIXED, REQUEST, TEST, TEST_ID, WRONG, reply

UNUSED = {"range": span(1, 4, 1, 10), "message": "prices is unused", "source": "other", "code": 7}


def test_actions_fit_the_place_and_call_no_model(start):
    client = start()
    client.open("cart.py", CART + "def stub():\n    pass  # TODO: round it\nx = 1\n")
    assert list(client.actions("cart.py", span(1))) == ["Write tests for total", "Document total"]
    assert list(client.actions("cart.py", span(3), triggerKind=2)) == [
        "Implement this TODO",
        "Implement stub",
    ]
    assert list(client.actions("cart.py", span(4, 0, 4, 1))) == []
    assert list(client.actions("cart.py", span(4, 0, 4, 5))) == [
        "Refactor the selection",
        "Explain the selection",
    ]
    assert list(client.actions("cart.py", span(1), [UNUSED], only=["quickfix"])) == [
        "Fix “prices is unused”"
    ]
    assert client.actions("cart.py", span(1), [UNUSED], only=["source.organizeImports"]) == {}
    assert client.actions("never-opened.py", span(0)) == {}
    assert client.endpoint.requests == []


def test_an_ai_comment_is_run_and_removed(start):
    client = start([reply(FIXED)])
    client.open("cart.py", "X = 1\n# ai: add them up\n" + CART)
    [(line, lens)] = client.lenses("cart.py")
    action = client.actions("cart.py", span(1))["Run “add them up”"]
    assert (line, lens["arguments"]) == (1, action["arguments"])
    assert client.pick(action)["status"] == "done"
    assert client.text("cart.py") == "X = 1\n" + FIXED
    assert client.lenses("cart.py") == []


def test_other_tools_diagnostics_reach_the_model(start):
    client = start([reply(FIXED), reply(WRONG)])
    uri = client.open("cart.py")
    client.pick(client.actions("cart.py", span(1), [UNUSED])["Fix “prices is unused”"])
    assert "prices is unused" in client.endpoint.prompts[0]
    forwarded = [{**UNUSED, "message": "too slow"}, {**UNUSED, "message": "no docstring"}]
    client.notify("stepstack/diagnostics", {"uri": uri, "diagnostics": forwarded})
    client.pick(client.actions("cart.py", span(1))["Fix all problems in this file"])
    assert "too slow" in client.endpoint.prompts[1]
    assert "no docstring" in client.endpoint.prompts[1]


def test_a_failing_test_shows_at_its_line_and_clears_when_a_run_fixes_it(start):
    client = start(
        [reply(FIXED)], {"cart.py": CART, "test_cart.py": TEST}, options={"review": True}
    )
    client.open("test_cart.py")
    status = client.finish("check")
    assert (status["kind"], status["verdict"]) == ("check", "failed")
    [diagnostic] = client.diagnostics("test_cart.py")
    assert (diagnostic["range"]["start"], diagnostic["source"]) == (
        span(4, 4)["start"],
        "stepstack",
    )
    client.edit("test_cart.py", span(0), "# Typed since.\n")
    [(line, lens)] = client.lenses("test_cart.py")
    assert (line, lens["arguments"][0]["goals"]) == (5, [TEST_ID])
    assert client.pick(client.actions("test_cart.py", span(5))["Make test_total pass"])["proposed"]
    assert client.diagnostics("test_cart.py")
    assert client.finish("accept")["changed"] == ["cart.py"]
    assert client.diagnostics("test_cart.py") == []
    assert client.lenses("test_cart.py") == []


def test_a_failing_test_clears_when_the_user_fixes_it_and_saves(start):
    client = start(files={"cart.py": CART, "test_cart.py": TEST})
    client.open("cart.py")
    client.finish("check")
    assert client.diagnostics("test_cart.py")
    client.edit("cart.py", span(1, 11, 1, 12), "sum(prices)")
    client.save("cart.py")
    client.wait(lambda: not client.diagnostics("test_cart.py"))


def test_waiting_work_is_offered_at_its_lines_also_after_a_restart(start):
    files = {"cart.py": "A = 1\nB = 2\n" + CART}
    first = start([reply(FIXED)], files, options={"review": True})
    status = first.finish("run", REQUEST)
    assert (status["status"], status["waiting_for"]) == ("waiting", "review")
    assert status["changes"][0]["after"].endswith(FIXED)
    assert first.heard("workspace/applyEdit") == []

    client = start(files=files)
    client.open("cart.py")
    client.wait_for("workspace/codeLens/refresh")
    title = f"Apply the verified change: {REQUEST}"
    assert title not in client.actions("cart.py", span(0))
    assert client.pick(client.actions("cart.py", span(3))[title])["status"] == "done"
    assert client.text("cart.py").endswith(FIXED)
    assert title not in client.actions("cart.py", span(3))
