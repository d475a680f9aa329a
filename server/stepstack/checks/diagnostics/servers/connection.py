"""Talks to one language server with pygls's client. Every wait has a deadline."""

import io
import logging
import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from pygls import io_
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCProtocol,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
)

from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.servers.errors import ServerFailed, ServerRefused
from stepstack.sandbox.process import ServerProcess

# A server's odd message is no business of the user's terminal.
logging.getLogger("pygls").addHandler(logging.NullHandler())

_ASK_AGAIN = (-32800, -32801, -32802)
"""The error codes of a request that the server dropped because its files changed."""
_ACKNOWLEDGED = (
    "client/registerCapability",
    "client/unregisterCapability",
    "window/workDoneProgress/create",
    "window/showMessageRequest",
    "workspace/diagnostic/refresh",
)


class Connection:
    def __init__(
        self,
        process: ServerProcess,
        settings: Mapping[str, Any],
        on_notification: Callable[[str, Any], None],
    ) -> None:
        """`settings` answers `workspace/configuration`, by section."""
        self._process, self._settings, self._on_notification = process, settings, on_notification
        self._changed = threading.Condition()
        self.has_ended = False
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._client = JsonRPCClient(protocol_cls=_PlainProtocol)
        protocol = self._client.protocol
        assert isinstance(protocol, _PlainProtocol)
        protocol.on_notification = self._notified
        protocol.set_writer(self)
        self._client.feature("workspace/configuration")(lambda params: self._configuration(params))
        for method in _ACKNOWLEDGED:
            self._client.feature(method)(lambda _: None)
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._write, daemon=True).start()

    def notify(self, method: str, params: Any) -> None:
        self._client.protocol.notify(method, params)

    def request(self, method: str, params: Any, deadline: Deadline) -> Any:
        while True:
            answer = self._client.protocol.send_request(method, params)
            answer.add_done_callback(lambda _: self._wake())
            self.wait(answer.done, deadline)
            try:
                return answer.result()
            except JsonRpcException as error:
                if error.code not in _ASK_AGAIN:
                    raise ServerRefused(error.message) from None
            deadline.cancel.sleep(0.05)

    def wait(self, is_done: Callable[[], object], deadline: Deadline) -> None:
        """Wait until what the server has sent makes `is_done` true."""
        cancel = deadline.cancel
        with cancel.on_cancel(self._wake), self._changed:
            self._changed.wait_for(
                lambda: is_done() or self.has_ended or cancel.cancelled, deadline.left
            )
            cancel.check()
            if is_done() and deadline.left > 0:
                return
        if not self.has_ended:
            raise ServerFailed(f"it gave no answer in {deadline.seconds:g} s")
        said = self._process.stop().strip().splitlines()
        errors = [line for line in said if "error" in line.lower()][:1] or said[-1:]
        raise ServerFailed(": ".join(["it stopped", *errors])[:300].rstrip("."), has_ended=True)

    def write(self, data: bytes) -> None:
        """Queue a message for pygls, so that a server that does not read blocks nobody."""
        self._outgoing.put(data)

    def close(self) -> None:
        self._outgoing.put(None)
        self._process.stop()

    def _configuration(self, params: Any) -> list[Any]:
        return [self._settings.get(item.get("section"), {}) for item in params["items"]]

    def _notified(self, method: str, params: Any) -> None:
        with self._changed:
            self._on_notification(method, params)
            self._changed.notify_all()

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _read(self) -> None:
        stream: Any = self._process.stdout
        with suppress(OSError, ValueError), io.BufferedReader(stream) as reader:
            io_.run(threading.Event(), reader, self._client.protocol)
        self.has_ended = True
        self._wake()

    def _write(self) -> None:
        with suppress(OSError, ValueError):
            while data := self._outgoing.get():
                while data:
                    data = data[self._process.stdin.write(data) :]


class _PlainProtocol(JsonRPCProtocol):
    """Leaves messages as JSON, since servers add to the standard and depart from it."""

    on_notification: Callable[[str, Any], None]

    def structure_message(self, data: dict[str, Any]) -> Any:
        if "jsonrpc" not in data or "error" in data:
            return super().structure_message(data)  # type: ignore[no-untyped-call, unused-ignore]
        if "method" not in data:
            return JsonRPCResponseMessage(id=data["id"], jsonrpc="2.0", result=data.get("result"))
        kind: Any = partial(JsonRPCRequestMessage, id=data.get("id", 0))
        kind = kind if "id" in data else JsonRPCNotification
        return kind(method=data["method"], jsonrpc="2.0", params=data.get("params"))

    def handle_message(self, message: Any) -> None:
        if isinstance(message, JsonRPCNotification):
            self.on_notification(message.method, message.params)
        else:
            super().handle_message(message)
