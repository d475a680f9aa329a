"""Runs llama.cpp on a tiny model, where the `local` extra is installed."""

from importlib.util import find_spec

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled, EndpointError, UsageError, WindowOverflow
from stepstack.model.local import embedded
from stepstack.model.local.prompt_lookup import PromptLookup
from tests.model.local.tiny import write_tiny_model

needs_llama = pytest.mark.skipif(not find_spec("llama_cpp"), reason="needs the `local` extra")
PROMPT = "".join(f"line {n}; " for n in range(80))


@pytest.fixture
def chat(chat_with, tmp_path):
    write_tiny_model(tmp_path / "tiny")
    return chat_with(model="local", local_model=str(tmp_path / "tiny"))


@needs_llama
def test_a_reply_in_silence_and_a_reused_prefix(chat, capfd):
    first = chat.ask(PROMPT, max_tokens=20)
    assert (len(first.text), first.truncated, first.usage.completion_tokens) == (20, True, 20)
    assert chat.model.window == 4096
    chat.events.clear()
    assert chat.ask(PROMPT, max_tokens=20) == first
    assert [event.text for event in chat.events].count("Reading the prompt") == 1
    assert capfd.readouterr() == ("", "")


@needs_llama
def test_an_opening_is_continued_and_its_turn_not_closed(chat):
    plain = chat.ask(max_tokens=1).usage.prompt_tokens
    assert chat.ask(opening="xyz", max_tokens=1).usage.prompt_tokens == plain + 3


@needs_llama
def test_guesses_right_or_wrong_do_not_change_the_reply(chat, monkeypatch):
    monkeypatch.setattr(PromptLookup, "guess", lambda _: [])
    plain = chat.ask(max_tokens=30).text
    written = []

    def guess(_):
        coming = [ord(character) - ord("!") for character in plain[len(written) - start :]]
        return [*coming[:2], 256, *coming[3:4]]

    start = chat.ask(max_tokens=1).usage.prompt_tokens
    monkeypatch.setattr(PromptLookup, "add", lambda _, token: written.append(token))
    monkeypatch.setattr(PromptLookup, "guess", guess)
    assert chat.ask(max_tokens=30).text == plain


@needs_llama
def test_cancel_while_reading_leaves_the_model_usable(chat):
    cancel = CancelToken()

    def emit(event):
        if event.text == "Reading the prompt" and event.fraction:
            cancel.cancel()

    with pytest.raises(Cancelled):
        chat.ask(PROMPT, cancel=cancel, emit=emit)
    assert len(chat.ask(PROMPT, max_tokens=5, temperature=0.7).text) == 5


@needs_llama
def test_a_prompt_that_does_not_fit(chat):
    with pytest.raises(WindowOverflow):
        chat.ask(PROMPT * 9)
    assert chat.model.window < 4096


@needs_llama
def test_a_file_that_is_no_model(chat_with, tmp_path):
    (tmp_path / "bad.gguf").write_text("Not a model.")
    with pytest.raises(EndpointError, match="whole GGUF file"):
        chat_with(model="local", local_model=str(tmp_path / "bad.gguf")).ask()


def test_without_the_extra_nothing_is_fetched(chat, folders, monkeypatch):
    monkeypatch.setattr(embedded, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=r"stepstack\[local\]"):
        chat.ask()
    assert chat.model.describe()[0].state == "error"
    assert not folders.cache.exists()


def test_guesses_continue_earlier_text_and_grow_while_right():
    lookup = PromptLookup([*range(30), 4, 5, 6])
    assert lookup.guess() == [7, 8, 9]
    lookup.adjust_length(all_right=True)
    assert lookup.guess() == [*range(7, 14)]
    lookup.add(99)
    assert lookup.guess() == []
