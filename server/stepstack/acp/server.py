"""Starts the agent for `stepstack acp`."""

import asyncio
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, BinaryIO, NoReturn, cast

from stepstack.stdio_server import claim_standard_streams, exit_on_signals, exit_server


def serve() -> NoReturn:
    incoming, outgoing = claim_standard_streams()
    # Loading the SDK's schema makes many objects and no garbage.
    gc.disable()
    import acp

    from stepstack.acp.agent import Agent

    gc.freeze()
    gc.enable()
    agent = Agent()
    exit_on_signals(agent.close)

    async def listen() -> None:
        # A turn holds its thread while it waits for the user, so the default few would run out.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(256))
        reader, writer = _streams(incoming, outgoing)
        with suppress(OSError):  # The editor has closed our output.
            await acp.run_agent(cast(acp.Agent, agent), writer, reader)
        # The loop stays alive meanwhile, to tell the threads that the editor has gone.
        await asyncio.to_thread(exit_server, agent.close, 0)

    asyncio.run(listen())
    raise AssertionError("exit_server returned")


def _streams(
    incoming: BinaryIO, outgoing: BinaryIO
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Wrap the files for the SDK, whose own streams would use `sys.stdin` and `sys.stdout`."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()

    def feed() -> None:
        with suppress(OSError):
            for line in incoming:
                loop.call_soon_threadsafe(reader.feed_data, line)
        loop.call_soon_threadsafe(reader.feed_eof)

    threading.Thread(target=feed, daemon=True).start()
    protocol = asyncio.StreamReaderProtocol(reader)
    return reader, asyncio.StreamWriter(_Output(outgoing), protocol, None, loop)


class _Output(asyncio.WriteTransport):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        self._file = file

    def write(self, data: Any) -> None:
        self._file.write(data)
        self._file.flush()

    def is_closing(self) -> bool:
        return False

    def close(self) -> None:
        """Leave the file open until the process ends."""
