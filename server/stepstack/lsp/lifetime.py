"""The server ends with its editor, and takes its child processes along."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from stepstack.lsp.session import Session

_GRACE_SECONDS = 3
_WATCH_SECONDS = 1


def leave(session: Session, status: int) -> NoReturn:
    """A normal exit would wait for every thread, and one may be waiting for the editor."""
    closing = threading.Thread(target=session.close, daemon=True)
    closing.start()
    closing.join(_GRACE_SECONDS)
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)


def leave_on_signals(session: Session) -> None:
    def on_signal(number: int, _frame: object) -> None:
        threading.Thread(target=leave, args=(session, 128 + number)).start()

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), on_signal)


def leave_with(session: Session, editor_id: int) -> None:
    """Blocks. The end of input is not enough: the editor's other children may hold the pipe."""
    import psutil

    try:
        editor = psutil.Process(editor_id)
    except psutil.Error:
        return  # An editor outside our container has an id that means nothing here.
    with suppress(psutil.NoSuchProcess):
        while editor.is_running() and editor.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    leave(session, 1)
