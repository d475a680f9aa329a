"""Every request gets an answer, however wrong it is."""

import pytest

from tests.lsp.client import Refused, span
from tests.lsp.shop import FIXED, REQUEST, reply

MALFORMED = ["file://[x/a.py", "file:///a%00b.py", "file:///\ud800.py"]


def test_requests_that_cannot_be_served_are_answered(start):
    def code(number):
        return client.reply_to(number)["error"]["code"]

    client = start()
    for body in (b"{", b'"\xff"', b"[" * 100_000, b""):
        client.send_bytes(body)
        assert code(None) == -32700
    for body in (b"[]", b"7", b"{}", b'{"jsonrpc": "2.0", "id": [], "method": "shutdown"}'):
        client.send_bytes(body)
        assert code(None) == -32600
    client.send_bytes(b'{"id": 1000, "method": "shutdown"}')
    assert code(1000) == -32600
    client.send(id="params", method="textDocument/codeAction", params={"range": 1})
    assert code("params") == -32602
    client.send(id="unknown", method="no/such")
    assert code("unknown") == -32601
    client.notify("textDocument/didOpen", {"textDocument": 1})
    assert client.command("status", {"uri": client.root.as_uri()}) is None
    with pytest.raises(Refused, match="Unknown argument `jsonrpc`"):
        client.command("status", jsonrpc="2.0")
    client.request("shutdown")
    client.send(id="late", method="workspace/executeCommand", params={"command": "stepstack.runs"})
    assert code("late") == -32600
    client.notify("exit")
    assert client.process.wait(60) == 0


def test_an_answer_that_cannot_be_read_does_not_hang_the_run(start):
    client = start([reply(FIXED)])
    client.handlers["workspace/applyEdit"] = lambda _: {"nonsense": 1}
    status = client.finish("run", REQUEST)
    assert (status["changed"], status["proposed"]) == ([], ["cart.py"])


def test_a_malformed_uri_is_named_as_one(start):
    client = start()
    diagnostic = {"range": span(0), "message": "Wrong."}
    for uri in MALFORMED:
        wrong = [
            ("run", {"request": "Go", "uri": uri}),
            ("run", {"plan": uri}),
            ("run", {"request": "Go", "diagnostics": [{**diagnostic, "uri": uri}]}),
            ("chat", {"request": "Go", "files": [uri]}),
            ("accept", {"paths": [uri]}),
            ("script", {"request": "Go", "output": uri}),
            ("status", {"uri": uri}),
        ]
        for command, arguments in wrong:
            with pytest.raises(Refused, match="is not a valid URI"):
                client.command(command, **arguments)
        client.open(uri, "text")
        client.notify("stepstack/diagnostics", {"uri": uri, "diagnostics": [diagnostic]})
        assert client.actions(uri, span(0)) == {}
    with pytest.raises(Refused, match="must be a file inside"):
        client.command("script", request="Go", output="a\0b")
    with pytest.raises(Refused, match="is not a valid URI"):
        client.request("initialize", {"capabilities": {}, "rootUri": MALFORMED[0]})
    assert client.heard("window/showMessage") == []
