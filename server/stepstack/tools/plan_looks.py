"""The looks of the plan language. They return plain data for the plan to work on."""

from dataclasses import dataclass

from stepstack.context import look
from stepstack.context.search_filter import SearchFilter
from stepstack.tools.tool_protocol import Effect, Tool, ToolArguments, ToolContext, ToolSpec
from stepstack.workspace.snapshot import Snapshot


class PlanRead(Tool):
    spec = ToolSpec("read", callers=("plan",))

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        path, symbol = arguments["path"], arguments["symbol"]
        text = look.read(tree, path, symbol)
        return Effect(text, informs=True, file_read="" if symbol else tree.resolve(path))


@dataclass
class PlanSearch(Tool):
    seen: SearchFilter
    spec = ToolSpec("search", callers=("plan",))

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        matches = look.search(tree, arguments["regex"], context.cancel, seen=self.seen)
        return Effect([*matches], informs=True)
