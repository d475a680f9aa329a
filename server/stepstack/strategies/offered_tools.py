"""Which tools a step's model may call."""

from stepstack.core.settings import Settings
from stepstack.strategies.strategy_protocol import StepContext
from stepstack.tools.tool_protocol import Tool, ToolRegistry


def offered_tools(
    registry: ToolRegistry, context: StepContext, settings: Settings
) -> dict[str, Tool]:
    """Return the tools by name. A question gets none that edits, and a plan request only looks."""
    request = context.run.request
    withheld: set[str] = set()
    if request.mode == "ask":
        withheld = {"edit", "goal", "plan"}
    elif request.plan_only:
        withheld = {"edit", "run", "goal", "end"}
    elif context.step.depth >= settings.max_depth:
        withheld = {"plan"}
    tools = registry.for_caller("model") | {tool.spec.name: tool for tool in context.mcp_tools()}
    return {name: tool for name, tool in tools.items() if tool.spec.role not in withheld}
