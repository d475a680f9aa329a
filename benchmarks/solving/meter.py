"""A loopback endpoint in front of the real one. It holds every contender to the same limits."""

import json
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

import openai

from stepstack.core.tokens import estimate_tokens

MOST_CALLS = 4
CALL_SECONDS = 1800
# A server with several slots lends one prompt the room of them all, so the window is held here.
MOST_CHARACTERS_A_TOKEN = 5
TOO_LONG = "The request exceeds the available context size."
RELAYED = ("messages", "temperature", "max_tokens", "max_completion_tokens")


class Meter:
    def __init__(self, client: openai.OpenAI, model: str, window: int, log: Path) -> None:
        self.client, self.model, self.window = client, model, window
        self.calls = 0
        self.tokens: list[int] = []
        self.first_reply_edited = False
        self._log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Relay)
        self._server.meter, self._server.daemon_threads = self, False
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def record(self, messages: list[dict[str, str]], reply: str, tokens: int | None) -> None:
        """A server does not count a reply that its client stopped, so that one is estimated."""
        prompt = "\n\n".join(message["content"] for message in messages)
        new = reply.removeprefix(messages[-1]["content"])
        self.tokens.append(tokens or estimate_tokens(prompt + new))
        with self._log.open("a", encoding="utf-8") as log:
            log.write(f"{prompt}\n{'-' * 80}\n{reply}\n{'=' * 80}\n")


class _Relay(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        self._answer(200, {"data": [{"id": self.server.meter.model, "object": "model"}]})

    def do_POST(self) -> None:
        meter = self.server.meter
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if meter.calls == MOST_CALLS:
            return self._answer(400, {"error": {"message": "The calls for this task are spent."}})
        meter.calls += 1
        if len(json.dumps(body["messages"])) > MOST_CHARACTERS_A_TOKEN * meter.window:
            return self._answer(400, {"error": {"message": TOO_LONG}})
        try:
            chunks = meter.client.chat.completions.create(
                model=meter.model,
                stream=True,
                stream_options={"include_usage": True},
                **{name: body[name] for name in RELAYED if name in body},
            )
        except openai.BadRequestError as refusal:
            return self._answer(400, {"error": {"message": refusal.message}})
        reply, tokens = "", None
        with closing(chunks), suppress(ConnectionError):
            self._begin(200, "text/event-stream")
            for chunk in chunks:
                reply += "".join(choice.delta.content or "" for choice in chunk.choices)
                tokens = chunk.usage.total_tokens if chunk.usage else tokens
                self.wfile.write(f"data: {chunk.model_dump_json(exclude_unset=True)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n")
        return meter.record(body["messages"], reply, tokens)

    def _answer(self, status: int, body: dict[str, Any]) -> None:
        self._begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def _begin(self, status: int, kind: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
