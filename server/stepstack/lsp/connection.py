"""Sets up pygls for a server that does its work on threads."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from lsprotocol import converters
from pygls.exceptions import JsonRpcException
from pygls.io_ import run
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCResponseMessage

from stepstack import __version__


class Connection(LanguageServer):
    def __init__(self, outgoing: BinaryIO) -> None:
        super().__init__("stepstack", __version__, converter_factory=_converter, max_workers=32)
        self.converter = self.protocol.fm.converter
        self.protocol.set_writer(_Writer(outgoing))
        _log_unexpected_errors_only()

    def replace(self, method: str, handler: Callable[..., Any], options: object = None) -> None:
        """Register a handler in place of pygls's own, which leaks a future for each call."""
        self.protocol.fm.builtin_features.pop(method, None)
        self.feature(method, options)(handler)

    def listen(self, incoming: BinaryIO) -> int:
        """Handle messages in order until the editor disconnects, and return the exit status."""
        try:
            # The asynchronous loop would hand each message between threads six times.
            run(threading.Event(), incoming, self.protocol)
        except SystemExit as exit_:
            return 1 if exit_.code else 0
        return 0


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
    converter.register_structure_hook(
        JsonRPCNotification, lambda data, kind: kind(**{"params": None, **data})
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
    return bool(record.exc_info and isinstance(record.exc_info[1], JsonRpcException))
