import json

import pytest

from stepstack.core.errors import EndpointError, InvalidReply
from stepstack.core.messages import Usage
from tests.support.endpoint import Status, Stream, chunk, cut

WHOLE = {"choices": [{"message": {"content": "a\u2028é"}, "finish_reason": "stop"}]}
RAW = json.dumps(chunk(content="a\u2028é"), ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "reply",
    [
        Stream("a\u2028é", before=[{}, {"choices": None}, {"choices": [{"delta": None}]}]),
        Stream(before=[b": ping\r\n\r\nevent: message\r\ndata:" + RAW + b"\r\n\r\n"]),
        Stream(before=[chunk(content=[{"type": "text", "text": "a\u2028é"}])]),
        Stream("a\u2028é", usage=False),
        Stream(finish=None, before=[chunk("stop", content="a\u2028é")]),
        Status(200, WHOLE),
    ],
)
def test_shapes_of_reply(chat_with, reply):
    chat = chat_with([reply])
    completion = chat.ask()
    assert (completion.text, completion.truncated, chat.notices) == ("a\u2028é", False, [])


def test_usage_is_passed_on_or_estimated(chat_with):
    told = {"prompt_tokens": 7, "completion_tokens": 3}
    chat = chat_with([Stream("Hi", usage=told), Stream("Hi", usage={"prompt_tokens": 7})])
    assert chat.ask().usage == Usage(7, 3)
    assert chat.ask().usage == Usage(7, 1, estimated=True)


def test_a_cut_reply_is_marked(chat_with):
    assert chat_with([cut("def f(")]).ask().truncated


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("\n<think>\n```\ndraft\n```\n</think>\n\nDone", "Done"),
        ("<THINKING>a</THINKING> Done", "Done"),
        ("A draft\n</think>\nDone", "Done"),
        (Stream("Done", before=[chunk(reasoning_content="a"), chunk(reasoning="b")]), "Done"),
        ("```html\n<think>\n</think>\n```\n", "```html\n<think>\n</think>\n```\n"),
    ],
)
def test_reasoning_is_left_out(chat_with, reply, text):
    assert chat_with([reply]).ask().text == text


def test_stop_ends_the_reply_at_a_line_and_hangs_up(chat_with):
    chat = chat_with([Stream("<think>b\n</think>a\nb\nc\n", finish=None, stall=True)])
    completion = chat.ask(stop=lambda text: "b" in text)
    assert (completion.text, completion.truncated) == ("a\nb\n", False)
    assert chat.endpoint.hung_up.wait(30)


def test_a_model_that_thinks_gets_room_for_it_from_then_on(chat_with):
    chat = chat_with([cut("<think>Let me see"), "One", "Two"], window=20_000)
    assert chat.model.window == 20_000
    assert [chat.ask().text, chat.ask().text] == ["One", "Two"]
    first, *later = [request["max_tokens"] for request in chat.endpoint.requests]
    assert first == 1000
    assert all(19_000 < limit < 20_000 for limit in later)


def test_thinking_without_end_is_an_error(chat_with):
    with pytest.raises(EndpointError, match="thinking"):
        chat_with(lambda _: cut("")).ask()


def test_smollm_is_told_not_to_think(chat_with):
    chat = chat_with(["Hi"], model="SmolLM3-3B")
    chat.ask()
    assert chat.endpoint.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_huge_reply_is_refused(chat_with):
    with pytest.raises(InvalidReply, match="2 MB"):
        chat_with([("x" * 99 + "\n") * 22_000]).ask(stop=lambda _: False)


def test_outgoing_text_is_scrubbed_and_encodable(chat_with):
    chat = chat_with(["Hi"], scrub=lambda text: text.replace("hunter2", "***"))
    chat.ask("hunter2 \udcff")
    assert chat.endpoint.prompts[0].endswith("*** \ufffd")
