"""Chooses the strategy and the tools for a run. A new one of either is added here."""

from typing import TYPE_CHECKING

from stepstack.context.search_filter import SearchFilter
from stepstack.journal.records import RunRecord
from stepstack.sandbox.commands.approvals import Approvals
from stepstack.strategies.strategy_protocol import Strategy
from stepstack.strategies.text.text_strategy import TextStrategy
from stepstack.strategies.tools.tools_strategy import ToolsStrategy
from stepstack.tools import check_and_plan, edit, find, plan_looks, read, refactoring, step_control
from stepstack.tools.command import RunTool
from stepstack.tools.tool_protocol import ToolRegistry

if TYPE_CHECKING:
    from stepstack.app.services import ProjectServices

LEAST_WINDOW_FOR_TOOLS = 16_000


def choose_strategy(services: "ProjectServices", run: RunRecord, *, pasted: bool) -> Strategy:
    if pasted:
        from stepstack.strategies.text.pasted import PastedStrategy

        return PastedStrategy(services)
    if not run.text_only and _uses_tools(services):
        return ToolsStrategy(services)
    if services.model.profile.small:
        from stepstack.strategies.small.features.feature_strategy import FeatureStrategy
        from stepstack.strategies.small.features.specification import specification_of
        from stepstack.strategies.small.small_strategy import SmallModelStrategy

        specification = specification_of(run) if services.domain.is_code else None
        return (
            FeatureStrategy(services, specification)
            if specification
            else SmallModelStrategy(services)
        )
    return TextStrategy(services)


def _uses_tools(services: "ProjectServices") -> bool:
    if services.settings.protocol != "auto":
        return services.settings.protocol == "tools"
    profile = services.model.profile
    suits = profile.takes_tools and not (profile.small or services.domain.replaces_prompts)
    return suits and services.model.window >= LEAST_WINDOW_FOR_TOOLS


def built_in_tools(services: "ProjectServices") -> ToolRegistry:
    """Return the tools, in the order in which a model is told of them."""
    approvals = Approvals(services.state_folder / "approvals.json")
    seen = SearchFilter()
    return ToolRegistry(
        (
            plan_looks.PlanRead(),
            plan_looks.PlanSearch(seen),
            read.ReadTool(),
            read.SearchTool(seen),
            find.FilesTool(),
            find.ReferencesTool(lambda: services.index, lambda: services.checker),
            edit.EditTool(),
            edit.WriteTool(),
            edit.PatchTool(lambda: services.checker),
            refactoring.RenameTool(lambda: services.checker),
            refactoring.MoveTool(),
            refactoring.DeleteTool(),
            RunTool(lambda: services.sandbox, services.settings, services.redactor, approvals),
            step_control.PlanCheck(),
            check_and_plan.CheckTool(),
            check_and_plan.GoalTool(),
            check_and_plan.PlanTool(),
            step_control.AskTool(),
            step_control.DeferTool(),
            step_control.AnswerTool(),
        )
    )
