"""Carries a conversation from one run to the next."""

from collections.abc import Sequence

from stepstack.journal.records import Exchange, RunRecord

MOST_EXCHANGES = 50
MOST_EARLIER_REQUESTS = 3


def continue_conversation(new: RunRecord, earlier: RunRecord, changed: Sequence[str]) -> None:
    """Make the new run a follow-up, which sees the earlier requests and what came of them."""
    last = Exchange(earlier.request.text, earlier.message, () if earlier.undone else (*changed,))
    new.conversation = earlier.conversation or earlier.id
    new.history = [*earlier.history, last][-MOST_EXCHANGES:]
    new.earlier_requests = [*earlier.earlier_requests, last.request][-MOST_EARLIER_REQUESTS:]
