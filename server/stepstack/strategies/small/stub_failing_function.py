"""Hides a failing function that this run wrote from a prompt, or a small model copies it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stepstack.core.findings import Finding, Span
from stepstack.core.text import split_lines
from stepstack.syntax.outline import Definition, definitions, docstring_end, walk
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

LONGEST_HIDDEN = 25
"""Lines. A longer function holds more than one failing test can teach."""


@dataclass(frozen=True)
class StubbedFunction:
    tree: Snapshot
    """For showing only."""
    name: str
    finding: Finding
    """The failure, without the lines that are hidden."""


def stub_failing_function(tree: Snapshot, finding: Finding) -> StubbedFunction | None:
    """Hide the body of a function that this run wrote, if the test calls it or fails in it."""
    test_lines = "\n".join(finding.detail.splitlines()[:2])
    ours = list(_written_functions(tree))
    inside = (
        (path, function)
        for frame in finding.frames
        for path, function in ours
        if frame.path == path and function.first <= frame.first <= function.last
    )
    called = (each for each in ours if re.search(rf"\b{each[1].name}\(", test_lines))
    if not finding.test or not (found := next(inside, None) or next(called, None)):
        return None
    path, function = found
    lines = _lines(tree, path)
    kept = docstring_end(function, lines)
    indent = re.match(r"\s*", lines[function.header - 1])
    lines[kept : function.last] = [f"{indent[0] if indent else ''}    raise NotImplementedError\n"]
    frames = (Span(path, function.first, function.first),)
    shown = tree.with_changes({path: "".join(lines).encode()})
    return StubbedFunction(
        shown, function.qualified, replace(finding, detail=test_lines, frames=frames)
    )


def _written_functions(tree: Snapshot) -> Iterator[tuple[str, Definition]]:
    for path in tree.overlay:
        if path.endswith(".py") and not is_test_file(path):
            lines, before = _lines(tree, path), "".join(_lines(tree.base, path))
            for each in walk(definitions(path, "".join(lines))):
                body = "".join(lines[each.first - 1 : each.last])
                has_body = each.kind in ("function", "method") and each.header < each.last
                if has_body and body not in before and each.last - each.first <= LONGEST_HIDDEN:
                    yield path, each


def _lines(tree: Snapshot, path: str) -> list[str]:
    return split_lines(tree.text(path))
