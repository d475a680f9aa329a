"""Sets up pygls for a server that does its work on threads."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, Literal

from lsprotocol import converters, types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcServerNotInitialized,
)
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

from stepstack import __version__
from stepstack.core.errors import UsageError
from stepstack.lsp import messages
from stepstack.lsp.uris import checked_path


class Connection(LanguageServer):
    def __init__(self, outgoing: BinaryIO) -> None:
        super().__init__("stepstack", __version__, converter_factory=_converter, max_workers=32)
        self.converter = self.protocol.fm.converter
        self._writer = _Writer(outgoing)
        self._phase: Literal["new", "serving", "shut down"] = "new"
        self.protocol.set_writer(self._writer)
        _log_unexpected_errors_only()

    def replace(self, method: str, handler: Callable[..., Any], options: object = None) -> None:
        """Register a handler in place of pygls's own, which leaks a future for each call."""
        self.protocol.fm.builtin_features.pop(method, None)
        self.feature(method, options)(handler)

    def listen(self, incoming: BinaryIO) -> int:
        """Handle messages in order until the editor disconnects, and return the exit status."""
        try:
            # pygls's own loops leave a request that they cannot decode without an answer.
            for body in messages.bodies(incoming):
                self._receive(body)
        except SystemExit as exit_:
            return 1 if exit_.code else 0
        return 0

    def _receive(self, body: bytes) -> None:
        data: dict[str, Any] = {}
        try:
            data = messages.parsed(body)
            if messages.is_response(data):
                self._take_response(data)
            else:
                messages.require_envelope(data)
                self._serve(data)
        except JsonRpcException as error:
            if "id" in data or not isinstance(data.get("method"), str):
                problem = {"code": error.code, "message": error.message}
                self._writer.write(messages.framed({"id": messages.id_of(data), "error": problem}))
            elif isinstance(error, JsonRpcInvalidParams):
                logging.getLogger(__name__).error("%s", error.message)

    def _serve(self, data: dict[str, Any]) -> None:
        method = data["method"]
        if self._phase == "shut down" and method != types.EXIT:
            raise JsonRpcInvalidRequest("The server has shut down. Send `exit`, and start another.")
        if self._phase == "new" and method not in (types.INITIALIZE, types.EXIT):
            raise JsonRpcServerNotInitialized("Send `initialize` first.")
        custom = JsonRPCRequestMessage if "id" in data else JsonRPCNotification
        message = self._structured(data, self.protocol.get_message_type(method) or custom)
        if ("id" in data) != hasattr(message, "id"):
            raise JsonRpcInvalidRequest(f"{method} is a notification, so it takes no `id`.")
        if method == types.INITIALIZE:
            _require_valid_roots(message.params)
        self.protocol.handle_message(message)
        if method in (types.INITIALIZE, types.SHUTDOWN):
            self._phase = "serving" if method == types.INITIALIZE else "shut down"

    def _take_response(self, data: dict[str, Any]) -> None:
        """Hand over an answer. One that cannot be read counts as an error, so nothing waits on."""
        if (number := messages.id_of(data)) is None:
            return
        try:
            message = self.protocol.structure_message({**data, "jsonrpc": "2.0"})
        except JsonRpcException as error:
            logging.getLogger(__name__).error("An answer is not as LSP specifies: %.200r", data)
            message = types.ResponseErrorMessage(id=number, error=error.to_response_error())
        self.protocol.handle_message(message)

    def _structured(self, data: dict[str, Any], kind: type) -> Any:
        try:
            return self.converter.structure(data, kind)
        except Exception as error:  # The converter's hooks raise whatever they run into.
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            problem = f"The fields of {data['method']} are not as LSP specifies: {error!r}"
            raise JsonRpcInvalidParams(problem) from None


def _require_valid_roots(params: types.InitializeParams) -> None:
    try:
        for uri in (params.root_uri, *(folder.uri for folder in params.workspace_folders or ())):
            checked_path(uri or "")
    except UsageError as error:
        raise JsonRpcInvalidParams(str(error)) from None


class _Writer:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()

    def write(self, data: bytes) -> None:
        # A broken pipe means that the editor is gone, which the reading side acts on.
        with self._lock, suppress(OSError):
            self._stream.write(data)
            self._stream.flush()

    def close(self) -> None:
        """Do nothing, since threads that are finishing still need the stream."""


def _converter() -> Any:
    """Return a converter that leaves custom messages as plain JSON.

    By default pygls makes a class for every object.
    """
    converter = converters.get_converter()
    for custom in (JsonRPCNotification, JsonRPCRequestMessage):
        converter.register_structure_hook(
            custom, lambda data, kind: kind(**{"params": None, **data})
        )
    converter.register_structure_hook(
        JsonRPCResponseMessage, lambda data, kind: kind(**{"result": None, **data})
    )
    return converter


def _log_unexpected_errors_only() -> None:
    """Log unexpected errors only. A refused command already tells the editor why."""
    handler = logging.StreamHandler()
    handler.setLevel(logging.ERROR)
    handler.addFilter(lambda record: not _refusal(record))
    logging.getLogger().addHandler(handler)


def _refusal(record: logging.LogRecord) -> bool:
    if record.funcName == "structure_message":
        return True  # `_take_response` says it in one line.
    return bool(record.exc_info and isinstance(record.exc_info[1], JsonRpcException))
