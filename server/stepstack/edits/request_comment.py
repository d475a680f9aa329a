"""Removes the `ai:` comment that made a request, along with the edit that fulfils it."""

from collections.abc import Sequence
from contextlib import suppress

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.core.findings import Span
from stepstack.core.text import decode
from stepstack.syntax import comments
from stepstack.workspace.snapshot import Snapshot


def without_request_comment(tree: Snapshot, focus: Span | None, words: Sequence[str]) -> Contents:
    """Return the file without the comment that was at `focus`, or nothing if it is gone.

    The comment must be among the user's `words`, since the cursor may just happen to be on it.
    """
    original, current = (t.read(focus.path) if focus else None for t in (tree.base, tree))
    if focus is None or original is None or current is None:
        return {}
    before = comments.ai_comments(focus.path, decode(original, focus.path).text)
    at_focus = [c.text for c in before if c.first <= focus.last and focus.first <= c.last]
    asked = [text for text in at_focus if any(text in each for each in words)]
    decoded = decode(current, focus.path)
    alike = [c for c in comments.ai_comments(focus.path, decoded.text) if c.text in asked]
    if alike and len(alike) >= sum(comment.text in asked for comment in before):
        nearest = min(alike, key=lambda comment: abs(comment.first - focus.first))
        with suppress(InvalidReply):
            return {focus.path: decoded.encode(comments.without(decoded.text, nearest))}
    return {}
