"""What the engine needs from `app`, which chooses the implementations."""

from collections.abc import Callable
from typing import Protocol

from stepstack.core.cancel import CancelToken
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord
from stepstack.strategies.resources import Resources
from stepstack.strategies.strategy_protocol import Strategy
from stepstack.tools.tool_protocol import ToolSource
from stepstack.workspace.snapshot import Snapshot
from stepstack.workspace.workspace import Workspace


class Services(Resources, Protocol):
    @property
    def workspace(self) -> Workspace: ...
    @property
    def journal(self) -> Journal: ...

    def renamed(self, tree: Snapshot, old: str, new: str, cancel: CancelToken) -> Snapshot:
        """Return the tree as the `rename` tool would leave it."""

    def mcp_servers(self, warn: Callable[[str], None]) -> ToolSource:
        """Read which MCP servers are configured now. `warn` is told of each that is not used."""

    def strategy_for(self, run: RunRecord, *, pasted: bool) -> Strategy:
        """Choose how the run talks to its model. `pasted` needs no model to be configured."""
