"""The decision after a failure, which depends on the log alone."""

import pytest

from stepstack.core.findings import Finding
from stepstack.core.messages import Message
from stepstack.journal.entries import ChecksFailed, PlanEnded, Rejected, Replied, Resumed, Started
from stepstack.journal.step_log import StepLog
from stepstack.strategies.small.small_strategy import SmallModelStrategy
from stepstack.strategies.strategy_protocol import GiveUp, Restart, Retry, Split
from stepstack.strategies.text.text_strategy import TextStrategy


def failed(tree, *tests):
    findings = tuple(Finding("t.py", 1, "test", f"wrong in {tree}", test=test) for test in tests)
    return [Replied(1, Message.of("assistant", tree)), ChecksFailed(findings, tree, len(tree))]


def rejected(text, kind="invalid"):
    return [Replied(1, Message.of("assistant", text)), Rejected(kind, "No.")]


def looked(text):
    return [Replied(1, Message.of("assistant", text)), PlanEnded("looked", 0)]


@pytest.mark.parametrize(
    ("attempts", "large", "small"),
    [
        ([], Retry, Retry),
        ([failed("a", "x")], Retry, Restart),
        ([failed("a", "x")] * 2, Restart, Restart),
        ([failed("a", "x")] * 3, Split, Restart),
        ([failed("a", "x", "y")] * 3, Split, Split),
        ([failed("a", "x")] * 4, GiveUp, GiveUp),
        ([*[failed("a", "x")] * 4, [Resumed()]], Restart, Restart),
        ([failed(tree, "x") for tree in "abcdef"], GiveUp, GiveUp),
        ([*(failed(tree, "x", "y") for tree in "abcde"), failed("f", "x")], Retry, Retry),
        ([rejected("a")], Retry, Retry),
        ([rejected("a")] * 2, Restart, Restart),
        ([rejected("a", "still-failing")], Restart, Restart),
        ([rejected("a", "cut-off"), rejected("b", "cut-off")], Split, Split),
        ([looked(str(n)) for n in range(12)], Retry, Retry),
        ([looked(str(n)) for n in range(18)], GiveUp, GiveUp),
    ],
)
def test_the_next_move(attempts, large, small):
    log = StepLog.in_memory(Started(0), *(entry for attempt in attempts for entry in attempt))
    assert type(TextStrategy(None).after_failure(log)) is large
    assert type(SmallModelStrategy(None).after_failure(log)) is small


def test_a_restart_begins_at_the_best_work_so_far():
    attempts = [
        *failed("a", "x", "y"),
        *failed("bb", "x"),
        *failed("ccc", "z"),
        *failed("ccc", "z"),
    ]
    assert (
        TextStrategy(None).after_failure(StepLog.in_memory(Started(0), *attempts)).checkpoint == 2
    )
