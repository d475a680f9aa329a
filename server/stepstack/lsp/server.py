"""`stepstack lsp`."""

import gc
import os
import sys
from typing import BinaryIO, NoReturn


def serve() -> NoReturn:
    incoming, outgoing = claim_standard_streams()
    # Loading lsprotocol makes many objects and no garbage.
    gc.disable()
    from stepstack.lsp.connection import Connection
    from stepstack.lsp.handlers.routes import route
    from stepstack.lsp.lifetime import leave, leave_on_signals
    from stepstack.lsp.session import Session

    session = Session(Connection(outgoing))
    route(session)
    gc.freeze()
    gc.enable()
    # An answer waits one interval for each busy thread, at each read and write.
    sys.setswitchinterval(0.001)
    leave_on_signals(session)
    leave(session, session.connection.listen(incoming))


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keeps the protocol from `print`, from native libraries and from child processes."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return incoming, outgoing
