"""The ways in which hosted services and local servers stray from plain chat completions."""

import socket
import subprocess
import sys

import pytest

from stepstack.core.errors import EndpointError, WindowOverflow
from stepstack.core.settings import Settings
from stepstack.model.profile import profile_of
from stepstack.model.providers.address import parse_address
from stepstack.model.providers.catalogue import find_in_catalogue
from stepstack.model.providers.http_client import transport_options
from tests.model.conftest import START
from tests.support.endpoint import MODEL, Status, Stream, chunk, cut, error

GEMINI = "https://generativelanguage.googleapis.com"
THINKS = "<think>" + "Let me see. " * 9 + "</think>One"
CACHED = {
    "prompt_tokens": 1000,
    "completion_tokens": 10,
    "prompt_tokens_details": {"cached_tokens": 900},
}


@pytest.mark.parametrize(
    ("written", "setting", "url", "api"),
    [
        ("https://api.openai.com", "auto", "https://api.openai.com/v1", "responses"),
        ("https://api.openai.com/v1/responses", "chat", "https://api.openai.com/v1", "chat"),
        ("https://api.anthropic.com/", "auto", "https://api.anthropic.com/v1", "anthropic"),
        (f"{GEMINI}/v1beta/openai/", "auto", GEMINI, "gemini"),
        (GEMINI, "chat", f"{GEMINI}/v1beta/openai", "chat"),
        ("https://api.openai.com.a.test/v1", "auto", "https://api.openai.com.a.test/v1", "chat"),
        ("https://api.openai.com:x@a.test/v1", "auto", "https://a.test/v1", "chat"),
        ("https://a.test/anthropic", "anthropic", "https://a.test/anthropic/v1", "anthropic"),
        ("https://a.test/m/chat/completions?api-version=1", "auto", "https://a.test/m", "chat"),
    ],
)
def test_the_address_chooses_the_api(written, setting, url, api):
    address = parse_address(written, setting)
    assert (address.url, address.api) == (url, api)


def test_thinking_that_shows_only_in_the_total_is_charged(chat_with):
    usage = {"prompt_tokens": 10, "completion_tokens": 50, "total_tokens": 5010}
    completion = chat_with([Stream("Hi", usage=usage)], price_output=10).ask()
    assert (completion.usage.completion_tokens, completion.cost) == (5000, 0.05)


@pytest.mark.parametrize(
    ("usage", "settings", "cost"),
    [
        (CACHED | {"cost": 0.5}, {"price_input": 1000}, 0.5),
        (
            CACHED
            | {"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 2.0}},
            {},
            2.1,
        ),
        (CACHED, {"price_input": 1000, "model": "gpt-5"}, 1),
        (CACHED, {"price_input": 1000, "price_cached": 100}, 0.19),
        (CACHED, {"model": "openai/gpt-5"}, (100 * 1.25 + 900 * 0.125 + 10 * 10) / 1e6),
        (CACHED, {}, 0),
    ],
)
def test_the_reported_cost_wins_and_then_the_users_prices(chat_with, usage, settings, cost):
    chat = chat_with([Stream("Hi", usage=usage)], **settings)
    completion = chat.ask()
    assert (completion.cost, completion.usage.cached_tokens) == (pytest.approx(cost), 900)
    assert chat.model.profile.priced == bool(cost)


def test_the_catalogue_goes_by_the_host_and_never_caps_a_known_window(chat_with):
    assert find_in_catalogue(parse_address("https://api.deepseek.com"), "deepseek-chat").window
    assert find_in_catalogue(parse_address("https://a.test/v1"), "deepseek-chat") is None
    assert chat_with([], model="gpt-4o").model.window == 128_000
    assert chat_with([], model="gpt-4o", context_tokens=200_000).model.window == 200_000


def test_a_local_server_that_borrows_a_hosted_name_is_free(chat_with):
    routes = {"/v1/models": {"data": [{"id": "gpt-4o", "owned_by": "llamacpp"}]}}
    chat = chat_with(["Hi"], routes=routes, model="gpt-4o")
    chat.model.describe()
    assert chat.ask().cost == 0


def test_chat_imports_no_sdk_and_no_catalogue(chat_with):
    code = """
import sys
from pathlib import Path
from stepstack.app.settings import load_settings
from stepstack.core.cancel import CancelToken
from stepstack.core.messages import Message, ModelRequest
from stepstack.model.connect import open_model
model = open_model(load_settings(Path(), {"base_url": sys.argv[1]}), str)
assert model.window and model.profile
model.complete(ModelRequest([Message.of("user", "Hi")], 9), id, CancelToken())
print(*{"openai", "anthropic", "pydantic_ai", "genai_prices"} & {*sys.modules})
"""
    url = chat_with(["Hi"]).endpoint.url
    assert subprocess.check_output([sys.executable, "-c", code, url]).strip() == b""


def test_effort_temperature_and_claudes_cache_are_passed_on(chat_with):
    chat = chat_with(["Hi"] * 2, model="x/claude-new", reasoning_effort="high", temperature=0.5)
    chat.ask()
    chat.send(START)
    text, tools = chat.endpoint.requests
    assert (text["reasoning_effort"], text["temperature"]) == ("high", 0.5)
    assert (text.get("cache_control"), tools["cache_control"]) == (None, {"type": "ephemeral"})


def test_one_refused_effort_does_not_rule_out_the_others(chat_with):
    refusal = error(400, "'reasoning_effort' does not support 'max' with this model")
    chat = chat_with([refusal, "One", "Two"], reasoning_effort="max")
    chat.ask()
    chat_with(chat.endpoint, reasoning_effort="high").ask()
    assert [each.get("reasoning_effort") for each in chat.endpoint.requests] == [
        "max",
        None,
        "high",
    ]


def test_cached_tokens_beside_the_prompts_are_not_taken_for_thinking(chat_with):
    usage = chat_with([Stream("Hi", usage=CACHED | {"total_tokens": 1910})]).ask().usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (1900, 10)


def quota(*details, message="You exceeded your current quota."):
    return Status(429, [{"error": {"code": 429, "message": message, "details": details}}])


@pytest.mark.parametrize(
    ("failure", "pause"),
    [
        (quota({"retryDelay": "3s"}), 3),
        (quota(message="You exceeded your current quota. Please retry in 4.5s."), 4.5),
        (error(429, "Rate limit reached. Please try again in 1m2.5s."), 62.5),
        (error(429, "Rate limit reached. Please try again in 20ms."), 0.02),
        (error(429, "Too many tokens. Please retry after 6 seconds."), 6),
    ],
)
def test_a_delay_in_the_body_is_waited_out(chat_with, failure, pause):
    chat = chat_with([failure, "Hi"])
    chat.ask()
    assert chat.cancel.pauses == [pytest.approx(pause)]


def test_a_daily_quota_is_not_waited_for(chat_with):
    spent = quota({"violations": [{"quotaId": "RequestsPerDay"}]}, {"retryDelay": "3s"})
    with pytest.raises(EndpointError, match="no quota left"):
        chat_with([spent]).ask()


@pytest.mark.parametrize(
    "reply",
    [
        *(
            Stream("Half", finish=why)
            for why in ("content_filter: RECITATION", "SAFETY", "refusal")
        ),
        Stream("Half", before=[{"choices": [{"native_finish_reason": "RECITATION"}]}]),
        error(400, "The prompt triggered a policy", code="content_filter"),
    ],
)
def test_a_filtered_reply_is_never_returned(chat_with, reply):
    with pytest.raises(EndpointError, match=r"withheld the reply.*Reword"):
        chat_with([reply]).ask()


@pytest.mark.parametrize(
    "failure",
    [
        error(404, "model: claude-nine", type="not_found_error"),
        error(404, "models/nine is not found for API version v1main"),
        error(404, "No endpoints found for a/nine."),
        error(404, "It is missing", code="DeploymentNotFound"),
        Status(404, {"detail": "Not Found"}),
    ],
)
def test_a_missing_model_is_not_blamed_on_the_address(chat_with, failure):
    chat = chat_with([failure], model="nine")
    chat.model.describe()
    with pytest.raises(EndpointError, match=r"does not have the model nine.*one of: scripted"):
        chat.ask()


def test_a_model_that_needs_responses_says_so(chat_with):
    with pytest.raises(EndpointError, match="STEPSTACK_API=responses"):
        chat_with([error(404, "This model is only supported in v1/responses.")]).ask()


def test_doctor_accepts_an_anthropic_key_on_chat(chat_with):
    def models(headers):
        is_right = headers.get("x-api-key") == "good" and "anthropic-version" in headers
        return {"data": [{"id": MODEL}]} if is_right else error(401, "Invalid bearer token")

    for key, state in (("good", "ok"), ("bad", "error")):
        chat = chat_with([], routes={"/v1/models": models}, api_key=key)
        assert chat.model.describe()[0].state == state


def test_doctor_does_not_reject_a_key_that_may_not_list_models(chat_with):
    routes = {"/v1/models": error(403, "Missing scopes: api.model.read")}
    assert chat_with([], routes=routes, api_key="k").model.describe()[0].state == "warning"


def ollama(chat_with, replies, model=MODEL, **shown):
    routes = {"/api/ps": {"models": []}, "/api/show": shown}
    chat = chat_with(replies, routes=routes, model=model)
    chat.model.describe()
    return chat


def test_ollama_is_told_not_to_think_in_a_small_window(chat_with):
    chat = ollama(chat_with, ["Hi"], capabilities=["thinking"])
    chat.ask()
    assert chat.endpoint.requests[0]["reasoning_effort"] == "none"
    chat = ollama(chat_with, [cut("<think>Let me see"), "Hi"])
    chat.ask()
    assert [each.get("reasoning_effort") for each in chat.endpoint.requests] == [None, "none"]


def test_ollamas_window_is_read_again_before_a_retry(chat_with):
    def load(_):
        chat.endpoint.routes["/api/ps"] = {"models": [{"name": MODEL, "context_length": 65536}]}
        return cut("<think>Let me see")

    chat = ollama(chat_with, [load, "Hi"])
    assert chat.model.window == 4096
    chat.ask()
    retry = chat.endpoint.requests[1]
    assert (retry["max_tokens"], retry.get("reasoning_effort")) == (25_000, None)


@pytest.mark.parametrize(
    ("model", "shown"), [("a:cloud", {}), ("a:120b-cloud", {}), ("a", {"remote_host": "elsewhere"})]
)
def test_ollamas_cloud_models_get_their_whole_window(chat_with, model, shown):
    chat = ollama(chat_with, [], model, model_info={"a.context_length": 262_144}, **shown)
    assert chat.model.window == 262_144


@pytest.mark.parametrize(
    ("refusal", "allowed"),
    [
        (
            error(413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 25100"),
            7900,
        ),
        (
            error(
                402, "Add credits. You requested up to 25,000 tokens, but can only afford 5,000."
            ),
            5000,
        ),
    ],
)
def test_the_room_for_thinking_gives_way_to_a_rate_or_credit_limit(chat_with, refusal, allowed):
    chat = chat_with([THINKS, refusal, "Two", "Three"], window=131_072)
    assert chat.model.window == 131_072
    assert [chat.ask().text for _ in range(3)] == ["One", "Two", "Three"]
    _, refused, *later = [request["max_tokens"] for request in chat.endpoint.requests]
    assert refused == 25_000
    assert all(1000 < limit <= allowed for limit in later)
    assert chat.model.window == 131_072


def test_credit_for_no_useful_reply_is_an_error(chat_with):
    with pytest.raises(EndpointError, match="Add credit"):
        chat_with([error(402, "You can only afford 30.")]).ask()


def test_the_room_for_thinking_is_given_up_before_the_window(chat_with):
    too_much = error(400, "This model's maximum context length is 20000 tokens.")
    chat = chat_with([THINKS, too_much, "Two", too_much, too_much], window=20_000)
    assert chat.model.window == 20_000
    assert [chat.ask().text, chat.ask().text, chat.model.window] == ["One", "Two", 20_000]
    with pytest.raises(WindowOverflow):
        chat.ask()


@pytest.mark.parametrize(
    "beat",
    [b": PROCESSING\n\n", b"data: {}\n\n", b'data: {"choices": [{"delta": {"content": ""}}]}\n\n'],
)
def test_keep_alive_messages_do_not_hold_a_stream_open(chat_with, beat):
    chat = chat_with(lambda _: Stream("Half", finish=None, stall=beat), request_timeout=0.1)
    with pytest.raises(EndpointError, match=r"went silent.*Tried 3 times"):
        chat.ask()


def test_a_finished_reply_is_not_held_by_keep_alive_messages(chat_with):
    reply = Stream(finish=None, before=[chunk("stop", content="Hi")], stall=b"data: {}\n\n")
    assert chat_with([reply], request_timeout=0.3).ask().text == "Hi"


def test_llama_cpps_error_field_is_read(chat_with):
    line = b'error: {"code": 400, "message": "exceeds the context size", "n_ctx": 6000}\n\n'
    with pytest.raises(WindowOverflow, match="6,000"):
        chat_with([Stream(before=[line])]).ask()


SMALL_NAMES = (
    "llama3.2 llama3.1:latest phi4-mini microsoft/Phi-3.5-mini-instruct mistral qwen2.5-coder "
    "gemma3n:e4b deepseek-r1:latest qwen2.5-coder:7b SmolLM2-135M"
)
LARGE_NAMES = (
    "llama3.3 llama3.1:70b phi4 mistral-large-latest qwen3-coder qwen3-30b-a3b mixtral:8x7b "
    "deepseek-r1 gpt-5-mini gemini-2.5-flash qwen-turbo-1m qwen3:cloud"
)


def test_the_size_follows_from_the_name(folders):
    names = f"{SMALL_NAMES} {LARGE_NAMES}".split()
    assert [n for n in names if profile_of(Settings(folders), n).small] == SMALL_NAMES.split()


@pytest.mark.parametrize(("model", "count", "small"), [("mine", 3e9, True), ("qwen3", 3e10, False)])
def test_the_size_that_the_server_tells_decides_for_other_names(chat_with, model, count, small):
    chat = ollama(chat_with, [], model, model_info={"general.parameter_count": int(count)})
    assert chat.model.profile.small == small


@pytest.mark.parametrize("lost", [{"error": "Unexpected endpoint or method."}, Status(404, "No")])
def test_an_address_without_v1_is_completed(chat_with, lost):
    endpoint = chat_with(["Hi"], routes={"/models": lost, "/chat/completions": lost}).endpoint
    chat = chat_with(endpoint, base_url=endpoint.url.removesuffix("/v1"))
    assert (chat.ask().text, chat.notices) == ("Hi", [])
    assert chat.model.describe()[0].found == endpoint.url


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_query_goes_with_every_request_and_is_never_shown(chat_with, api):
    endpoint = chat_with(["Hi"]).endpoint
    query = "api-version=2024-10-21&code=hunter2"
    chat = chat_with(endpoint, base_url=f"{endpoint.url}?{query}", api=api, api_key="k")
    assert "hunter2" not in str(chat.model.describe())
    assert chat.ask().text == "Hi"
    assert {(path.partition("?")[2], sent["api-key"]) for path, sent in endpoint.seen} == {
        (query, "k")
    }


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks", "socks4"])
def test_a_proxy_applies_only_to_hosts_that_no_proxy_does_not_name(chat_with, monkeypatch, scheme):
    with socket.socket() as proxy, socket.socket() as server:
        for unanswered in (proxy, server):
            unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", "")
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1, .inner.test")
        assert transport_options(parse_address("https://a.inner.test/v1")) == {}
        assert transport_options(parse_address("https://a.test/v1"))["proxy"].startswith("socks")
        chat = chat_with(base_url=f"https://127.0.0.1:{server.getsockname()[1]}/v1", model="m")
        assert "cannot be reached" in chat.model.describe()[0].found
