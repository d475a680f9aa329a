"""Chooses the strategy and the tools for a run. A new one of either is added here."""

from typing import TYPE_CHECKING

from stepstack.journal.records import RunRecord
from stepstack.strategies.protocol import Strategy
from stepstack.strategies.small.strategy import SmallModelStrategy
from stepstack.strategies.text.pasted import PastedStrategy
from stepstack.strategies.text.strategy import TextStrategy
from stepstack.tools import control, find, plan_looks, refactoring
from stepstack.tools.command import RunTool
from stepstack.tools.protocol import ToolRegistry

if TYPE_CHECKING:
    from stepstack.app.services import ProjectServices


def choose_strategy(services: "ProjectServices", run: RunRecord, *, pasted: bool) -> Strategy:
    if pasted:
        return PastedStrategy(services)
    return SmallModelStrategy(services) if services.model.profile.small else TextStrategy(services)


def built_in_tools(services: "ProjectServices") -> ToolRegistry:
    """Return the tools, in the order in which a model is told of them."""
    return ToolRegistry(
        (
            plan_looks.PlanRead(),
            plan_looks.PlanSearch(),
            find.FilesTool(),
            find.ReferencesTool(lambda: services.index),
            refactoring.RenameTool(),
            refactoring.MoveTool(),
            refactoring.DeleteTool(),
            RunTool(lambda: services.sandbox, services.settings, services.redactor),
            control.PlanCheck(),
            control.AskTool(),
            control.DeferTool(),
            control.AnswerTool(),
        )
    )
