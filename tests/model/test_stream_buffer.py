import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepstack.core.events import TextDelta
from stepstack.model.stream_buffer import StreamBuffer
from tests.model.conftest import shown
from tests.support.endpoint import Stream

WORDS = ["<think>", "</think>", "<THINKING>", "</thinking>", "\n", " ", "a", "<", "```", "</"]


def fed(pieces):
    events = []
    buffer = StreamBuffer(events.append, None)
    for piece in pieces:
        buffer.add(piece)
    return buffer, events


def test_text_is_emitted_before_its_line_ends():
    _, events = fed(["Hel", "lo"])
    assert [each for each in events if isinstance(each, TextDelta)] == [
        TextDelta("Hel"),
        TextDelta("lo"),
    ]


@pytest.mark.parametrize("reply", ["<think>a < b</think>\n\n Done", "a < b\n</think>\n Done"])
def test_think_tags_are_never_emitted(reply):
    buffer, events = fed(reply)
    assert buffer.finish() == shown(events) == " Done"
    assert shown(events, reasoning=True).strip() == "a < b"
    assert "think" not in "".join(each.text for each in events if isinstance(each, TextDelta))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=10).map("".join))
def test_what_is_shown_is_the_reply_however_it_was_split(reply):
    whole, _ = fed([reply])
    by_letter, events = fed(reply)
    assert by_letter.finish() == whole.finish() == shown(events)


def test_a_retry_retracts_what_was_shown(chat_with):
    chat = chat_with([Stream("Half a rep", finish=None), "Whole"])
    chat.ask()
    assert TextDelta("Half a rep") in chat.events
    assert shown(chat.events) == "Whole"
