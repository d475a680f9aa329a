"""Ends the server and its child processes when the editor exits."""

import time
from contextlib import suppress

from stepstack.lsp.session import Session
from stepstack.stdio_server import exit_server

_WATCH_SECONDS = 1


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
    exit_server(session.close, 1)
