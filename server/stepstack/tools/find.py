"""The tools that list files: by a pattern, or by what they refer to."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stepstack.checks.diagnostics.servers.errors import AmbiguousSymbol, NoServer
from stepstack.checks.diagnostics.symbol_names import places_of
from stepstack.context import look
from stepstack.context.index.project_index import Index
from stepstack.tools.tool_protocol import STRING, Effect, Tool, ToolArguments, ToolContext, ToolSpec
from stepstack.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from stepstack.checks.checker import Checker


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
    checker: Callable[[], "Checker"]
    spec = ToolSpec(
        "references",
        "List the files that use a definition, such as shop.cart.total.",
        {"symbol": STRING},
        required=("symbol",),
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        symbol, cancel = arguments["symbol"], context.cancel
        places, caveat = places_of(tree, symbol, cancel), None
        try:
            if places:
                return _uses(tree, self.checker().symbols.references(tree, symbol, places, cancel))
        except NoServer as error:
            caveat = f"{error} These files were found by the name alone:"
        except AmbiguousSymbol:
            if context.caller == "model":
                raise  # A plan gets the files that use any of them, as it does for Python.
        paths = look.references(self.index(), tree, re.sub(r":\d+:", ":", symbol), cancel)
        text = "\n".join([caveat, *(paths or ["(none)"])]) if caveat else None
        return Effect([*paths], text=text or (None if paths else "Nothing uses it."), informs=True)


def _uses(tree: Snapshot, uses: list[tuple[str, int]]) -> Effect:
    lines = {path: tree.peek_text(path).split("\n") for path in dict(uses)}
    shown = (f"{path}:{n}: {''.join(lines[path][n - 1 : n]).strip()[:200]}" for path, n in uses)
    return Effect([*lines], text="\n".join(shown) or "Nothing uses it.", informs=True)
