"""Which of a chat's messages a small model is asked to answer."""

import pytest

from stepstack.strategies.small.questions import is_question


@pytest.mark.parametrize(
    "message",
    [
        "What does mean do with an empty list?",
        "why is cart.total wrong",
        "And how does it round? Is that tested?",
        "Can you explain @cart.py:3-9?",
        "Please describe the parser.",
        "Where should a new tool go?",
        "What does this print?\n```python\nadd(1, 2)\nremove(3)\n```",
    ],
)
def test_a_question(message):
    assert is_question(message)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "Make the tests pass",
        "Can you round the total?",
        "Why is the total wrong? Fix it.",
        "Explain the bug and fix it",
        "How about a default of 0?",
        "Why don’t you use a set?",
        "When the list is empty the mean is 0",
        "What it returns should be a float",
        "Do the same for median",
        "Describe the rounding in the README",
        "is_valid needs a docstring",
        "```python\nx = 1\n```",
    ],
)
def test_a_message_that_may_want_a_change(message):
    assert not is_question(message)
