"""The Responses, Anthropic and Gemini APIs, through the real SDKs to a server on loopback."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from pydantic import TypeAdapter

from stepstack.core.errors import Cancelled, EndpointError, ToolsUnsupported, WindowOverflow
from stepstack.core.events import TextRetracted
from stepstack.core.messages import Image, Message, Text, ToolCall, ToolResult, Usage
from tests.model.conftest import START, results_for, shown
from tests.support.endpoint import Hangup, Silence, Status, Stream, cut, error, tool, tools
from tests.support.provider_streams import SIGNATURE

# pytest drops the product's own filter for this warning.
pytestmark = pytest.mark.filterwarnings("ignore:Sampling parameters")

KEY = "sk-test-0123456789"
MODELS = {
    "responses": "gpt-5.5",
    "anthropic": "claude-opus-4-7",
    "gemini": "gemini-3-flash-preview",
}
HISTORY = {"responses": "input", "anthropic": "messages", "gemini": "contents"}
LOOKING = tools(
    tool("read", path="a.py"), tool("read", path="b.py"), text="Looking.", reasoning="Let me see."
)


@pytest.fixture(params=MODELS)
def api(request):
    return request.param


@pytest.fixture
def native(chat_with, api):
    def opened(script, **settings):
        return chat_with(script, **{"api": api, "model": MODELS[api], "api_key": KEY} | settings)

    return opened


def only(name):
    return pytest.mark.parametrize("api", [name])


def test_a_tool_loop_repeats_its_start_and_returns_the_signatures(native, api):
    chat = native([LOOKING, tool("read", path="c.py"), "Done."])
    messages = list(START)
    while (completion := chat.send(messages)).message.tool_calls:
        # As after a resume, the turn has been through the journal's JSON.
        turn = TypeAdapter(Message).validate_json(json.dumps(asdict(completion.message)))
        messages += [turn, *results_for(turn)]
    assert [json.loads(call.arguments) for call in messages[2].tool_calls] == [
        {"path": "a.py"},
        {"path": "b.py"},
    ]
    assert (shown(chat.events), shown(chat.events, reasoning=True)) == (
        "Looking.Done.",
        "Let me see.",
    )
    one, two, three = chat.endpoint.requests
    for earlier, later in ((one, two), (two, three)):
        start = later[HISTORY[api]][: len(earlier[HISTORY[api]])]
        assert json.dumps(later | {HISTORY[api]: start}) == json.dumps(earlier)
    assert "Read a file." in json.dumps(one["tools"])
    assert chat.endpoint.prompts[2].count("result of read") == 3
    assert json.dumps(two).count(SIGNATURE) == 1
    assert chat.notices == []


@only("anthropic")
def test_anthropic_gets_thinking_back_and_is_asked_to_cache(native):
    chat = native([LOOKING, "Done."], reasoning_effort="high", temperature=0.5)
    chat.converse()
    sent = chat.endpoint.requests[1]
    thinking, text, call, _ = sent["messages"][1]["content"]
    assert thinking == {"type": "thinking", "thinking": "Let me see.", "signature": SIGNATURE}
    assert (text["text"], call["id"], call["input"]) == ("Looking.", "toolu_1_0", {"path": "a.py"})
    assert [each["tool_use_id"] for each in sent["messages"][2]["content"]] == [
        "toolu_1_0",
        "toolu_1_1",
    ]
    assert (
        sent["cache_control"]["type"] == sent["system"][0]["cache_control"]["type"] == "ephemeral"
    )
    assert sent["output_config"]["effort"] == "high"
    assert "temperature" not in sent


@only("responses")
def test_openai_stores_nothing_and_gets_its_items_back(native):
    chat = native([LOOKING, "Done."], reasoning_effort="high", temperature=0.5)
    chat.converse()
    sent = chat.endpoint.requests[1]
    assert (sent["store"], sent["include"]) == (False, ["reasoning.encrypted_content"])
    reasoning, message, call, _, result, _ = sent["input"][2:]
    assert (reasoning["id"], reasoning["encrypted_content"]) == ("rs_1", SIGNATURE)
    assert (message["phase"], call["call_id"], result["call_id"]) == (
        "commentary",
        "call_1_0",
        "call_1_0",
    )
    assert sent["reasoning"]["effort"] == "high"
    assert "temperature" not in sent


@only("gemini")
def test_gemini_gets_each_signature_back_on_its_call(native):
    chat = native([LOOKING, "Done."], reasoning_effort="low", temperature=0.5)
    chat.converse()
    sent = chat.endpoint.requests[1]
    calls = [part for part in sent["contents"][1]["parts"] if "functionCall" in part]
    assert [call.get("thoughtSignature") for call in calls] == [SIGNATURE, None]
    assert sent["generationConfig"]["temperature"] == 0.5
    assert "LOW" in json.dumps(sent["generationConfig"]["thinkingConfig"])


def test_a_key_and_a_name_give_the_window_and_the_cost(native, api):
    chat = native(["Hi"], max_cost=1)
    assert chat.model.window == 1_000_000
    assert chat.model.profile.priced
    completion = chat.ask()
    assert (completion.text, completion.usage) == ("Hi", Usage(2100, 50, cached_tokens=2000))
    fresh, cached, written = {
        "responses": (5, 0.5, 30),
        "anthropic": (5, 0.5, 25),
        "gemini": (0.5, 0.05, 3),
    }[api]
    assert completion.cost == pytest.approx((100 * fresh + 2000 * cached + 50 * written) / 1e6)


def test_images_broken_calls_secrets_and_another_apis_turns_are_sent_fit(native):
    picture = Image("image/png", "aGVsbG8h")
    call = ToolCall("1", "read", '{"hunter2', {"chat": {"extra_content": "foreign"}})
    messages = [
        Message("user", (Text("Look at hunter2."), picture)),
        Message("assistant", (call,), {"chat": {"reasoning_details": "foreign"}}),
        Message("tool", (ToolResult("1", "read", "hunter2"), picture)),
    ]
    chat = native(["Seen."], scrub=lambda text: text.replace("hunter2", "***"))
    chat.send(messages)
    sent = json.dumps(chat.endpoint.requests[0])
    assert (sent.count(picture.base64), sent.count("***")) == (2, 3)
    assert "hunter2" not in sent and "foreign" not in sent


@only("anthropic")
def test_thinking_that_the_filter_changed_is_not_sent_under_its_old_signature(native):
    chat = native([LOOKING, "Done."], scrub=lambda text: text.replace("me see", "***"))
    chat.converse()
    assert SIGNATURE not in json.dumps(chat.endpoint.requests)


def test_a_cut_reply_is_marked(native, api):
    chat = native([cut("def f("), cut(tool("read", path="a.py"))])
    completion = chat.ask()
    assert (completion.text, completion.truncated) == ("def f(", True)
    if api != "gemini":  # It sends only whole calls.
        completion = chat.send(START)
        assert (completion.message.tool_calls[0].arguments, completion.truncated) == (
            '{"path":',
            True,
        )


def test_a_prefill_is_left_out_and_stop_hangs_up(native):
    chat = native([Stream("a\nb\nc\n", finish=None, stall=True)])
    assert chat.ask(opening="OPENING", stop=lambda text: "b" in text).text == "a\nb\n"
    assert "OPENING" not in chat.endpoint.prompts[0]
    assert chat.endpoint.hung_up.wait(30)


def test_passing_failures_are_retried_visibly_and_only_by_us(native, api):
    said = {"type": "overloaded_error", "message": "Busy", "code": 503}
    overloaded = {"error": said, "type": "error"}
    failures = [
        error(429, "Wait", {"Retry-After": 7}),
        error(529, "Overloaded"),
        Hangup(),
        Stream("Half a rep", finish=None),
        Stream("Half a rep", finish=None, before=[overloaded]),
    ]
    chat = native([*failures, "Whole"])
    assert chat.ask().text == shown(chat.events) == "Whole"
    assert len(chat.notices) == len(failures)
    assert "Busy" in chat.notices[-1]
    assert chat.cancel.pauses[0] == 7
    assert TextRetracted() in chat.events


def test_lasting_failures_end_at_once_with_the_fix(native, api):
    cases = [
        (error(401, f"invalid x-api-key {KEY}"), "refused the API key.*STEPSTACK_API_KEY"),
        (error(400, "API key not valid. Please pass a valid API key."), "refused the API key"),
        (error(404, "model: claude-nine", type="not_found_error"), "does not have the model"),
        (error(400, "Your credit balance is too low"), "Add credit"),
        (Status(200, "<!doctype html>"), f"is not the {api} API.*HTML page"),
        (Status(307, "", {"Location": "/login"}), "redirect to /login"),
        (Stream("Half a rep", finish="content_filter"), "Reword"),
        (error(400, "No reason"), "No reason"),
    ]
    chat = native([failure for failure, _ in cases])
    for count, (_, message) in enumerate(cases, 1):
        with pytest.raises(EndpointError, match=message) as caught:
            chat.ask()
        assert KEY not in str(caught.value)
        assert len(chat.endpoint.requests) == count


def test_refusals_teach_as_they_do_on_chat(native):
    too_long = error(400, "prompt is too long: 9000 tokens > 6000 maximum")
    chat = native([too_long, error(400, "This model does not support tools")])
    with pytest.raises(WindowOverflow):
        chat.ask("word " * 9000)
    assert chat.model.window == 6000
    with pytest.raises(ToolsUnsupported):
        chat.send(START)


@only("responses")
def test_reasoning_summaries_are_given_up_if_they_are_refused(native):
    refusal = error(400, "Your organization must be verified.", param="reasoning.summary")
    chat = native([refusal, "Hi"])
    chat.ask()
    assert ["summary" in each.get("reasoning", {}) for each in chat.endpoint.requests] == [
        True,
        False,
    ]


def test_keep_alive_messages_do_not_hold_a_stream_open(native, api):
    beat = b"data: {}\n\n" if api == "gemini" else b": ping\n\n"
    chat = native(lambda _: Stream("Half", finish=None, stall=beat), request_timeout=0.2)
    with pytest.raises(EndpointError, match=r"went silent.*Tried 3 times"):
        chat.ask()


@pytest.mark.parametrize("silence", [Silence(), Stream("Half", finish=None, stall=True)])
def test_cancel_hangs_up(native, silence):
    chat = native([silence])
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(chat.ask)
        chat.endpoint.wait_for_request()
        chat.cancel.cancel()
        assert isinstance(asking.exception(30), Cancelled)
    assert chat.endpoint.hung_up.wait(30)


def test_a_dead_endpoint(native):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        chat = native(None, base_url=f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1")
        with pytest.raises(EndpointError, match="cannot be reached"):
            chat.ask()


@pytest.mark.parametrize("key", [None, KEY])
def test_the_sdks_variables_send_nothing_and_redirect_nothing(native, chat_with, monkeypatch, key):
    decoy = chat_with([]).endpoint
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE"):
        monkeypatch.setenv(f"{name}_API_KEY", "private")
        monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", "X-Token: private")
    for name in ("OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "private")
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "ALL_PROXY"):
        monkeypatch.setenv(name, decoy.url)
    chat = native(["Hi"], api_key=key)
    chat.model.describe()
    chat.ask()
    assert "private" not in str(chat.endpoint.seen)
    assert {KEY in str(headers) for _, headers in chat.endpoint.seen} == {bool(key)}
    assert decoy.seen == []


@only("anthropic")
def test_anthropics_list_gives_the_limits_and_doctor_accepts_the_key(native):
    listed = {"id": "claude-opus-4-7-20260416", "max_input_tokens": 500_000, "max_tokens": 9000}
    chat = native(["Hi"], routes={"/v1/models": {"data": [{"id": "other"}, listed]}})
    assert {note.state for note in chat.model.describe()} == {"ok"}
    headers = chat.endpoint.seen[0][1]
    assert (headers["x-api-key"], "anthropic-version" in headers) == (KEY, True)
    assert (chat.model.window, chat.model.profile.longest_reply) == (500_000, 9000)
    chat.ask()
    assert chat.endpoint.requests[0]["max_tokens"] == 9000


@only("gemini")
def test_geminis_list_gives_the_limits(native):
    listed = {"name": "models/gemini-new", "inputTokenLimit": 500_000, "outputTokenLimit": 9000}
    chat = native([], routes={"/v1beta/models": {"models": [listed]}}, model="gemini-new")
    assert {note.state for note in chat.model.describe()} == {"ok"}
    assert (chat.model.window, chat.model.profile.longest_reply) == (500_000, 9000)


def test_a_whole_run_resumes_with_the_same_bytes(scenario, api):
    change = tools(tool("edit", path="notes.txt", old="one", new="two"), reasoning="Let me see.")
    case = scenario([change, error(401, "Expired"), "Changed it."], {"notes.txt": "one\n"})
    settings = {"api": api, "model": MODELS[api], "api_key": KEY, "protocol": "auto"}
    assert "refused the API key" in case.run("Change notes.txt", settings=settings).reason
    report = case.call("resume", settings=settings)
    assert (report.message, report.changed) == ("Changed it.", ("notes.txt",))
    assert (report.usage.cached_tokens, report.cost > 0) == (4000, True)
    _, before, after = case.endpoint.requests
    assert json.dumps(after) == json.dumps(before)
    assert SIGNATURE in json.dumps(after)
