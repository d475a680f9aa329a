"""Chooses the focused fixes to try: different kinds, in an order that follows what is known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.checks.tests.fault_locator import FaultLocator
from stepstack.context.source import Source, open_source
from stepstack.core.findings import Finding, Span
from stepstack.core.tokens import estimate_tokens
from stepstack.journal.entries import FocusedFix
from stepstack.journal.records import StepRecord
from stepstack.strategies.small.focused_fix.function_view import body_of, description, function_code
from stepstack.strategies.small.focused_fix.placements import placements
from stepstack.strategies.small.focused_fix.quoted_tests import calls_in_tests
from stepstack.strategies.small.focused_fix.read_reply import found_edit
from stepstack.strategies.small.focused_fix.statement_view import closeup
from stepstack.strategies.text.stubs import function_at, in_stub
from stepstack.syntax.outline import Definition, is_stub
from stepstack.workspace.snapshot import Snapshot

MOST_CODE_TOKENS = 900
MOST_REVIEWED_TOKENS = 400
MOST_REQUEST_TOKENS = 400
LONGEST_REWRITTEN = 30
"""Lines. A longer function does more than a few tests can describe."""
MOST_FIXES = 5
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


def choose_fixes(
    tree: Snapshot, locator: FaultLocator, failing: Sequence[Finding], instruction: str
) -> list[FocusedFix]:
    suspects = locator.suspects()
    for span in suspects[:LIKELY]:
        unwritten = in_stub(tree, span)
        if (unwritten and span == suspects[0]) or (not unwritten and _was_a_stub(tree, span)):
            return _at_body(tree, span, _BODY_STYLES if unwritten else _BODY_STYLES[1:])
    if not suspects or _ASKS_FOR_CODE.search(_prose(instruction)):
        return []
    edits = locator.passing_edits()
    found = [FocusedFix("found", each.span, 0, each.lines) for each in edits if each.is_decisive]
    found = [fix for fix in found if found_edit(tree, fix)]
    # A statement that can make the tests pass is a better lead than any ranking.
    places = list(dict.fromkeys([*(each.span for each in edits), *suspects]))
    repairs = _Repairs(tree, places, failing)
    return found + repairs.in_order(is_sure=bool(edits) or locator.is_sure())[:MOST_FIXES]


def placed_fixes(tree: Snapshot, locator: FaultLocator, span: Span, reply: str) -> list[FocusedFix]:
    """Return a statement of a failed reply, placed in the span's function so that tests pass."""
    found = function_at(tree, span)
    if not found or in_stub(tree, span):
        return []
    edit = locator.first_passing(body_of(*found), placements(*found, reply))
    fixes = [FocusedFix("placed", edit.span, 0, edit.lines)] if edit else []
    return [fix for fix in fixes if found_edit(tree, fix)]


def is_in_doubt(tree: Snapshot, partial_fix: Span | None, suspects: Sequence[Span]) -> bool:
    """Whether the failures that a partial fix has left still point at the function it edited."""
    if partial_fix is None or _was_a_stub(tree, partial_fix):
        return False
    edited = function_at(tree, partial_fix)
    return any(function_at(tree, span) == edited for span in suspects[:LIKELY])


@dataclass(frozen=True)
class _Repairs:
    """The ways to ask for a repair of code that is there."""

    tree: Snapshot
    suspects: Sequence[Span]
    failing: Sequence[Finding]

    def in_order(self, *, is_sure: bool) -> list[FocusedFix]:
        """Begin with one line if the ranking is sure of it, and else with its whole function."""
        lines, reviews, rewrites = self._of_lines(), self._reviews(), self._rewrites()
        if is_sure:
            turns = (lines[:1], reviews[:1], rewrites[:2], lines[1:2], reviews[1:2])
        else:
            turns = (reviews[:1], rewrites[:2], lines[:1], reviews[1:2], lines[1:2])
        return list(dict.fromkeys(fix for turn in (*turns, rewrites, lines) for fix in turn))

    def _of_lines(self) -> list[FocusedFix]:
        views = {s: view for s in self.suspects[:LIKELY] if (view := closeup(self.tree, s))}
        spans = [span for span in views if estimate_tokens(views[span].marked) <= MOST_CODE_TOKENS]
        conditions = [span for span in spans if views[span].is_condition]
        styles = [
            ("correct", spans[:1]),
            ("refill", conditions[:1]) if conditions else ("correct", spans[1:2]),
            ("explain", spans[:2]),
        ]
        return [FocusedFix(style, span, 0.1) for style, chosen in styles for span in chosen]

    def _reviews(self) -> list[FocusedFix]:
        return [
            FocusedFix("review", body_of(source, function), 0.2)
            for source, function in self._functions()[:2]
            if estimate_tokens(function_code(source, function)) <= MOST_REVIEWED_TOKENS
        ]

    def _rewrites(self) -> list[FocusedFix]:
        """Offer to write a short function anew, if the tests call it and so say what it does."""
        for source, function in self._functions()[:2]:
            body = body_of(source, function)
            is_short = body.last - body.first < LONGEST_REWRITTEN
            if is_short and calls_in_tests(self.tree, self.failing, function.name):
                unseen = [("write", 0.2)] if description(source, function) else []
                styles = [("restate", 0.2), *unseen, ("restate", 0.8), ("review", 0.8)]
                return [FocusedFix(style, body, temperature) for style, temperature in styles]
        return []

    def _functions(self) -> list[tuple[Source, Definition]]:
        found = filter(None, (function_at(self.tree, span) for span in self.suspects))
        distinct = {(source.path, function): (source, function) for source, function in found}
        return [each for each in distinct.values() if each[1].header < each[1].last]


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
    body = body_of(source, function)
    if estimate_tokens(source.between(function.first, body.first)) > MOST_CODE_TOKENS:
        return []
    return [FocusedFix(style, body, temperature) for style, temperature in styles]


def _prose(instruction: str) -> str:
    """Strip what the instruction forbids, and names of code, which may be `add` or `update`."""
    code = r"`[^`]*`|\w+\(|(?<=implement )\w+|(?<=fix )\w+"
    return re.sub(rf"(?i){code}|(do not|don't|without) [^.]*", "", instruction)
