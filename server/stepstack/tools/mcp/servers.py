"""Finds the MCP servers that a run may use, starts them, and returns their tools."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.core.findings import SetupNote
from stepstack.core.mcp import McpServer
from stepstack.core.phrases import counted, listed
from stepstack.core.runs import Question
from stepstack.core.settings import Settings
from stepstack.core.tokens import estimate_tokens
from stepstack.sandbox.environment import command_environment
from stepstack.tools.mcp import config
from stepstack.tools.mcp.config import PROJECT_FILE, ProjectFile
from stepstack.tools.mcp.consent import Consent
from stepstack.tools.mcp.failures import CallFailed, ServerDown
from stepstack.tools.mcp.pool import Pool
from stepstack.tools.mcp.tool import McpTool, spec_of, tool_name
from stepstack.workspace.secrets import Redactor

if TYPE_CHECKING:
    from mcp import types

    from stepstack.tools.mcp.connection import Connection

MOST_TOOLS = 110
"""OpenAI takes 128 in a request, and the built-in tools count too."""


@dataclass
class McpServers:
    """The servers as they are configured at one moment."""

    pool: Pool
    settings: Settings
    redactor: Redactor
    consent: Consent
    warn: Callable[[str], None]
    _file: ProjectFile = field(default_factory=lambda: ProjectFile({}))

    def __post_init__(self) -> None:
        try:
            self._file = config.read_project_file(self.pool.root)
        except UsageError as error:
            self.warn(f"{error} Its MCP servers are not used.")
        # A name means the front end's server, or else the user's. So a project replaces neither.
        given = {server.name for server in self.pool.given}
        users = _without(self.settings.mcp_servers, given)
        projects = _without(self._file.entries, given | users.keys())
        self._trusted = [*self.pool.given, *self._read(users, "the setting mcp_servers")]
        self._projects = [*self._read(projects, PROJECT_FILE)]

    @property
    def names(self) -> list[str]:
        return [server.name for server in (*self._trusted, *self._projects)]

    def tools(
        self,
        ask: Callable[[Question], str | None],
        starting: Callable[[], None],
        cancel: CancelToken,
        *,
        allowed: bool,
        window: int,
    ) -> list[McpTool]:
        servers = [*self._trusted, *self._consented(ask, allowed=allowed)]
        if servers:
            starting()
        return self._fitting(self._start(servers, cancel), window)

    def describe(self, cancel: CancelToken) -> Iterator[SetupNote]:
        """Start the servers that need no further consent, and list their tools for `doctor`."""
        servers = [*self._trusted, *self._consented(lambda _: None, allowed=False)]
        for name, tools in self._start(servers, cancel).items():
            names = listed([tool.spec.name for tool in tools], 20) or "no tools"
            yield SetupNote("MCP", "ok", f"{name}: {names}")

    def _start(self, servers: Sequence[McpServer], cancel: CancelToken) -> dict[str, list[McpTool]]:
        """Start the servers side by side, stop any others, and return the tools of each."""
        wanted = list(self._expanded(servers))
        self.pool.keep_only([server for _, server in wanted])
        reused = {server.name for _, server in wanted if self.pool.is_open(server)}
        connections = [self._connect(server) for _, server in wanted]
        tools: dict[str, list[McpTool]] = {}
        for (written, server), connection in zip(wanted, connections, strict=True):
            try:
                if server.name in reused:
                    with suppress(ServerDown):  # It may have stopped since the last run.
                        connection.list_tools(self.settings.mcp_start_timeout, cancel)
                    connection = self._connect(server)
                found = connection.list_tools(self.settings.mcp_start_timeout, cancel)
            except (ServerDown, CallFailed) as failure:
                self._report_down(server.name, failure)
            else:
                taken = {tool.spec.name for each in tools.values() for tool in each}
                tools[server.name] = self._tools(written, connection, found, taken)
        return tools

    def _fitting(self, tools: Mapping[str, Sequence[McpTool]], window: int) -> list[McpTool]:
        """Return the tools of the servers that fit, all together, into a third of the window."""
        kept: list[McpTool] = []
        for name, own in tools.items():
            schemas = json.dumps([vars(tool.spec.schema) for tool in (*kept, *own)])
            if len(kept) + len(own) <= MOST_TOOLS and estimate_tokens(schemas) <= window // 3:
                kept += own
            else:
                self.warn(
                    f"The MCP server {name} is not used: the model has no room for its "
                    f"{counted(len(own), 'tool')}. Name those that you need in its `tools`."
                )
        return kept

    def _read(self, entries: Mapping[str, object], origin: str) -> Iterator[McpServer]:
        for name, entry in entries.items():
            try:
                yield from filter(None, [config.server_from(name, entry)])
            except UsageError as error:
                self.warn(f"The MCP server {name} in {origin} is not used: {error}.")

    def _consented(
        self, ask: Callable[[Question], str | None], *, allowed: bool
    ) -> list[McpServer]:
        return self._projects if self._projects and (allowed or self._has_consent(ask)) else []

    def _has_consent(self, ask: Callable[[Question], str | None]) -> bool:
        if self.consent.allows_file(self._file):
            return True
        if self.pool.refused_file == self._file.digest:
            return False
        question = self.consent.question_for(self._projects)
        choice = ask(question)
        if choice is None:
            self.warn(
                f"The MCP servers in {PROJECT_FILE} ({listed([s.name for s in self._projects])}) "
                "were not started, because they need your consent. Give it when a run in a "
                "terminal or an editor asks, or pass --allow mcp."
            )
            return False
        if question.is_consent(choice):
            self.consent.remember_file(self._file)
        else:
            self.pool.refused_file = self._file.digest
        return question.is_consent(choice)

    def _expanded(self, servers: Sequence[McpServer]) -> Iterator[tuple[McpServer, McpServer]]:
        """Yield each server as it is written, and with the values of its variables."""
        for written in servers:
            try:
                is_given = written in self.pool.given
                server = written if is_given else config.expanded(written, self.pool.root)
            except UsageError as error:
                self.warn(f"The MCP server {written.name} is not used: {error}.")
            else:
                self.redactor.add(config.secrets_of(written, server))
                yield written, server

    def _connect(self, server: McpServer) -> "Connection":
        return self.pool.connection(server, command_environment(self.settings.api_key))

    def _tools(
        self,
        written: McpServer,
        connection: "Connection",
        found: Sequence["types.Tool"],
        taken: set[str],
    ) -> list[McpTool]:
        """Return the wanted tools, sorted so that a provider's cache holds from run to run."""
        tools, report_down = [], partial(self._report_down, written.name)
        for own_name, each in sorted({tool.name: tool for tool in found}.items()):
            if any(fnmatchcase(own_name, pattern) for pattern in written.tools):
                spec = spec_of(tool_name(written.name, own_name, taken), each)
                taken.add(spec.name)
                shared = (written, connection, self.settings, self.consent, report_down)
                tools.append(McpTool(spec, own_name, *shared))
        return tools

    def _report_down(self, name: str, failure: Exception) -> None:
        self.warn(self.redactor.scrub(f"The MCP server {name} is not used. It {failure}"))


def _without(entries: Mapping[str, object], names: set[str]) -> dict[str, object]:
    return {name: entry for name, entry in entries.items() if name not in names}
