"""Says which kinds of workspace edit an editor can apply."""

from dataclasses import dataclass

from stepstack.lsp.editor.client import Editor


@dataclass(frozen=True)
class EditSupport:
    versioned: bool
    """It takes `documentChanges`, which alone carry versions and file operations."""
    plain: bool
    """It may take only `changes`."""
    operations: frozenset[str]


def edit_support(editor: Editor) -> EditSupport:
    versioned = editor.capability("workspace.workspace_edit.document_changes")
    kinds = editor.capability("workspace.workspace_edit.resource_operations") or ()
    if versioned is None and editor.options.plugin and not kinds:
        # Plugins have always been sent `documentChanges`. A client reads the form that it knows.
        return EditSupport(versioned=True, plain=True, operations=frozenset())
    # Neovim advertises only the operations, which exist nowhere but in `documentChanges`.
    versioned = bool(kinds) if versioned is None else versioned
    operations = frozenset(getattr(kind, "value", kind) for kind in kinds if versioned)
    return EditSupport(versioned, not versioned, operations)
