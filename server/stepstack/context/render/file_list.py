"""Lists the files that are not shown, so that a model knows where things live."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from stepstack.context.index.kinds import is_opaque
from stepstack.core.tokens import estimate_tokens
from stepstack.workspace.snapshot import Snapshot

SMALL_PROJECT = 40
"""Files. Up to here they are all listed."""

_MOST_RANKED = 13
_LARGE_BUDGET = 4000
_TOP_LEVEL_TOKENS = 200


@dataclass(frozen=True)
class FileList:
    paths: Sequence[str]
    complete: bool
    top_level: Sequence[str] = ()

    def render(self, shown: Collection[str]) -> str:
        lines = [f"Top level: {', '.join(self.top_level)}"] if self.top_level else []
        if others := sorted(path for path in self.paths if path not in shown):
            title = "Other files" if self.complete else "Some of the other files"
            lines.append(f"{title}: {', '.join(others)}")
        return "\n".join(lines)


def list_files(tree: Snapshot, ranked: Sequence[str], budget: int) -> FileList:
    if len(tree.paths) <= SMALL_PROJECT:
        paths = sorted(path for path in tree.paths if not is_opaque(path) and tree.visible(path))
        listed = _within(paths, budget // 8)
        return FileList(listed, complete=listed == paths)
    likely = [path for path in ranked[:_MOST_RANKED] if path in tree.paths and tree.visible(path)]
    top_level = _top_level(tree) if budget > _LARGE_BUDGET else []
    return FileList(_within(likely, budget // 32), complete=False, top_level=top_level)


def _top_level(tree: Snapshot) -> list[str]:
    """Return the top-level folders, then the files.

    It gives no counts, which would change with each new file and spoil a prefix cache.
    """
    names = {path[: path.find("/") + 1] or path for path in tree.paths}
    folders = sorted(name for name in names if name.endswith("/"))
    files = sorted(name for name in names.difference(folders) if name[0] != ".")
    entries = [*folders, *filter(tree.visible, files)]
    listed = _within(entries, _TOP_LEVEL_TOKENS)
    return listed if listed == entries else [*listed, "..."]


def _within(names: Iterable[str], tokens: int) -> list[str]:
    listed = []
    for name in names:
        tokens -= estimate_tokens(name) + 1
        if tokens < 0:
            break
        listed.append(name)
    return listed
