"""Tool calls, images and providers' own fields on the chat completions API."""

import json

import pytest

from stepstack.core.errors import EndpointError, InvalidReply, ToolsUnsupported
from stepstack.core.messages import Image, Message, Reasoning, Text, ToolCall, ToolResult
from tests.model.conftest import READ, START, results_for
from tests.support.endpoint import Status, Stream, chunk, cut, error, tool, tools

PICTURE = Image("image/png", "aGVsbG8=")


def piece(name=None, arguments=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def calls_of(completion):
    return [(call.name, call.arguments) for call in completion.message.tool_calls]


def test_each_request_is_the_one_before_plus_new_messages(chat_with):
    own = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    first = tools(
        tool("read", path="a.py"),
        tool("read", path="b.py"),
        text="Looking.",
        in_message={"reasoning_content": "Hmm.", "opaque": "xyz"},
        in_calls=own,
    )
    chat = chat_with([first, tool("read", path="c.py"), "Done."])
    assert chat.converse().text == "Done."
    one, two, three = chat.endpoint.requests
    assert one["tools"] == [{"type": "function", "function": vars(READ)}]
    assert "temperature" not in one
    for earlier, later in ((one, two), (two, three)):
        shortened = later | {"messages": later["messages"][: len(earlier["messages"])]}
        assert json.dumps(shortened) == json.dumps(earlier)
    turn, result, _ = two["messages"][2:]
    assert (turn["content"], turn["reasoning_content"], turn["opaque"]) == (
        "Looking.",
        "Hmm.",
        "xyz",
    )
    function = {"name": "read", "arguments": '{"path": "a.py"}'}
    assert turn["tool_calls"][0] == {
        "id": "call_1_0",
        "type": "function",
        "function": function,
        **own,
    }
    assert result == {"role": "tool", "tool_call_id": "call_1_0", "content": "result of read"}


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece("a", '{"x"', index=0, id="1"),
            piece("b", "{}", index=1),
            piece(None, ":1}", index=0),
        ],
        [piece("a", '{"x":1}', id="1"), piece("b", "{}", id="2")],
        [piece("a", '{"x"'), piece(None, ":1}"), piece("b", "{}")],
        [piece("a", '{"x":1}', index=0, id="same"), piece("b", "{}", index=0, id="same")],
        [
            piece("a", '{"x"', index=0, id="1"),
            piece("a", ":1}", index=0, id="1"),
            piece("b", {}, index=1),
        ],
        [piece("a", '{"x"', id="1"), piece("b", "{}", id="2"), piece(None, ":1}", id="1")],
    ],
)
def test_shapes_of_calls(chat_with, pieces):
    completion = chat_with([Stream(before=pieces)]).send(START)
    assert calls_of(completion) == [("a", '{"x":1}'), ("b", "{}")]
    assert len({call.id for call in completion.message.tool_calls} - {""}) == 2


def test_two_calls_of_one_tool_with_no_index_or_id_stay_apart(chat_with):
    reply = Stream(before=[piece("a", '{"x":1}'), piece("a", '{"x":2}')])
    assert calls_of(chat_with([reply]).send(START)) == [("a", '{"x":1}'), ("a", '{"x":2}')]


def test_calls_in_a_reply_that_is_not_streamed(chat_with):
    message = {"tool_calls": [{"id": "1", "function": {"name": "a", "arguments": "{}"}}]}
    reply = Status(200, {"choices": [{"message": message, "finish_reason": "tool_calls"}]})
    assert calls_of(chat_with([reply]).send(START)) == [("a", "{}")]


def test_a_call_that_was_cut_off_is_kept_and_marked(chat_with):
    completion = chat_with([cut(tool("read", path="a.py"))]).send(START)
    assert (completion.truncated, calls_of(completion)) == (True, [("read", '{"path":')])


def test_huge_arguments_are_refused(chat_with):
    with pytest.raises(InvalidReply, match="2 MB"):
        chat_with([tool("write", content="x" * 2_200_000)]).send(START)


@pytest.mark.parametrize(
    "raw",
    ['{"path": "a', "", "[1]", '{"x": NaN}', '{"x": "\\ud83d"}', "[" * 9999],
    ids=lambda raw: raw[:12],
)
def test_broken_calls_go_back_in_a_form_that_servers_take(chat_with, raw):
    chat = chat_with([tool("no.such tool", raw), "Done."])
    chat.converse()
    sent = chat.endpoint.requests[1]["messages"][2]["tool_calls"][0]["function"]
    assert sent["name"] == "no_such_tool"
    arguments = json.loads(sent["arguments"])
    assert isinstance(arguments, dict)
    assert json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()


def test_streamed_reasoning_details_go_back_joined(chat_with):
    text = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "AAAA"}
    details = [text | {"text": "Let "}, text | {"text": "me"}, text | {"signature": "s"}, sealed]
    before = [chunk(reasoning_details=[each]) for each in details]
    chat = chat_with([tools(tool("read"), before=before), "Done."])
    chat.converse()
    sent = chat.endpoint.requests[1]["messages"][2]["reasoning_details"]
    assert sent == [text | {"text": "Let me", "signature": "s"}, sealed]


def test_a_field_that_the_server_will_not_take_back_is_left_out(chat_with):
    reply = tools(tool("read"), in_message={"reasoning": "Hmm.", "channel": "analysis"})
    chat = chat_with([reply, error(400, "messages.2: property 'channel' is unsupported"), "Done."])
    chat.converse()
    assert set(chat.endpoint.requests[2]["messages"][2]) == {
        "role",
        "content",
        "tool_calls",
        "reasoning",
    }


def with_pictures():
    turn = Message("assistant", (ToolCall("1", "read", "{}"), ToolCall("2", "read", "{}")))
    first, second = results_for(turn)
    return [*START, turn, Message("tool", (*first.parts, PICTURE)), second]


def test_a_tools_image_follows_all_the_results_of_its_turn(chat_with):
    chat = chat_with(["Seen."])
    chat.send(with_pictures())
    sent = chat.endpoint.requests[0]["messages"][3:]
    assert [message["role"] for message in sent] == ["tool", "tool", "user"]
    assert sent[2]["content"][1]["image_url"]["url"] == "data:image/png;base64,aGVsbG8="


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Invalid content type. image_url is only supported by certain models."),
        error(404, "No endpoints found that support image input"),
        error(500, "image input is not supported - hint: you may need to provide the mmproj"),
        error(400, "Failed to deserialize: unknown variant `image_url`, expected `text`"),
        error(400, "scripted is not a multimodal model"),
        error(400, "messages[1].content must be a string"),
    ],
)
def test_a_model_that_cannot_see_images(chat_with, refusal):
    chat = chat_with([refusal, refusal, "I cannot see it."])
    with pytest.raises(EndpointError, match=r"cannot see images.*Leave the image out"):
        chat.send([Message("user", (Text("What is this?"), PICTURE))])
    chat.send(with_pictures())
    assert "cannot see images" in chat.endpoint.results()[0]
    assert "[image]" not in chat.endpoint.prompts[-1]
    assert chat.model.profile.takes_tools


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "registry.ollama.ai/library/gemma3:27b does not support tools"),
        error(400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
        error(500, "tools param requires --jinja flag"),
        error(404, "No endpoints found that support tool use."),
        error(400, "Unrecognized request argument supplied: tools"),
        error(400, "Function calling is not enabled for models/gemma-3-27b-it"),
        error(400, "Function tools with reasoning_effort are not supported for gpt-5.4"),
    ],
)
def test_refused_tools_are_remembered_between_runs(chat_with, refusal):
    chat = chat_with([refusal, "Text works."])
    with pytest.raises(ToolsUnsupported, match="STEPSTACK_PROTOCOL"):
        chat.send(START)
    assert not chat.model.profile.takes_tools
    later = chat_with(chat.endpoint)
    assert not later.model.profile.takes_tools
    assert later.ask().text == "Text works."


@pytest.mark.parametrize(("without_tools", "cleared"), [("Hi", False), (error(400, "Bad"), True)])
def test_an_unexplained_refusal_is_laid_to_tools_if_text_works(chat_with, without_tools, cleared):
    chat = chat_with([error(400, "Bad"), without_tools])
    with pytest.raises(ToolsUnsupported):
        chat.send(START)
    assert not chat.model.profile.takes_tools
    if cleared:
        with pytest.raises(EndpointError, match="Bad"):
            chat.ask()
    else:
        chat.ask()
    assert chat.model.profile.takes_tools == cleared
    assert chat_with(chat.endpoint).model.profile.takes_tools


def test_a_call_that_the_server_could_not_parse_is_retried(chat_with):
    chat = chat_with([error(400, "Failed to call a function.", code="tool_use_failed"), "Done."])
    assert chat.send(START).text == "Done."


def test_secrets_are_filtered_from_every_part_and_only_once(chat_with):
    scanned = []

    def scrub(text):
        scanned.append(text)
        return text.replace("hunter2", "***")

    parts = (
        Reasoning("hunter2", {"chat": {"field": "reasoning"}}),
        Text("hunter2"),
        ToolCall("1", "read", '{"path": "\\u0068unter2"}', {"chat": {"note": "hunter2"}}),
        ToolCall("2", "read", '{"hunter2'),
    )
    messages = [
        Message.of("user", "The first message holds hunter2."),
        Message("assistant", parts, {"chat": {"reasoning_details": [{"text": "hunter2"}]}}),
        *(Message("tool", (ToolResult(id, "read", "hunter2"),)) for id in "12"),
    ]
    chat = chat_with([tool("read"), tool("read"), "Done."], scrub=scrub)
    chat.converse(messages)
    assert "unter2" not in json.dumps(chat.endpoint.requests)
    assert scanned.count(messages[0].text) == 1
