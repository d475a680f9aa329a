"""Describes an edit to the model that made it: the changed lines, and what they broke."""

from collections.abc import Sequence

from stepstack.checks.lint.quick_lint import new_lint_findings
from stepstack.core.cancel import CancelToken
from stepstack.core.diff import hunks
from stepstack.core.phrases import counted
from stepstack.syntax.new_errors import new_syntax_errors
from stepstack.tools.read import merged_ranges, numbered
from stepstack.workspace.snapshot import Snapshot

CONTEXT_LINES = 2
MOST_LINES = 60
MOST_PLACES = 8
MOST_FINDINGS = 10


def describe_edit(
    before: Snapshot, after: Snapshot, paths: Sequence[str], cancel: CancelToken, quiet: str = ""
) -> str:
    """Describe the edit. The lines of `quiet`, which the model wrote whole, are left out."""
    parts, findings = [], []
    for path in paths:
        old, new = before.text(path), after.text(path)
        if after.read(path) is None:
            parts.append(f"Deleted {path}.")
            continue
        existed = before.read(path) is not None
        if path == quiet or not existed:
            parts.append(f"Wrote {path}, {counted(len(_lines(new)), 'line')}.")
        else:
            parts.append(f"Changed {path}:\n{_changed_lines(_lines(old), _lines(new))}")
        errors = new_syntax_errors(path, old if existed else None, new)
        findings += errors or new_lint_findings(before, after, path, cancel)
    lines = [f"{each.path}:{each.line}: {each.message} [{each.code}]" for each in findings]
    if lines:
        parts += [
            "New problems, unless a later call of this turn fixes them:",
            *lines[:MOST_FINDINGS],
        ]
        parts += [f"And {len(lines) - MOST_FINDINGS} more."] if lines[MOST_FINDINGS:] else []
    return "\n".join(parts)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _changed_lines(old: list[str], new: list[str]) -> str:
    ranges = merged_ranges((hunk.new for hunk in hunks(old, new)), CONTEXT_LINES, len(new))
    half = MOST_LINES // 4
    shown = [
        numbered(new, first, last)
        if last - first < MOST_LINES
        else f"{numbered(new, first, first + half)}\n...\n{numbered(new, last - half, last)}"
        for first, last in ranges[:MOST_PLACES]
    ]
    more = (
        [f"And {counted(len(ranges) - MOST_PLACES, 'more place')}."] if ranges[MOST_PLACES:] else []
    )
    return "\n...\n".join([*shown, *more])
