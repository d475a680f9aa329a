"""Formats the changed files that were clean before, and the new ones."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from stepstack.checks.formatting.choice import Formatter, formatter_for, may_have_formatter
from stepstack.checks.formatting.run_formatter import find_formatter, not_installed, run_formatter
from stepstack.checks.result_cache import ResultCache
from stepstack.core.cancel import CancelToken
from stepstack.core.diff import shared_prefix
from stepstack.core.phrases import listed
from stepstack.core.text import is_binary
from stepstack.syntax.grammars import suffix_of
from stepstack.workspace.snapshot import Snapshot

NEIGHBOURS = 5
MOST_COMPARED = 200

_SETTINGS_FILE = re.compile(r"\.toml$|package\.json$|prettier|\.editorconfig$")


@dataclass
class Formatted:
    contents: dict[str, bytes] = field(default_factory=dict)
    """The files that the formatters changed."""
    problems: list[str] = field(default_factory=list)


class Formatting:
    def __init__(self, cache: ResultCache) -> None:
        self._cache = cache
        self._scope: tuple[object, ...] = ()
        self._settled: dict[str, bytes | None] = {}
        """For each file, the content that needs no formatting, so that a step pays for its own."""

    def run(self, tree: Snapshot, cancel: CancelToken) -> Formatted:
        settings = [data for path, data in tree.overlay.items() if _SETTINGS_FILE.search(path)]
        if (scope := (tree.base, tree.layer, settings)) != self._scope:
            self._scope, self._settled = scope, {}
        by_formatter: defaultdict[Formatter, list[str]] = defaultdict(list)
        for path, data in sorted(tree.overlay.items()):
            is_due = data and data != self._settled.get(path) and may_have_formatter(path)
            if is_due and data != tree.base.peek(path) and not is_binary(data or b""):
                gates = self._cache.project(tree).gates
                if formatter := formatter_for(tree, path, gates):
                    by_formatter[formatter].append(path)
        result = Formatted()
        for formatter, paths in by_formatter.items():
            self._format(formatter, tree, paths, result, cancel)
        return result

    def _format(
        self,
        formatter: Formatter,
        tree: Snapshot,
        paths: Sequence[str],
        result: Formatted,
        cancel: CancelToken,
    ) -> None:
        executor = self._cache.executor
        if not (program := find_formatter(formatter, tree, executor)):
            problem = not_installed(formatter, tree, executor)
            result.problems.append(f"Not formatted ({listed(paths, 3)}), because {problem}")
            return
        after = run_formatter(formatter, program, tree, paths, executor, cancel)
        if failed := [path for path in paths if path not in after.contents]:
            result.problems.append(f"Not formatted ({listed(failed, 3)}), because {after.problem}")
        changed = [path for path, data in after.contents.items() if data != tree.read(path)]
        examples = {path: _examples(formatter, tree, path) for path in changed}
        base = tree.base.with_layer(tree.layer)
        old = sorted({each for some in examples.values() for each in some})
        before = run_formatter(formatter, program, base, old, executor, cancel).contents
        for path, some in examples.items():
            clean = sum(before.get(each) == base.read(each) for each in some)
            if not some or 2 * clean > len(some):
                result.contents[path] = after.contents[path]
        self._settled |= {
            path: result.contents.get(path, tree.read(path)) for path in after.contents
        }
        if formatter.otherwise and (rest := [p for p in changed if p not in result.contents]):
            self._format(formatter.otherwise, tree, rest, result, cancel)


def _examples(formatter: Formatter, tree: Snapshot, path: str) -> list[str]:
    """Return the old files that show whether this one is to be formatted. If none, it is."""
    base = tree.base
    if (base.peek(path) or b"").strip():
        return [path]
    if origin := next(_moved_from(tree, path), None):
        return [origin]
    if formatter.certain:
        return []
    alike = (
        other
        for other in base.paths
        if other.startswith(formatter.package) and suffix_of(other) == suffix_of(path)
        if base.size(other) and other != path
    )
    return nlargest(
        NEIGHBOURS, alike, key=lambda p: (shared_prefix(p.split("/"), path.split("/")), p)
    )


def _moved_from(tree: Snapshot, path: str) -> Iterator[str]:
    """Yield the deleted files that share most of their lines with this new one."""
    name, lines = path.rpartition("/")[2], set((tree.peek(path) or b"").splitlines())
    deleted = [
        other
        for other, data in tree.overlay.items()
        if data is None and suffix_of(other) == suffix_of(path)
    ]
    for other in sorted(deleted, key=lambda p: p.rpartition("/")[2] != name)[:MOST_COMPARED]:
        old = set((tree.base.peek(other) or b"").splitlines())
        if 2 * len(lines & old) >= max(len(lines), len(old)):
            yield other
