import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled, EndpointError, UsageError
from stepstack.core.events import Notice
from tests.support.endpoint import Hangup, Silence, Status, Stream, error

KEY = "sk-test-0123456789"


@pytest.mark.parametrize(
    "failure",
    [
        error(429, "Rate limit reached"),
        error(500, "Oops"),
        Status(502, "<html>Bad gateway</html>"),
        Status(200, {"error": {"message": "Upstream failed", "code": 502}}),
        Status(200, {"choices": []}),
        Hangup(),
        Stream("Half a rep", finish=None),
        Stream("Half a rep", finish="error"),
        Stream("x", before=[b'data: {"choi\n\n']),
        Stream("x", before=[{"error": {"message": "Overloaded"}}]),
    ],
)
def test_passing_failures_are_retried_visibly(chat_with, failure):
    chat = chat_with([failure, "Whole"])
    assert chat.ask().text == "Whole"
    assert "Retry 1" in chat.notices[0]


@pytest.mark.parametrize("silence", [Silence(), Stream("Half", finish=None, stall=True)])
def test_silence_is_retried_within_a_bound(chat_with, silence):
    chat = chat_with(lambda _: silence, request_timeout=0.1)
    with pytest.raises(EndpointError, match=r"went silent.*Tried 3 times.*request_timeout"):
        chat.ask()


def test_retries_back_off_and_end(chat_with):
    chat = chat_with(lambda _: error(503, "Busy"))
    with pytest.raises(EndpointError, match="Tried 6 times"):
        chat.ask()
    assert chat.cancel.pauses == sorted(set(chat.cancel.pauses))
    assert len(chat.endpoint.requests) == 6


def test_retry_after_is_honoured_within_reason(chat_with):
    chat = chat_with([error(429, "Wait", {"Retry-After": wait}) for wait in (7, 3600)])
    with pytest.raises(EndpointError, match="wait of 3,600 s"):
        chat.ask()
    assert chat.cancel.pauses == [7]


@pytest.mark.parametrize(
    ("failure", "fix"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "STEPSTACK_API_KEY"),
        (error(404, "The model `x` does not exist"), "STEPSTACK_MODEL to one of: scripted"),
        (error(429, "See your plan", code="insufficient_quota"), "Add credit"),
        (error(402, "Payment required"), "Add credit"),
        (Status(200, "<!doctype html>\n<p>Sign in</p>"), "HTML page.*STEPSTACK_BASE_URL"),
        (Status(200, {"error": "Invalid API key"}), "STEPSTACK_API_KEY"),
        (Status(404, "Nothing here"), "/v1"),
        (Status(307, "", {"Location": "/login"}), "redirect to /login"),
        (Stream("x", finish="content_filter"), "Reword"),
        (error(400, "No reason"), "No reason"),
    ],
)
def test_lasting_failures_end_at_once_with_the_fix(chat_with, failure, fix):
    chat = chat_with([failure], api_key=KEY)
    chat.model.describe()
    with pytest.raises(EndpointError, match=fix) as caught:
        chat.ask()
    assert KEY not in str(caught.value)
    assert len(chat.endpoint.requests) == 1


def test_a_dead_endpoint(chat_with):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        chat = chat_with(base_url=f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1", model="m")
        with pytest.raises(EndpointError, match=r"cannot be reached.*Start the server"):
            chat.ask()
        assert chat.model.describe()[0].state == "error"


def test_a_server_that_never_gives_a_finish_reason(chat_with):
    events = 'data: {"choices": [{"delta": {"content": "Hi"}}]}\n\ndata: [DONE]\n\n'
    chat = chat_with(lambda _: Status(200, events))
    assert [chat.ask().text, chat.ask().text] == ["Hi", "Hi"]
    assert len(chat.endpoint.requests) == 3


@pytest.mark.parametrize("silence", [Silence(), Stream("Half", finish=None, stall=True)])
def test_cancel_hangs_up(chat_with, silence):
    chat = chat_with([silence])
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(chat.ask)
        chat.endpoint.wait_for_request()
        chat.cancel.cancel()
        assert isinstance(asking.exception(30), Cancelled)
    assert chat.endpoint.hung_up.wait(30)


def test_cancel_ends_a_handshake_that_hangs(chat_with):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        chat = chat_with(base_url=f"https://127.0.0.1:{server.getsockname()[1]}/v1", model="m")
        asking = pool.submit(chat.ask)
        with server.accept()[0]:
            chat.cancel.cancel()
            assert isinstance(asking.exception(30), Cancelled)
    assert chat.notices == []


def test_cancel_ends_a_back_off(chat_with):
    chat, cancel = chat_with([error(429, "Wait", {"Retry-After": 80})]), CancelToken()
    with pytest.raises(Cancelled):
        chat.ask(cancel=cancel, emit=lambda event: isinstance(event, Notice) and cancel.cancel())


@pytest.mark.parametrize(
    ("message", "gone", "come"),
    [
        ("'temperature' does not support 0 with this model", "temperature", None),
        ("Unknown parameter: 'stream_options'", "stream_options", None),
        (
            "'max_tokens' is unsupported. Use 'max_completion_tokens'",
            "max_tokens",
            "max_completion_tokens",
        ),
        ("Your organization must be verified to stream this model", "stream", None),
    ],
)
def test_a_refused_parameter_is_remembered_between_runs(chat_with, message, gone, come):
    chat = chat_with([error(400, message), "One", "Two"])
    assert chat.ask().text == "One"
    assert chat_with(chat.endpoint).ask().text == "Two"
    assert [gone in request for request in chat.endpoint.requests] == [True, False, False]
    assert come is None or come in chat.endpoint.requests[2]


def test_a_lower_token_limit_and_no_system_role(chat_with):
    too_many = error(400, "max_tokens is too large: 9000. This model supports at most 4096")
    chat = chat_with([too_many, error(500, "System role not supported"), "Hi"])
    chat.ask(max_tokens=9000)
    assert chat.endpoint.requests[2]["max_tokens"] == 4096
    assert chat.endpoint.requests[2]["messages"] == [
        {"role": "user", "content": "Be brief.\n\nHello"}
    ]


@pytest.mark.parametrize("key", [None, KEY])
def test_openais_variables_do_not_reach_other_endpoints(chat_with, monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private\nAuthorization: private")
    chat = chat_with(["Hi"], api_key=key)
    chat.model.describe()
    chat.ask()
    assert "private" not in str(chat.endpoint.seen)
    sent = {headers.get("authorization") for _, headers in chat.endpoint.seen}
    assert sent == {key and f"Bearer {key}"}


def test_a_login_in_the_address_is_sent_and_never_shown(chat_with):
    endpoint = chat_with([error(400, "No")]).endpoint
    chat = chat_with(endpoint, base_url=endpoint.url.replace("//", "//me:hunter2@"))
    with pytest.raises(EndpointError) as caught:
        chat.ask()
    assert "hunter2" not in f"{caught.value}{chat.model.describe()}"
    assert endpoint.seen[0][1]["authorization"].startswith("Basic ")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "STEPSTACK_MODEL=local"),
        ({"model": "gpt"}, "STEPSTACK_BASE_URL"),
        ({"base_url": "localhost:8080"}, "http or https"),
        ({"base_url": "http://localhost:port"}, "http or https"),
        ({"base_url": "http://localhost", "api_key": "key\n"}, "line end"),
    ],
)
def test_wrong_settings(chat_with, settings, message):
    with pytest.raises(UsageError, match=message):
        chat_with(**settings)


def test_a_proxy_that_cannot_be_used_is_named(chat_with, monkeypatch):
    monkeypatch.setenv("https_proxy", "gopher://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(UsageError, match="HTTPS_PROXY"):
        chat_with(base_url="https://127.0.0.1:1/v1", model="m").ask()


def test_heavy_libraries_are_not_imported_up_front():
    code = (
        "import sys, stepstack.model.connect, stepstack.model.local.embedded;"
        "print(*{'openai', 'httpx2', 'numpy', 'llama_cpp', 'huggingface_hub'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
