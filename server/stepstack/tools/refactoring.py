"""The tools that make exact changes: rename a symbol, move a file, delete a file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stepstack.checks.diagnostics.servers.errors import NoServer
from stepstack.checks.diagnostics.symbol_names import places_of
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply
from stepstack.core.phrases import listed
from stepstack.edits.read_only import refuse_read_only
from stepstack.edits.refactor.by_name import refactor
from stepstack.tools.tool_protocol import STRING, Effect, Tool, ToolArguments, ToolContext, ToolSpec
from stepstack.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from stepstack.checks.checker import Checker


@dataclass
class RenameTool(Tool):
    checker: Callable[[], "Checker"]
    spec = ToolSpec(
        "rename",
        "Rename a symbol, such as pkg.mod.Class.name or a.ts:12:name, and all references to it.",
        {"symbol": STRING, "new_name": STRING},
        required=("symbol", "new_name"),
        role="edit",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        old, new = arguments["symbol"], arguments["new_name"]
        after, uncertain = rename(tree, old, new, self.checker, context.cancel)
        return _effect(tree, after, uncertain, (old, new), context)


class MoveTool(Tool):
    spec = ToolSpec(
        "move",
        "Move a file or folder, and fix its Python, JS and TS imports.",
        {"path": STRING, "to": STRING},
        required=("path", "to"),
        role="edit",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        _reject_link(tree, arguments["path"])
        old, new = arguments["path"], arguments["to"]
        after, uncertain = refactor(tree, "move", old, new, context.cancel)
        return _effect(tree, after, uncertain, (old, new), context)


class DeleteTool(Tool):
    spec = ToolSpec("delete", "Delete a file.", {"path": STRING}, required=("path",), role="edit")

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        _reject_link(tree, arguments["path"])
        path = tree.resolve(arguments["path"])
        if path not in tree.paths or not tree.visible(path):
            raise InvalidReply(f"{path} is not a file of the project, so it cannot be deleted.")
        refuse_read_only(tree, [path])
        return Effect(text=f"Deleted {path}.", contents={path: None}, notes=(f"Deleted {path}.",))


def rename(
    tree: Snapshot, old: str, new: str, checker: Callable[[], "Checker"], cancel: CancelToken
) -> tuple[Snapshot, tuple[str, ...]]:
    """Return the tree after a rename in any language, and the references that were left alone."""
    places = places_of(tree, old, cancel)
    if not places:
        return refactor(tree, "rename", old, new, cancel)
    try:
        contents, uncertain = checker().symbols.rename(tree, old, places, new, cancel)
    except NoServer as error:
        raise InvalidReply(
            f"{error} Nothing was renamed. Use `search`, and edit the code."
        ) from None
    return tree.with_changes(contents), uncertain


def _effect(
    tree: Snapshot,
    after: Snapshot,
    uncertain: tuple[str, ...],
    refactoring: tuple[str, str],
    context: ToolContext,
) -> Effect:
    contents = {path: after.read(path) for path in sorted(after.differing(tree))}
    doubts = (f"{context.label} left uncertain references alone: {listed(uncertain)}",)
    told = [f"Changed {listed([*contents], 50)}."]
    told += ["These may refer to it too, and were left alone:", *uncertain] if uncertain else []
    return Effect(
        [*contents],
        text="\n".join(told),
        contents=contents,
        refactoring=refactoring,
        notes=(f"{context.label} changed {listed([*contents])}.", *(doubts if uncertain else ())),
        warnings=doubts if uncertain else (),
    )


def _reject_link(tree: Snapshot, path: str) -> None:
    """Reject a link. Edits go through one to its target, which a move or a deletion must not."""
    if (tree.root / path.replace("\\", "/")).is_symlink():
        raise InvalidReply(
            f"{path} is a link. Links are not moved or deleted; leave it to the user."
        )
