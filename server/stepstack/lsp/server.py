"""Starts the server for `stepstack lsp`."""

import gc
import sys
from typing import NoReturn

from stepstack.stdio_server import claim_standard_streams, exit_on_signals, exit_server


def serve() -> NoReturn:
    incoming, outgoing = claim_standard_streams()
    # Loading lsprotocol makes many objects and no garbage.
    gc.disable()
    from stepstack.lsp.connection import Connection
    from stepstack.lsp.handlers.registration import register_handlers
    from stepstack.lsp.session import Session

    session = Session(Connection(outgoing))
    register_handlers(session)
    gc.freeze()
    gc.enable()
    # An answer waits one interval for each busy thread, at each read and write.
    sys.setswitchinterval(0.001)
    exit_on_signals(session.close)
    exit_server(session.close, session.connection.listen(incoming))
