"""Makes an exact rename or move by its name in a plan. LibCST is imported only then."""

from stepstack.core.cancel import CancelToken
from stepstack.workspace.snapshot import Snapshot


def refactor(
    tree: Snapshot, name: str, old: str, new: str, cancel: CancelToken
) -> tuple[Snapshot, tuple[str, ...]]:
    """Return the tree after a `rename` or a `move`, and the references that were left alone."""
    from stepstack.edits.refactor.move import move
    from stepstack.edits.refactor.rename import rename

    refactored = (rename if name == "rename" else move)(tree, old, new, cancel)
    return tree.with_changes(refactored.contents), refactored.uncertain
