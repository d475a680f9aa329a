"""One connection to an MCP server. The SDK is asynchronous, so it runs on a thread of its own."""

import asyncio
import logging
import os
import shlex
import shutil
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TextIO, TypeVar, cast
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from stepstack import __version__
from stepstack.core.cancel import CancelToken
from stepstack.core.mcp import McpServer
from stepstack.core.phrases import headline
from stepstack.model.providers.address import Address
from stepstack.model.providers.http_client import transport_options
from stepstack.sandbox.process import supervised_server
from stepstack.tools.mcp.failures import CallFailed, ServerDown

Result = TypeVar("Result")

_CLOSE_SECONDS = 10
_MOST_PAGES = 100
_STDERR_BYTES = 4000

for _logger in map(logging.getLogger, ("mcp", "client")):
    # Python would print the SDK's tracebacks, for example for each stray line on a server's stdout.
    _logger.addHandler(logging.NullHandler())
    _logger.propagate = False


class Connection:
    """Starts connecting at once. Any thread may use it, and a failure is final."""

    def __init__(self, server: McpServer, root: Path, environment: Mapping[str, str]) -> None:
        self._server, self._folder = server, root / server.cwd
        self._environment = {**environment, **server.env}
        self._began = time.monotonic()
        self._client: Future[Client] = Future()
        self._http_status = 0
        self._stderr = tempfile.TemporaryFile("ab+")  # noqa: SIM115
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self.failure = ""
        """Why the connection is of no more use, once that is known."""
        self._thread = threading.Thread(target=self._run, name="mcp", daemon=True)
        self._thread.start()

    def list_tools(self, seconds: float, cancel: CancelToken) -> list[types.Tool]:
        """Wait for the server to start, and return its tools. Raises ServerDown and CallFailed."""
        if not _wait(self._client, self._began + seconds - time.monotonic(), cancel):
            raise ServerDown(
                f"did not start within {seconds:g} seconds. If it needs longer, raise "
                f"mcp_start_timeout.{self._last_words()}"
            )
        return self._request(_all_tools, seconds, cancel)

    def call(
        self, tool: str, arguments: Mapping[str, Any], seconds: float, cancel: CancelToken
    ) -> types.CallToolResult:
        """Call a tool. A cancel or a time-out is passed on to the server."""
        return self._request(lambda client: client.call_tool(tool, {**arguments}), seconds, cancel)

    def begin_closing(self) -> None:
        with suppress(RuntimeError):  # The loop has ended already.
            self._loop.call_soon_threadsafe(self._closing.set)

    def close(self) -> None:
        self.begin_closing()
        self._thread.join(_CLOSE_SECONDS)

    def _request(
        self, send: Callable[[Client], Awaitable[Result]], seconds: float, cancel: CancelToken
    ) -> Result:
        if self.failure:
            raise ServerDown(self.failure)

        async def request() -> Result:
            return await send(self._client.result())

        future = asyncio.run_coroutine_threadsafe(request(), self._loop)
        try:
            if not _wait(future, seconds, cancel):
                raise CallFailed(f"gave no answer within {seconds:g} seconds.")
        finally:
            future.cancel()
        error = ConnectionError() if future.cancelled() else future.exception()
        if isinstance(error, ConnectionError | ConnectionClosedError | SessionNotFoundError):
            self._fail(error)
            self.begin_closing()
            raise ServerDown(self.failure)
        if error:
            raise CallFailed(self._explained(error))
        return future.result()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())
        self._stderr.close()

    async def _serve(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._stay_connected)
            await self._closing.wait()
            self.failure = self.failure or "was stopped."
            tasks.cancel_scope.cancel()

    async def _stay_connected(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                client = Client(
                    await self._transport(stack),
                    client_info=types.Implementation(name="stepstack", version=__version__),
                    cache=None,
                    validate_tool_results=False,
                )
                self._client.set_result(await stack.enter_async_context(client))
                await anyio.sleep_forever()
        except Exception as error:
            self._fail(error)
        finally:
            self._client.cancel()

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server = self._server
        if not server.url:
            program, *arguments = supervised_server(self._command())
            parameters = StdioServerParameters(
                command=program, args=arguments, env=self._environment, cwd=self._folder
            )
            return stdio_client(parameters, cast(TextIO, self._stderr))
        if not server.url.lower().startswith(("http://", "https://")):
            raise ServerDown("has a `url` that does not begin with http:// or https://.")
        address = Address(server.url, urlsplit(server.url).hostname or "", "chat")
        http = httpx2.AsyncClient(
            transport=httpx2.AsyncHTTPTransport(**transport_options(address)),
            trust_env=False,
            headers=dict(server.headers),
            timeout=None,
            event_hooks={"response": [self._note_status]},
        )
        if server.sse:
            return sse_client(server.url, httpx_client_factory=lambda *_, **__: http)
        await stack.enter_async_context(http)
        return streamable_http_client(server.url, http_client=http)

    def _command(self) -> list[str]:
        """Return the command with its program's whole path. Raises ServerDown."""
        if not self._folder.is_dir():
            raise ServerDown(f"cannot start, because its `cwd` {self._folder} is not a folder.")
        written = self._server.command
        spellings = [[written]]
        with suppress(ValueError):  # People also write a whole command line into `command`.
            spellings.append(shlex.split(written, posix=os.name != "nt") or [written])
        for program, *arguments in spellings:
            place = str(self._folder / program) if os.path.dirname(program) else program
            if found := shutil.which(place, path=self._environment.get("PATH")):
                return [found, *arguments, *self._server.args]
        raise ServerDown(
            f"cannot start, because the program `{written}` was not found. Install it, or give "
            "its whole path."
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        """Keep the status, which the SDK's errors leave out."""
        if response.request.method == "POST" or self._server.sse:
            self._http_status = response.status_code

    def _fail(self, error: BaseException) -> None:
        self.failure = self.failure or self._explained(error)

    def _explained(self, error: BaseException) -> str:
        """Return what happened, as the rest of a sentence that begins with the server's name."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        words, status = (
            headline(str(error), 2000).rstrip(".") or type(error).__name__,
            self._http_status,
        )
        if isinstance(error, ServerDown):
            return str(error)
        if status in (401, 403):
            return f"refused access (HTTP {status}). Give it a valid token in `headers`."
        if status in (404, 405) and not self._client.done():
            return f"answered HTTP {status}. Check its `url` and its `type`."
        if isinstance(error, httpx2.HTTPError):
            return f"cannot be reached: {words}. Check its `url`, and that it is running."
        if isinstance(error, ConnectionError | ConnectionClosedError | SessionNotFoundError):
            return f"has stopped.{self._last_words()}"
        if isinstance(error, MCPError):
            return f"answered with an error: {words}{f' (HTTP {status})' * (status >= 400)}."
        return f"did not follow the protocol: {words}."

    def _last_words(self) -> str:
        """Quote the end of what the server wrote to its stderr, which usually holds the cause."""
        with suppress(OSError, ValueError):
            start = max(self._stderr.seek(0, os.SEEK_END) - _STDERR_BYTES, 0)
            self._stderr.seek(start)
            lines = self._stderr.read().decode(errors="replace").strip().splitlines()
            # A line that was cut could hold half of a secret, which the filter would not know.
            if last := lines[bool(start) :][-3:]:
                return f" It last wrote: {' | '.join(map(str.strip, last))}"
        return ""


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(_MOST_PAGES if client.server_capabilities.tools else 0):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _wait(future: Future[Any], seconds: float, cancel: CancelToken) -> bool:
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    return cancel.wait(done, seconds)
