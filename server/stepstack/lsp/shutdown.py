"""Ends the server and its child processes when the editor exits or a signal arrives."""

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


def exit_server(session: Session, status: int) -> NoReturn:
    """Close the session and exit.

    A normal exit would wait for every thread, and one may be waiting for the editor.
    """
    closing = threading.Thread(target=session.close, daemon=True)
    closing.start()
    closing.join(_GRACE_SECONDS)
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)


def exit_on_signals(session: Session) -> None:
    def on_signal(number: int, _frame: object) -> None:
        threading.Thread(target=exit_server, args=(session, 128 + number)).start()

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), on_signal)


def exit_with_editor(session: Session, editor_id: int) -> None:
    """Block until the editor's process ends, then exit.

    The end of input is not a sure sign, because the editor's other children may hold the pipe.
    """
    import psutil

    try:
        editor = psutil.Process(editor_id)
    except psutil.Error:
        return  # An editor outside our container has an id that means nothing here.
    with suppress(psutil.NoSuchProcess):
        while editor.is_running() and editor.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    exit_server(session, 1)
