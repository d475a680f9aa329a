"""Tells a gate's new findings from its old ones, also after lines have moved."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache

from stepstack.checks.check_protocol import Renaming
from stepstack.core.findings import Finding
from stepstack.syntax.outline import Definition, definitions, walk
from stepstack.workspace.snapshot import Snapshot

Locate = Callable[[Finding], str]


def mark_old(
    findings: Sequence[Finding], before: Sequence[Finding], tree: Snapshot, renaming: Renaming
) -> list[Finding]:
    """Mark the findings that `before` has too: on a line of that text, or in that definition."""
    old, new = list(before), dict(enumerate(findings))
    rounds = ((_line_text, _line_text), (_enclosing(tree.base), _enclosing(tree)))
    for locate_old, locate_new in rounds:
        keys = [_key(finding, locate_old, renaming) for finding in old]
        spare = Counter(keys)
        for index, finding in list(new.items()):
            key = _key(finding, locate_new, renaming)
            if spare[key] > 0:
                spare[key] -= 1
                del new[index]
        if not new:
            break
        old = [finding for finding, key in zip(old, keys, strict=True) if _take(spare, key)]
    return [replace(finding, old=index not in new) for index, finding in enumerate(findings)]


def still_reported(
    reported: Finding, before: Sequence[Finding], after: Sequence[Finding]
) -> list[Finding] | None:
    """Return what remains of an editor's diagnostic, or None if we never saw it ourselves."""
    alike = [f for f in before if f.path == reported.path and reported.code in (f.code, "")]
    if not alike:
        return None
    same = min(alike, key=lambda finding: abs(finding.line - reported.line))

    def matching(findings: Sequence[Finding]) -> list[Finding]:
        return [finding for finding in findings if _identity(finding) == _identity(same)]

    if len(matching(after)) < len(matching(before)):
        return []
    nearest = min(matching(after), key=lambda finding: abs(finding.line - same.line))
    return [replace(nearest, old=True)]


def _identity(finding: Finding) -> tuple[str, str, str]:
    # Messages name other lines and lengths, which move too.
    return finding.path, finding.code, re.sub(r"\b\d+\b", "", finding.message)


def _key(finding: Finding, locate: Locate, renaming: Renaming) -> Hashable:
    path, code, message = _identity(finding)
    return renaming.path(path), code, renaming.words(message), renaming.words(locate(finding))


def _take(spare: Counter[Hashable], key: Hashable) -> bool:
    spare[key] -= 1
    return spare[key] >= 0


def _line_text(finding: Finding) -> str:
    return finding.detail.split("\n")[1]


def _enclosing(tree: Snapshot) -> Locate:
    @cache
    def outline(path: str) -> list[Definition]:
        return list(walk(definitions(path, tree.peek_text(path))))

    def locate(finding: Finding) -> str:
        around = [d for d in outline(finding.path) if d.first <= finding.line <= d.last]
        return around[-1].qualified if around else ""

    return locate
