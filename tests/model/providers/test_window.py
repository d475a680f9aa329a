import pytest

from stepstack.core.errors import EndpointError, UsageError, WindowOverflow
from stepstack.core.tokens import estimate_tokens
from stepstack.model.window import was_cut
from tests.support.endpoint import MODEL, Silence, Stream, error, overflow

CODE = "".join(
    f"def total_{n}(items):\n    return sum(i.price for i in items)\n" for n in range(500)
)


def listing(**fields):
    return {
        "/v1/models": {"data": [{"id": "other", "max_model_len": 512}, {"id": MODEL, **fields}]}
    }


def window_of(chat):
    chat.model.describe()  # Unlike `window`, it waits however slow the machine is.
    return chat.model.window


@pytest.mark.parametrize(
    ("routes", "window"),
    [
        (listing(meta={"n_ctx": 6000, "n_ctx_train": 65536}), 6000),
        (listing(max_model_len=6000), 6000),
        (listing(context_length=9000, top_provider={"context_length": 6000}), 6000),
        ({"/props": {"default_generation_settings": {"n_ctx": 6000}}}, 6000),
        ({"/api/ps": {"models": [{"name": f"{MODEL}:latest", "context_length": 6000}]}}, 6000),
        ({"/api/ps": {"models": []}, "/api/show": {"parameters": "top_k 1\nnum_ctx  6000"}}, 6000),
        (listing(owned_by="library"), 4096),
        (
            listing(owned_by="library") | {"/api/show": {"model_info": {"a.context_length": 2048}}},
            2048,
        ),
        (listing(meta=None, context_length="big"), 32768),
        ({"/v1/models": error(404, "No")}, 32768),
        ({"/v1/models": {"data": [None, 3]}}, 32768),
    ],
)
def test_discovery(chat_with, routes, window):
    assert window_of(chat_with([], routes=routes)) == window


@pytest.mark.parametrize(("told", "window"), [(None, 8000), (6000, 6000), (9000, 8000)])
def test_the_setting_is_a_ceiling(chat_with, told, window):
    assert window_of(chat_with([], told, context_tokens=8000)) == window


def test_a_listing_that_never_comes_holds_nothing_up(chat_with):
    chat = chat_with(["Hi"], routes={"/v1/models": Silence()})
    assert (chat.model.window, chat.ask().text) == (32768, "Hi")


def test_the_only_model_needs_no_name(chat_with):
    chat = chat_with(["Hi"], model=None)
    chat.ask()
    assert chat.endpoint.requests[0]["model"] == chat.model.name == MODEL
    with pytest.raises(UsageError, match=r"one of: .*other"):
        chat_with([], routes=listing(), model=None).ask()


@pytest.mark.parametrize(
    "reply",
    [
        overflow(6000),
        error(400, "This model's maximum context length is 6000 tokens. You asked for 9000"),
        error(400, "prompt is too long: 9000 tokens > 6000 maximum"),
        error(400, "input length and `max_tokens` exceed context limit: 8000 + 1000 > 6000"),
        error(413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 9000"),
    ],
)
def test_an_overflow_sets_the_window(chat_with, reply):
    chat = chat_with([reply])
    with pytest.raises(WindowOverflow):
        chat.ask(CODE)
    assert chat.model.window == 6000


def test_overflows_without_a_number_shrink_the_window_to_a_floor(chat_with):
    chat, windows = chat_with(lambda _: error(400, "Too long", code="context_length_exceeded")), []
    with pytest.raises(EndpointError, match="no room"):
        while True:
            with pytest.raises(WindowOverflow):
                chat.ask(CODE)
            windows.append(chat.model.window)
    assert windows == sorted(set(windows), reverse=True)
    assert windows[0] < estimate_tokens(CODE)


@pytest.mark.parametrize("counted", [2048, 4095, 3000])
def test_a_silently_cut_prompt_is_an_overflow(chat_with, counted):
    chat = chat_with([Stream("Wrong", usage={"prompt_tokens": counted, "completion_tokens": 1})])
    with pytest.raises(WindowOverflow, match="read only"):
        chat.ask(CODE)
    assert chat.model.window == counted


@pytest.mark.parametrize(
    ("prompt", "counted", "previous"),
    [
        *((CODE, constant, "") for constant in (0, 1, 10, 100, 500, 1000)),
        (CODE, len(CODE) // 4, ""),
        (CODE, len(CODE) // 5, ""),
        (CODE, len(CODE.split()), ""),
        (CODE, 1500, CODE[:-4000]),
        ("Привет, мир. " * 1000, 4096, ""),
        (("=" * 200 + " " * 200 + "x\n") * 500, 2048, ""),
    ],
    ids=lambda value: str(value)[:8],
)
def test_honest_counts_are_no_cut(prompt, counted, previous):
    assert not was_cut(prompt, counted, previous)


def test_cached_tokens_count(chat_with):
    usage = {"prompt_tokens": 2048, "prompt_tokens_details": {"cached_tokens": 7000}}
    assert chat_with([Stream("Hi", usage=usage)]).ask(CODE).usage.prompt_tokens == 9048
