"""What the engine needs from `app`, which chooses the implementations."""

from typing import Protocol

from stepstack.core.cancel import CancelToken
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord
from stepstack.strategies.resources import Resources
from stepstack.strategies.strategy_protocol import Strategy
from stepstack.workspace.snapshot import Snapshot
from stepstack.workspace.workspace import Workspace


class Services(Resources, Protocol):
    @property
    def workspace(self) -> Workspace: ...
    @property
    def journal(self) -> Journal: ...

    def renamed(self, tree: Snapshot, old: str, new: str, cancel: CancelToken) -> Snapshot:
        """Return the tree as the `rename` tool would leave it."""

    def strategy_for(self, run: RunRecord, *, pasted: bool) -> Strategy:
        """Choose how the run talks to its model. `pasted` needs no model to be configured."""
