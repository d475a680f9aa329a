"""The MCP tools of one job. Its servers start when a model is first offered tools."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from stepstack.core.events import Activity, Notice
from stepstack.core.phrases import listed
from stepstack.tools.tool_protocol import Tool, ToolSource

if TYPE_CHECKING:
    from stepstack.engine.run import Run


class McpTools:
    def __init__(self, run: "Run") -> None:
        self._run = run
        self._tools: Sequence[Tool] | None = None

    def tools(self) -> Sequence[Tool]:
        if self._tools is None:
            run = self._run
            self._tools = self._servers.tools(
                lambda question: run.front.ask(question, run.cancel),
                lambda: run.emit(Activity("Starting the MCP servers")),
                run.cancel,
                allowed="mcp" in run.record.request.allow,
                window=run.services.model.window,
            )
        return self._tools

    def warn_if_unused(self) -> None:
        """Tell the user that a model which is offered no tools cannot reach their servers."""
        if not self._run.record.used_tools and (names := self._servers.names):
            self._warn(
                f"The MCP servers ({listed(names)}) are not used, because this model writes its "
                'edits as text. They need a model that calls tools, or protocol = "tools".'
            )

    @cached_property
    def _servers(self) -> ToolSource:
        return self._run.services.mcp_servers(self._warn)

    def _warn(self, text: str) -> None:
        if text not in self._run.record.warnings:
            self._run.emit(Notice(text))
            self._run.warn(text)
