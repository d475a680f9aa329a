"""The least editor that can give `stepstack lsp` a command and take its edits."""

import itertools
import json
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def editor_of(user, **options):
    """Yield an `Editor` on the user's project. `options` are its `initializationOptions`."""
    command = [sys.executable, "-m", "stepstack", "lsp", "--stdio"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            yield Editor(server, user.root, {"trusted": True, "plugin": True, **options})
            server.communicate(timeout=60)
        finally:
            server.kill()


def line(number):
    return {"start": {"line": number, "character": 0}, "end": {"line": number, "character": 0}}


class Editor:
    """It reads only while it waits, so it needs no thread."""

    def __init__(self, server, root, options):
        self.root = root
        self.heard = []
        self.answer = None
        """What the user says to `stepstack/ask`."""
        self._server = server
        self._ids = itertools.count(1)
        capabilities = {
            "window": {"workDoneProgress": True, "showDocument": {"support": True}},
            "workspace": {"applyEdit": True},
        }
        start = {"processId": None, "rootUri": root.as_uri(), "capabilities": capabilities}
        started = self.request("initialize", start | {"initializationOptions": options})
        self.capabilities = started["capabilities"]
        self.notify("initialized", {})

    def uri(self, path):
        return (self.root / path).as_uri()

    def notify(self, method, params):
        self._send(method=method, params=params)

    def request(self, method, params):
        number = next(self._ids)
        self._send(id=number, method=method, params=params)
        while "method" in (message := self._receive()) or message["id"] != number:
            pass
        assert "error" not in message, message["error"]
        return message["result"]

    def command(self, name, argument):
        params = {"command": f"stepstack.{name}", "arguments": [argument]}
        return self.request("workspace/executeCommand", params)

    def finish(self, name, argument):
        """Give a command that starts work, and return the run's status when the work stops."""
        since = len(self.heard)
        run = self.command(name, argument)["run"]
        self.wait_for("$/progress", lambda params: params["value"]["kind"] == "end", since)
        return self.command("status", {"run": run})

    def wait_for(self, method, test=lambda _: True, since=0):
        for number in itertools.count(since):
            while number >= len(self.heard):
                self._receive()
            if self.heard[number]["method"] == method and test(self.heard[number]["params"]):
                break
        return self.heard[number]["params"]

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _receive(self):
        stream = self._server.stdout
        headers = dict(each.split(b":") for each in iter(lambda: stream.readline().strip(), b""))
        assert headers, "the server has exited"
        message = json.loads(stream.read(int(headers[b"Content-Length"])))
        if "method" in message:
            self.heard.append(message)
            if "id" in message:
                self._send(id=message["id"], result=self._result_of(message))
        return message

    def _result_of(self, request):
        if request["method"] == "workspace/applyEdit":
            for change in request["params"]["edit"]["documentChanges"]:
                self._edit_and_save(change)
            return {"applied": True}
        results = {"stepstack/ask": self.answer, "window/showDocument": {"success": True}}
        return results.get(request["method"])

    def _edit_and_save(self, change):
        uri = change.get("uri") or change["textDocument"]["uri"]
        file = self.root / uri.removeprefix(self.root.as_uri() + "/")
        file.touch()
        if change.get("kind") == "delete":
            file.unlink()
        for edit in reversed(change.get("edits", [])):
            data = file.read_bytes()
            start, end = (
                len(b"".join(data.splitlines(True)[: at["line"]])) + at["character"]
                for at in (edit["range"]["start"], edit["range"]["end"])
            )
            file.write_bytes(data[:start] + edit["newText"].encode() + data[end:])
