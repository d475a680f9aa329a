"""A small editor that drives a real `stepstack lsp`. It shares no code with the server."""

import copy
import itertools
import json
import os
import re
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from tests.support.neovim import server_command

TIMEOUT = 120
CODECS = {"utf-8": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
WORKSPACE_EDIT = {"documentChanges": True, "resourceOperations": ["create", "rename", "delete"]}
CAPABILITIES = {
    "window": {"workDoneProgress": True, "showMessage": {}, "showDocument": {"support": True}},
    "workspace": {
        "applyEdit": True,
        "workspaceEdit": WORKSPACE_EDIT,
        "codeLens": {"refreshSupport": True},
    },
}


class Refused(Exception):
    """An error response, from either side."""


def offset(text, position, encoding):
    """Refuses a position inside a character or beyond its line."""
    starts = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]
    if position["line"] >= len(starts):
        return len(text)
    start, codec = starts[position["line"]], CODECS[encoding]
    line = re.match(r"[^\r\n]*", text[start:])[0].encode(codec)
    size = position["character"] * len("a".encode(codec))
    assert size <= len(line)
    return start + len(line[:size].decode(codec))


def apply_edits(text, edits, encoding):
    pieces, done = [], 0
    for edit in edits:
        start, end = (offset(text, edit["range"][side], encoding) for side in ("start", "end"))
        assert done <= start <= end, "edits overlap or are out of order"
        pieces += [text[done:start], edit["newText"]]
        done = end
    return "".join([*pieces, text[done:]])


def span(line, character=0, end_line=None, end_character=None):
    end = {
        "line": line if end_line is None else end_line,
        "character": character if end_character is None else end_character,
    }
    return {"start": {"line": line, "character": character}, "end": end}


def path_of(uri):
    return Path(url2pathname(urlparse(uri).path))


class Client:
    """`handlers` answers the server's requests; a test may replace any of them."""

    def __init__(self, root, *, env=None, options=None, encoding="utf-16", command=None, **params):
        self.root, self.encoding = Path(root), encoding
        self.buffers, self.versions, self.received = {}, {}, []
        self.handlers = {
            "workspace/applyEdit": self.apply_edit,
            "window/showDocument": lambda _: {"success": True},
        }
        self._ids = itertools.count(1)
        self._replies = {}
        self._changed = threading.Condition()
        self._writing = threading.Lock()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
        self.process = subprocess.Popen(
            command or server_command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, **(env or {})},
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        start = {
            "processId": os.getpid(),
            "rootUri": self.root.as_uri(),
            "capabilities": {**CAPABILITIES, "general": {"positionEncodings": [encoding]}},
            "initializationOptions": {"trusted": True, **(options or {})},
        }
        self.capabilities = self.request("initialize", start | params)["capabilities"]
        self.notify("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self._reader.join()
            self.process.stdout.close()
            self._errors.close()

    def log(self):
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace")

    def send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def send_bytes(self, body):
        with self._writing:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self.process.stdin.flush()

    def notify(self, method, params=None):
        self.send(method=method, params=params)

    def request(self, method, params=None):
        number = next(self._ids)
        self.send(id=number, method=method, params=params)
        reply = self.reply_to(number)
        if "error" in reply:
            raise Refused(reply["error"]["message"])
        return reply["result"]

    def reply_to(self, number):
        return self.wait(lambda: self._replies.pop(number, None))

    def wait(self, condition):
        with self._changed:
            value = self._changed.wait_for(condition, TIMEOUT)
        assert value, f"waited in vain\n{self.received[-5:]}\n{self.log()}"
        return value

    def heard(self, method):
        return [each.get("params") for each in self.received if each["method"] == method]

    def wait_for(self, method, test=lambda _: True):
        return self.wait(lambda: [each for each in self.heard(method) if test(each)])[-1]

    def command(self, name, *plain, **arguments):
        params = {"command": f"stepstack.{name}", "arguments": [*plain] or [arguments]}
        return self.request("workspace/executeCommand", params)

    def finish(self, name, *plain, **arguments):
        """Gives a command that starts work, and returns the status when the work stops."""
        ended = self.ended()
        return self.outcome(self.command(name, *plain, **arguments)["run"], ended)

    def pick(self, command):
        return self.finish(command["command"].removeprefix("stepstack."), *command["arguments"])

    def ended(self):
        return sum(each["value"]["kind"] == "end" for each in self.heard("$/progress"))

    def outcome(self, run, ended=0):
        self.wait(lambda: self.ended() > ended)
        return self.command("status", run=run)

    def uri(self, name):
        return name if str(name).startswith("file:") else (self.root / name).as_uri()

    def text(self, name):
        return self.buffers.get(self.uri(name))

    def open(self, name, text=None, language="python"):
        uri = self.uri(name)
        self.buffers[uri] = self._from_disk(uri) if text is None else text
        self.versions[uri] = 1
        item = {"uri": uri, "languageId": language, "version": 1, "text": self.buffers[uri]}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return uri

    def edit(self, name, where, text):
        """Changes a buffer, and tells the server if the file is open."""
        uri = self.uri(name)
        edit = {"range": where, "newText": text}
        self.buffers[uri] = apply_edits(self.buffers[uri], [edit], self.encoding)
        if uri in self.versions:
            self.versions[uri] += 1
            document = {"uri": uri, "version": self.versions[uri]}
            params = {"textDocument": document, "contentChanges": [{"range": where, "text": text}]}
            self.notify("textDocument/didChange", params)

    def save(self, name):
        uri = self.uri(name)
        path_of(uri).write_bytes(self.buffers[uri].encode())
        self.notify("textDocument/didSave", {"textDocument": {"uri": uri}})

    def actions(self, name, where, diagnostics=(), **context):
        params = {
            "textDocument": {"uri": self.uri(name)},
            "range": where,
            "context": {"diagnostics": list(diagnostics), **context},
        }
        found = self.request("textDocument/codeAction", params)
        return {each["title"].removeprefix("Stepstack: "): each["command"] for each in found}

    def lenses(self, name):
        found = self.request("textDocument/codeLens", {"textDocument": {"uri": self.uri(name)}})
        return [(each["range"]["start"]["line"], each["command"]) for each in found]

    def diagnostics(self, name):
        published = self.heard("textDocument/publishDiagnostics")
        lists = [each["diagnostics"] for each in published if each["uri"] == self.uri(name)]
        return lists[-1] if lists else []

    def is_stale(self, change):
        document = change.get("textDocument", {})
        return document.get("version") not in (None, self.versions.get(document.get("uri")))

    def apply_edit(self, params):
        """As VS Code does: all or nothing."""
        changes = params["edit"]["documentChanges"]
        if any(map(self.is_stale, changes)):
            return {"applied": False}
        for change in changes:
            self.apply_change(change)
        return {"applied": True}

    def apply_change(self, change):
        match change.get("kind"):
            case "create":
                if not (change["options"]["ignoreIfExists"] and path_of(change["uri"]).exists()):
                    path_of(change["uri"]).write_bytes(b"")
            case "delete":
                path_of(change["uri"]).unlink(missing_ok=True)
                self._forget(change["uri"])
            case "rename":
                path_of(change["oldUri"]).rename(path_of(change["newUri"]))
                if (text := self._forget(change["oldUri"])) is not None:
                    self.open(change["newUri"], text)
            case _:
                uri = change["textDocument"]["uri"]
                if uri not in self.buffers:
                    self.buffers[uri] = self._from_disk(uri)
                for edit in reversed(change["edits"]):
                    self.edit(uri, edit["range"], edit["newText"])

    def _forget(self, uri):
        if self.versions.pop(uri, None):
            self.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
        return self.buffers.pop(uri, None)

    def _from_disk(self, uri):
        return path_of(uri).read_bytes().decode("utf-8-sig")

    def _read(self):
        stream = self.process.stdout
        while header := stream.readline():
            length = int(header.removeprefix(b"Content-Length:"))
            while stream.readline().strip():
                pass
            message = json.loads(stream.read(length))
            if "method" in message and "id" in message:
                self._answer(message)
            with self._changed:
                if "method" in message:
                    self.received.append(message)
                else:
                    self._replies[message["id"]] = message
                self._changed.notify_all()

    def _answer(self, message):
        handler = self.handlers.get(message["method"], lambda _: None)
        try:
            reply = {"result": handler(copy.deepcopy(message.get("params")))}
        except Refused as refusal:
            reply = {"error": {"code": -32601, "message": str(refusal)}}
        with suppress(OSError, ValueError):  # The test has closed the pipe.
            self.send(id=message["id"], **reply)
