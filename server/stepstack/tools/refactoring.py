"""The tools that make exact changes: rename a symbol, move a file, delete a file."""

from stepstack.core.errors import InvalidReply
from stepstack.core.phrases import listed
from stepstack.edits.read_only import refuse_read_only
from stepstack.edits.refactor.by_name import refactor
from stepstack.tools.protocol import STRING, Effect, Tool, ToolArguments, ToolContext, ToolSpec
from stepstack.workspace.snapshot import Snapshot


class RenameTool(Tool):
    spec = ToolSpec(
        "rename",
        "Rename a Python symbol, such as pkg.mod.Class.name, and all references to it.",
        {"symbol": STRING, "new_name": STRING},
        required=("symbol", "new_name"),
        role="edit",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        return _refactored(tree, "rename", arguments["symbol"], arguments["new_name"], context)


class MoveTool(Tool):
    spec = ToolSpec(
        "move",
        "Move a file or folder, and fix the Python imports of it.",
        {"path": STRING, "to": STRING},
        required=("path", "to"),
        role="edit",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        _reject_link(tree, arguments["path"])
        return _refactored(tree, "move", arguments["path"], arguments["to"], context)


class DeleteTool(Tool):
    spec = ToolSpec("delete", "Delete a file.", {"path": STRING}, required=("path",), role="edit")

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        _reject_link(tree, arguments["path"])
        path = tree.resolve(arguments["path"])
        if path not in tree.paths or not tree.visible(path):
            raise InvalidReply(f"{path} is not a file of the project, so it cannot be deleted.")
        refuse_read_only(tree, [path])
        return Effect(text=f"Deleted {path}.", contents={path: None}, notes=(f"Deleted {path}.",))


def _refactored(tree: Snapshot, name: str, old: str, new: str, context: ToolContext) -> Effect:
    after, uncertain = refactor(tree, name, old, new, context.cancel)
    contents = {path: after.read(path) for path in sorted(after.differing(tree))}
    doubts = (f"{context.label} left uncertain references alone: {listed(uncertain)}",)
    told = [f"Changed {listed([*contents], 50)}."]
    told += ["These may refer to it too, and were left alone:", *uncertain] if uncertain else []
    return Effect(
        [*contents],
        text="\n".join(told),
        contents=contents,
        refactoring=(old, new),
        notes=(f"{context.label} changed {listed([*contents])}.", *(doubts if uncertain else ())),
        warnings=doubts if uncertain else (),
    )


def _reject_link(tree: Snapshot, path: str) -> None:
    """Reject a link. Edits go through one to its target, which a move or a deletion must not."""
    if (tree.root / path.replace("\\", "/")).is_symlink():
        raise InvalidReply(
            f"{path} is a link. Links are not moved or deleted; leave it to the user."
        )
