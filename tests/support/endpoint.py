"""An OpenAI-compatible endpoint on loopback that answers from a script.

    with ScriptedEndpoint(["first reply", Status(429), "second reply"]) as endpoint:
        ...  # point the product at endpoint.url, or run it with endpoint.env

A reply is a str, a `Stream`, a `Status`, `Silence()`, `Hangup()`, or a callable that takes the
prompt and returns one of those. In place of the list, one callable may answer every request.

Native tool calls are `tool("read", path="a.py")`, `tools(one, other, text="Looking.")`,
`tool("edit", '{"broken')` for arguments as raw text, and `cut(tool(...))` for a call cut off.
The same replies serve a client whose `api` is `responses`, `anthropic` or `gemini`.
"""

import json
import select
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stepstack.core.tokens import estimate_tokens
from tests.support.provider_streams import api_of, events_of, prompt_of

MODEL = "scripted"


@dataclass
class Stream:
    """A streamed reply. `finish=None` ends it early; `stall` then holds the connection open."""

    text: str = ""
    finish: str | None = "stop"
    usage: dict | bool = True  # True counts the tokens; False leaves them out.
    before: list = field(default_factory=list)  # Raw chunks: a dict is JSON, bytes go as they are.
    stall: bool | bytes = False  # Bytes are sent again and again meanwhile.
    reasoning: str = ""
    calls: list = field(default_factory=list)  # Tool calls, each a name and its arguments as text.
    in_message: dict = field(default_factory=dict)  # A provider's own fields.
    in_calls: dict = field(default_factory=dict)
    live: Iterable[str] = ()  # Text that goes first, each piece at the moment it is yielded.


@dataclass
class Status:
    """A whole response. A str body goes as it is; anything else as JSON."""

    code: int
    body: object = None
    headers: dict = field(default_factory=dict)


class Silence:
    """Sends nothing until the client hangs up."""


class Hangup:
    """Closes the connection without a word."""


def error(status, message, headers=None, **fields):
    return Status(status, {"error": {"message": message, **fields}}, headers or {})


def tool(name, raw=None, /, **arguments):
    """Return a reply that is one tool call. `raw` is sent as its arguments, whatever it holds."""
    return Stream(
        finish="tool_calls", calls=[(name, json.dumps(arguments) if raw is None else raw)]
    )


def tools(*replies, text="", **fields):
    """Return a reply that makes the calls of several `tool` replies at once."""
    calls = [call for reply in replies for call in reply.calls]
    return Stream(text, **{"finish": "tool_calls", "calls": calls} | fields)


def cut(reply):
    """Return a reply that stopped at the token limit: a text, or halfway through its last call."""
    if isinstance(reply, str):
        return Stream(reply, finish="length")
    *whole, (name, arguments) = reply.calls
    return replace(reply, finish="length", calls=[*whole, (name, arguments[: len(arguments) // 2])])


def text_of(message):
    """Return a chat message as text, with an image as `[image]` and a call as `name(arguments)`."""
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(part.get("text", "[image]") for part in content)
    calls = [call["function"] for call in message.get("tool_calls", [])]
    lines = [content, *(f"{call['name']}({call['arguments']})" for call in calls)]
    return "\n".join(filter(None, lines))


def overflow(window):
    message = "the request exceeds the available context size, try increasing it"
    return error(400, message, type="exceed_context_size_error", n_ctx=window)


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


class ScriptedEndpoint:
    """`window` is told as llama.cpp tells it. `routes` answers other paths, and /v1/models.

    A route may be a function of the request's headers.
    """

    def __init__(self, replies=(), window=None, *, routes=None):
        self._script = replies if callable(replies) else list(replies)
        model = {"id": MODEL, "object": "model", **({"meta": {"n_ctx": window}} if window else {})}
        self.routes = {"/v1/models": {"object": "list", "data": [model]}, **(routes or {})}
        self.requests = []
        self.prompts = []
        self.seen = []  # (path, headers) of every request, chat or not.
        self.hung_up = threading.Event()  # The client left a silent or stalled reply.
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"STEPSTACK_BASE_URL": self.url, "STEPSTACK_MODEL": MODEL}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def wait_for_request(self, n=1, timeout=120):
        """Waits until `n` chat requests have come, and returns the body of the nth."""
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.requests) >= n, timeout)
        assert arrived, f"expected {n} requests, got {len(self.requests)}"
        return self.requests[n - 1]

    def results(self, n=-1):
        """Return the texts that follow the model's last turn in `requests[n]`."""
        messages = self.requests[n]["messages"]
        turn = max(at for at, message in enumerate(messages) if message["role"] == "assistant")
        return [text_of(message) for message in messages[turn + 1 :]]

    def _take(self, body, api):
        prompt = prompt_of(body) if api else "\n\n".join(map(text_of, body["messages"]))
        with self._changed:
            self.prompts.append(prompt)
            self.requests.append(body)
            if callable(self._script):
                reply = self._script
            else:
                reply = self._script.pop(0) if self._script else error(400, "Out of replies.")
            self._changed.notify_all()
        while callable(reply):
            reply = reply(prompt)
        return prompt, Stream(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        endpoint = self.server.endpoint
        headers = {name.lower(): value for name, value in self.headers.items()}
        endpoint.seen.append((self.path, headers))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        api = api_of(path)
        if (api or path == "/v1/chat/completions") and path not in endpoint.routes:
            prompt, reply = endpoint._take(json.loads(body), api)
        else:
            prompt, reply = "", endpoint.routes.get(path, error(404, "Not found."))
            reply = reply(headers) if callable(reply) else reply
        with suppress(ConnectionError):
            match reply:
                case Stream() if api:
                    self._send_events(events_of(api, reply, len(endpoint.requests)), reply.stall)
                case Stream():
                    self._stream(reply, prompt)
                case Status():
                    self._respond(reply)
                case Silence():
                    self._wait_for_hangup()
                case Hangup():
                    pass
                case _:
                    self._respond(Status(200, reply))

    do_POST = do_GET

    def _start(self, code, headers):
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _respond(self, reply):
        plain = isinstance(reply.body, str)
        data = (reply.body if plain else json.dumps(reply.body or {})).encode()
        kind = "text/html" if plain else "application/json"
        self._start(reply.code, {"Content-Type": kind, "Content-Length": len(data)} | reply.headers)
        self.wfile.write(data)

    def _stream(self, reply, prompt):
        text = reply.text
        size = max(24, len(text) // 200)
        chunks = [chunk(role="assistant", content=None, **reply.in_message), *reply.before]
        chunks += [chunk(reasoning_content=reply.reasoning)] if reply.reasoning else []
        chunks += [chunk(content=text[at : at + size]) for at in range(0, len(text), size)]
        for index, (name, arguments) in enumerate(reply.calls):
            call_id = f"call_{len(self.server.endpoint.requests)}_{index}"
            start = {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
            size = max(24, len(arguments) // 20)
            pieces = [start | reply.in_calls] + [
                {"function": {"arguments": arguments[at : at + size]}}
                for at in range(0, len(arguments), size)
            ]
            chunks += [chunk(tool_calls=[{"index": index, **piece}]) for piece in pieces]
            text += arguments
        if reply.finish:
            chunks.append(chunk(reply.finish))
            usage = reply.usage
            if usage is True:
                usage = {
                    "prompt_tokens": estimate_tokens(prompt),
                    "completion_tokens": estimate_tokens(text),
                }
            if usage:
                chunks.append({"choices": [], "usage": usage})
            chunks.append(b"data: [DONE]\n\n")
        events = [
            each if isinstance(each, bytes) else f"data: {json.dumps(each)}\n\n".encode()
            for each in chunks
        ]
        self._send_events(b"".join(events), reply.stall, reply.live)

    def _send_events(self, events, stall, live=()):
        self._start(200, {"Content-Type": "text/event-stream"})
        for piece in live:
            self.wfile.write(f"data: {json.dumps(chunk(content=piece))}\n\n".encode())
        self.wfile.write(events)
        if stall:
            self._wait_for_hangup(b"" if stall is True else stall)

    def _wait_for_hangup(self, keep_alive=b""):
        endpoint = self.server.endpoint
        while not endpoint._closing.is_set():
            if select.select([self.connection], [], [], 0.02 if keep_alive else 0.2)[0]:
                endpoint.hung_up.set()
                return
            self.wfile.write(keep_alive)
