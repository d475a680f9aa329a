"""Starts the server for `stepstack lsp`."""

import gc
import os
import sys
from typing import BinaryIO, NoReturn


def serve() -> NoReturn:
    incoming, outgoing = claim_standard_streams()
    # Loading lsprotocol makes many objects and no garbage.
    gc.disable()
    from stepstack.lsp.connection import Connection
    from stepstack.lsp.handlers.registration import register_handlers
    from stepstack.lsp.session import Session
    from stepstack.lsp.shutdown import exit_on_signals, exit_server

    session = Session(Connection(outgoing))
    register_handlers(session)
    gc.freeze()
    gc.enable()
    # An answer waits one interval for each busy thread, at each read and write.
    sys.setswitchinterval(0.001)
    exit_on_signals(session)
    exit_server(session, session.connection.listen(incoming))


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Return private copies of standard input and output for the protocol.

    `print`, native libraries and child processes then cannot corrupt it.
    """
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return incoming, outgoing
