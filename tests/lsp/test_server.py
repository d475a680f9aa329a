"""The server as a process: its streams, its memory and its end."""

import io
import subprocess
import sys

from lsprotocol import types

from stepstack.lsp.connection import Connection
from stepstack.lsp.handlers.registration import register_handlers
from stepstack.lsp.session import Session
from tests.lsp.client import span
from tests.lsp.shop import REQUEST
from tests.support.endpoint import Silence

NOISY = """
import subprocess, sys
from stepstack.stdio_server import claim_standard_streams
incoming, outgoing = claim_standard_streams()
print("noise", flush=True)
subprocess.run([sys.executable, "-c", "import sys; print(sys.stdin.read(), 'more noise')"])
outgoing.write(incoming.read())
outgoing.flush()
"""
HEAVY = """
import sys, stepstack.lsp.handlers.registration
print([name for name in ("stepstack.app", "openai", "libcst", "psutil") if name in sys.modules])
"""


def test_prints_and_children_cannot_touch_the_protocol():
    result = subprocess.run([sys.executable, "-c", NOISY], input=b"message", capture_output=True)
    assert result.stdout == b"message"
    assert b"more noise" in result.stderr


def test_the_engine_is_not_loaded_before_initialize():
    assert subprocess.check_output([sys.executable, "-c", HEAVY]).strip() == b"[]"


def test_edits_leave_nothing_behind_in_pygls(tmp_path, monkeypatch):
    monkeypatch.setattr("logging.root.handlers", [])
    session = Session(Connection(io.BytesIO()))
    register_handlers(session)
    protocol, uri = session.connection.protocol, (tmp_path / "a.py").as_uri()

    def receive(method, params, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        protocol.handle_message(protocol.structure_message(message))

    receive(types.INITIALIZE, {"capabilities": {}}, id=1)
    item = {"uri": uri, "languageId": "python", "version": 0, "text": "\f\u2028a\nb"}
    receive(types.TEXT_DOCUMENT_DID_OPEN, {"textDocument": item})
    waiting = len(protocol._request_futures)
    for version in range(1, 4):
        document = {"uri": uri, "version": version}
        changes = [{"range": span(1, 99), "text": "😀"}]
        receive(
            types.TEXT_DOCUMENT_DID_CHANGE, {"textDocument": document, "contentChanges": changes}
        )
    assert session.documents.get(uri).text == "\f\u2028a\nb😀😀😀"
    assert len(protocol._request_futures) == waiting


def test_exit_does_not_wait_for_a_run_and_a_cancelled_request_is_answered_once(start):
    client = start([Silence()])
    params = {"command": "stepstack.run", "arguments": [REQUEST]}
    client.send(id="first", method="workspace/executeCommand", params=params)
    client.endpoint.wait_for_request()
    client.notify("$/cancelRequest", {"id": "first"})
    assert client.command("status")["status"] == "running"
    client.request("shutdown")
    client.notify("exit")
    assert client.process.wait(60) == 0


def test_the_server_ends_with_its_editor_although_the_pipe_stays_open(start):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        client = start([Silence()], processId=editor.pid)
        client.command("run", REQUEST)
        client.endpoint.wait_for_request()
        editor.kill()
        assert client.process.wait(60) == 1
    assert client.endpoint.hung_up.wait(60)
