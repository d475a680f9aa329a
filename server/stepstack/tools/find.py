"""The tools that list files: by a pattern, or by what they refer to."""

from collections.abc import Callable
from dataclasses import dataclass

from stepstack.context import look
from stepstack.context.index.project_index import Index
from stepstack.tools.protocol import STRING, Effect, Tool, ToolArguments, ToolContext, ToolSpec
from stepstack.workspace.snapshot import Snapshot


class FilesTool(Tool):
    spec = ToolSpec(
        "files",
        "List the files that match a pattern such as src/**/*.{ts,tsx}.",
        {"glob": STRING},
        required=("glob",),
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        paths = look.files(tree, arguments["glob"])
        return Effect([*paths], text=None if paths else "No file matches.", informs=True)


@dataclass
class ReferencesTool(Tool):
    index: Callable[[], Index]
    spec = ToolSpec(
        "references",
        "List the files that use a definition, such as shop.cart.total.",
        {"symbol": STRING},
        required=("symbol",),
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        paths = look.references(self.index(), tree, arguments["symbol"], context.cancel)
        return Effect([*paths], text=None if paths else "Nothing uses it.", informs=True)
