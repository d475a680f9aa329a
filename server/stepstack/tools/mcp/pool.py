"""Keeps a project's connections open from one run to the next."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from stepstack.core.mcp import McpServer

if TYPE_CHECKING:
    from stepstack.tools.mcp.connection import Connection


class Pool:
    def __init__(self, root: Path, given: Sequence[McpServer] = ()) -> None:
        self.root = root
        self.given = tuple(given)
        """The servers that the front end brought."""
        self.refused_file = ""
        """The digest of a `.mcp.json` that the user has refused, so that they are asked once."""
        self._lock = threading.Lock()
        self._open: dict[str, tuple[McpServer, Connection]] = {}

    def connection(self, server: McpServer, environment: Mapping[str, str]) -> "Connection":
        """Return the server's connection, which is a new one unless the last is still of use."""
        from stepstack.tools.mcp.connection import Connection

        with self._lock:
            if not self.is_open(server):
                if server.name in self._open:
                    self._open[server.name][1].close()
                self._open[server.name] = server, Connection(server, self.root, environment)
            return self._open[server.name][1]

    def is_open(self, server: McpServer) -> bool:
        earlier, connection = self._open.get(server.name, (None, None))
        return connection is not None and earlier == server and not connection.failure

    def keep_only(self, servers: Sequence[McpServer]) -> None:
        with self._lock:
            names = [name for name, (server, _) in self._open.items() if server not in servers]
            connections = [self._open.pop(name)[1] for name in names]
        for connection in connections:
            connection.begin_closing()
        for connection in connections:
            connection.close()

    def close(self) -> None:
        self.keep_only(())
