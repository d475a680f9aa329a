"""Chooses the focused fixes to try. The four together take about as long as one ordinary call."""

import re
from collections.abc import Sequence

from stepstack.context.source import open_source
from stepstack.core.findings import Span
from stepstack.core.tokens import estimate_tokens
from stepstack.journal.entries import FocusedFix
from stepstack.journal.records import StepRecord
from stepstack.strategies.small.focused_fix.statement_view import closeup
from stepstack.strategies.text.stubs import function_at, in_stub
from stepstack.syntax.outline import docstring_end, is_stub
from stepstack.workspace.snapshot import Snapshot

MOST_CODE_TOKENS = 900
MOST_REQUEST_TOKENS = 400
LIKELY = 3
_BODY_STYLES = (("write", 0.1), ("outline", 0.5), ("write", 0.8), ("outline", 0.8))
_ASKS_FOR_MORE = re.compile(
    r"\b(add|create|rewrite|rename|refactor|document|remove|delete|move|support|update|replace"
    r"|introduce|extract|convert|migrate|also|then)\b|\b(implement|write)\b.*\band\b",
    re.IGNORECASE | re.DOTALL,
)
_ASKS_FOR_CODE = re.compile(r"\b(implement|write)\b", re.IGNORECASE)


def only_fixes_tests(step: StepRecord) -> bool:
    """Whether green tests are all that the step asks for, so that one small edit may finish it."""
    short = estimate_tokens(step.text) <= MOST_REQUEST_TOKENS
    return step.kind == "mend" or (short and not _ASKS_FOR_MORE.search(_prose(step.text)))


def choose_fixes(tree: Snapshot, suspects: Sequence[Span], instruction: str) -> list[FocusedFix]:
    for span in suspects[:LIKELY]:
        unwritten = in_stub(tree, span)
        if (unwritten and span == suspects[0]) or (not unwritten and _was_a_stub(tree, span)):
            return _at_body(tree, span, _BODY_STYLES if unwritten else _BODY_STYLES[1:])
    return [] if _ASKS_FOR_CODE.search(_prose(instruction)) else _at_clauses(tree, suspects)


def _was_a_stub(tree: Snapshot, span: Span) -> bool:
    """Whether this run wrote the body, which is then better written again than patched."""
    found, before = function_at(tree, span), open_source(tree.base, span.path)
    if not found or not before:
        return False
    after_overloads = before.named(found[1].qualified)[-1:]
    return any(is_stub(each, before.lines) for each in after_overloads)


def _at_body(tree: Snapshot, span: Span, styles: Sequence[tuple[str, float]]) -> list[FocusedFix]:
    found = function_at(tree, span)
    if not found:
        return []
    source, function = found
    start = docstring_end(function, source.lines) + 1
    while not source.lines[start - 1].strip():
        start += 1
    if estimate_tokens(source.between(function.first, start)) > MOST_CODE_TOKENS:
        return []
    body = Span(span.path, start, function.last)
    return [FocusedFix(style, body, temperature) for style, temperature in styles]


def _at_clauses(tree: Snapshot, suspects: Sequence[Span]) -> list[FocusedFix]:
    views = {span: view for span in suspects[:LIKELY] if (view := closeup(tree, span))}
    spans = [span for span in views if estimate_tokens(views[span].marked) <= MOST_CODE_TOKENS]
    conditions = [span for span in spans if views[span].is_condition]
    styles = [
        ("correct", spans[:1]),
        ("refill", conditions[:1]) if conditions else ("correct", spans[1:2]),
        ("explain", spans[:2]),
    ]
    return [FocusedFix(style, span, 0.1) for style, chosen in styles for span in chosen]


def _prose(instruction: str) -> str:
    """Strip what the instruction forbids, and names of code, which may be `add` or `update`."""
    code = r"`[^`]*`|\w+\(|(?<=implement )\w+|(?<=fix )\w+"
    return re.sub(rf"(?i){code}|(do not|don't|without) [^.]*", "", instruction)
