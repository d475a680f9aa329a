"""What the engine needs from `app`, which chooses the implementations."""

from typing import Protocol

from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord
from stepstack.strategies.protocol import Strategy
from stepstack.strategies.resources import Resources
from stepstack.workspace.workspace import Workspace


class Services(Resources, Protocol):
    @property
    def workspace(self) -> Workspace: ...
    @property
    def journal(self) -> Journal: ...

    def strategy_for(self, run: RunRecord, *, pasted: bool) -> Strategy:
        """Choose how the run talks to its model. `pasted` needs no model to be configured."""
