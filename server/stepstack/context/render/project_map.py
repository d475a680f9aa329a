"""Writes a short map of a project that is too large to list."""

from collections import Counter

from stepstack.context.render.file_list import SMALL_PROJECT
from stepstack.core.tokens import estimate_tokens
from stepstack.workspace.snapshot import Snapshot


def project_map(tree: Snapshot, tokens: int) -> str:
    """Return the root's files, and the largest folders down to two levels with their sizes."""
    if len(tree.paths) <= SMALL_PROJECT:
        return ""
    sizes: Counter[str] = Counter()
    for folder, count in Counter(path.rpartition("/")[0] for path in tree.paths).items():
        parts = folder.split("/") if folder else []
        for depth in range(1, min(len(parts), 2) + 1):
            sizes["/".join(parts[:depth])] += count
    files = sorted(p for p in tree.paths if "/" not in p and p[0] != "." and tree.visible(p))
    root = f"In the root: {', '.join(files[:25])}{', ...' if files[25:] else ''}"
    tokens -= estimate_tokens(root) + 10
    listed = []
    for folder in sorted(sizes, key=lambda name: ("/" in name, -sizes[name], name)):
        tokens -= estimate_tokens(f"{folder}/ ({sizes[folder]}), ")
        if tokens < 0:
            break
        listed.append(f"{folder}/ ({sizes[folder]})")
    folders = f"Folders (files): {', '.join(sorted(listed))}" if listed else ""
    return "\n".join(filter(None, [root if files else "", folders]))
