"""What the servers on standard input and output share: their streams, and how they end."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, NoReturn

_GRACE_SECONDS = 3


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Return private copies of standard input and output for the protocol.

    `print`, native libraries and child processes then cannot corrupt it.
    """
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def exit_server(close: Callable[[], object], status: int) -> NoReturn:
    """Give `close` a few seconds to end the work and its child processes, and exit.

    A normal exit would wait for every thread, and one may be waiting for the editor.
    """
    closing = threading.Thread(target=close, daemon=True)
    closing.start()
    closing.join(_GRACE_SECONDS)
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)


def exit_on_signals(close: Callable[[], object]) -> None:
    def on_signal(number: int, _frame: object) -> None:
        threading.Thread(target=exit_server, args=(close, 128 + number)).start()

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), on_signal)
