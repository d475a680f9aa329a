"""What the engine needs from the layers below it."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from stepstack.checks.checker import Checker
    from stepstack.context.index.project_index import Index
    from stepstack.core.settings import Settings
    from stepstack.journal.journal import Journal
    from stepstack.model.protocol import Model
    from stepstack.sandbox.sandbox import Sandbox
    from stepstack.strategies.domain import Domain
    from stepstack.workspace.secrets import Redactor
    from stepstack.workspace.workspace import Workspace


class Services(Protocol):
    @property
    def settings(self) -> "Settings": ...
    @property
    def domain(self) -> "Domain": ...
    @property
    def workspace(self) -> "Workspace": ...
    @property
    def journal(self) -> "Journal": ...
    @property
    def model(self) -> "Model": ...
    @property
    def index(self) -> "Index": ...
    @property
    def sandbox(self) -> "Sandbox": ...
    @property
    def checker(self) -> "Checker": ...
    @property
    def redactor(self) -> "Redactor": ...
