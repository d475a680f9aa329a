"""The tools with which a model changes a file's text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.apply_reply import Applied, Scope, apply_reply
from stepstack.edits.apply.exact_edits import replace_text, write_file
from stepstack.edits.parse.reply import parse_reply
from stepstack.tools.edit_result import describe_edit
from stepstack.tools.tool_protocol import STRING, Effect, Tool, ToolArguments, ToolContext, ToolSpec
from stepstack.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from stepstack.checks.checker import Checker


class EditTool(Tool):
    spec = ToolSpec(
        "edit",
        "Replace old with new in a file. old is exact text without line numbers, and must occur "
        "once unless all is true.",
        {"path": STRING, "old": STRING, "new": STRING, "all": {"type": "boolean"}},
        required=("path", "old", "new"),
        callers=("model",),
        role="edit",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        path, old, new = arguments["path"], arguments["old"], arguments["new"]
        applied = replace_text(tree, path, old, new, every=arguments.get("all", False))
        return _effect(applied, tree, context)


class WriteTool(Tool):
    spec = ToolSpec(
        "write",
        "Create a file, or replace one that you have read in full.",
        {"path": STRING, "content": STRING},
        required=("path", "content"),
        callers=("model",),
        role="edit",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        path = tree.resolve(arguments["path"])
        if tree.visible(path) and tree.size(path) and path not in context.files_read:
            raise InvalidReply(
                f"{path} exists, and you have not seen all its text. Read it first, or use `edit`."
            )
        return _effect(write_file(tree, path, arguments["content"]), tree, context, path)


@dataclass
class PatchTool(Tool):
    checker: Callable[[], "Checker"]
    spec = ToolSpec(
        "patch",
        "Apply a unified diff, a *** Begin Patch, or SEARCH/REPLACE blocks under their paths, "
        "to any number of files: all or nothing.",
        {"text": STRING},
        required=("text",),
        callers=("model",),
        role="edit",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        def accepts(path: str, text: str) -> bool:
            return self.checker().compiler_accepts(tree, context.cancel, path, text)

        scope = Scope(sorted(context.files_read), context.files_read, accepts)
        return _effect(apply_reply(parse_reply(arguments["text"]), tree, scope), tree, context)


def _effect(applied: Applied, tree: Snapshot, context: ToolContext, written: str = "") -> Effect:
    if not applied.contents:
        raise InvalidReply("That changed nothing: the file holds that text already.")
    after = tree.with_changes(applied.contents)
    described = describe_edit(tree, after, [*applied.contents], context.cancel, quiet=written)
    text = "\n".join(filter(None, [described, *applied.notes]))
    return Effect(text=text, contents=applied.contents, file_read=written)
