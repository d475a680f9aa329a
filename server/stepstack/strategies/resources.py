"""The services that a strategy is given."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from stepstack.checks.checker import Checker
    from stepstack.context.index.project_index import Index
    from stepstack.core.settings import Settings
    from stepstack.model.model_protocol import Model
    from stepstack.strategies.domain import Domain
    from stepstack.tools.tool_protocol import ToolRegistry
    from stepstack.workspace.secrets import Redactor


class Resources(Protocol):
    """Each is made when it is first used, so a run that calls no model needs none configured."""

    @property
    def settings(self) -> "Settings": ...
    @property
    def domain(self) -> "Domain": ...
    @property
    def model(self) -> "Model": ...
    @property
    def index(self) -> "Index": ...
    @property
    def checker(self) -> "Checker": ...
    @property
    def tools(self) -> "ToolRegistry": ...
    @property
    def redactor(self) -> "Redactor": ...
