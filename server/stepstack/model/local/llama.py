"""A GGUF model run by llama.cpp.

This uses the C bindings. The `Llama` class cannot be stopped while it reads a prompt, silences
itself by redirecting the process's standard output, which a language server is using, and keeps
every position's logits in order to speculate.
"""

import ctypes
import os
import random
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import llama_cpp as c
import psutil

from stepstack.core.cancel import CancelToken
from stepstack.core.diff import shared_prefix
from stepstack.core.errors import EndpointError
from stepstack.model.local.prompt_lookup import PromptLookup

_BATCH = 256
_LOG_ERRORS = (3, 4)
_log: deque[str] = deque(maxlen=3)


def _keep_errors(level: int, text: bytes, _: object) -> None:
    if level in _LOG_ERRORS and b"error" in text.lower():
        _log.append(text.decode("utf-8", "replace").strip())


_log_callback = c.llama_log_callback(_keep_errors)


class Llama:
    """A loaded model and its context. It is not thread-safe."""

    def __init__(self, file: Path, window: int, wanted: Callable[[], bool]) -> None:
        """Load the file, and give up once `wanted` returns False."""
        c.llama_log_set(_log_callback, None)
        c.llama_backend_init()
        _log.clear()
        parameters = c.llama_model_default_params()
        parameters.n_gpu_layers = -1
        parameters.progress_callback = c.llama_progress_callback(lambda *_: wanted())
        self._model = c.llama_model_load_from_file(os.fsencode(file), parameters)
        if not self._model:
            raise _failure(f"load {file}", "Check that it is a whole GGUF file, or delete it.")
        self._vocabulary = c.llama_model_get_vocab(self._model)
        self.window: int = min(window, c.llama_model_n_ctx_train(self._model) or window)
        self._abort = ctypes.create_string_buffer(2)
        self._context = c.llama_init_from_model(self._model, self._context_parameters())
        if not self._context:
            c.llama_model_free(self._model)
            raise _failure("make room for the window", "Lower STEPSTACK_CONTEXT_TOKENS.")
        self._memory = c.llama_get_memory(self._context)
        self._batch = c.llama_batch_init(_BATCH, 0, 1)
        self._read: list[int] = []
        self._can_rewind = not (
            c.llama_model_is_recurrent(self._model) or c.llama_model_is_hybrid(self._model)
        )
        # Python runs signal handlers only between C calls, so the caller's thread must stay free.
        self._worker = ThreadPoolExecutor(1, "stepstack-llama")

    def close(self) -> None:
        self._worker.shutdown()
        c.llama_batch_free(self._batch)
        c.llama_free(self._context)
        c.llama_model_free(self._model)

    @property
    def template(self) -> str | None:
        template: bytes | None = c.llama_model_chat_template(self._model, None)
        return template.decode("utf-8", "replace") if template else None

    @property
    def ends(self) -> tuple[str, str]:
        """The text of the tokens that begin and end a sequence."""
        tokens = c.llama_vocab_bos(self._vocabulary), c.llama_vocab_eos(self._vocabulary)
        first, last = (self._piece(token, special=True) if token >= 0 else b"" for token in tokens)
        return first.decode("utf-8", "replace"), last.decode("utf-8", "replace")

    def tokenize(self, text: str) -> list[int]:
        data = text.encode()
        tokens = (c.llama_token * (len(data) + 8))()
        count = c.llama_tokenize(
            self._vocabulary, data, len(data), tokens, len(tokens), False, True
        )
        found, first = list(tokens[:count]), c.llama_vocab_bos(self._vocabulary)
        missing = c.llama_vocab_get_add_bos(self._vocabulary) and found[:1] != [first]
        return [first, *found] if missing else found

    def generate(
        self,
        prompt: Sequence[int],
        temperature: float,
        cancel: CancelToken,
        progress: Callable[[float], None],
    ) -> Generator[bytes, None, None]:
        """Yield each token's bytes, until the model ends its turn or the window is full."""
        self._abort.value = b""
        sampler = _sampler(temperature)
        try:
            with cancel.on_cancel(lambda: setattr(self._abort, "value", b"!")):
                self._read_prompt(prompt, cancel, progress)
                yield from self._write(sampler, cancel)
        finally:
            c.llama_sampler_free(sampler)

    def _context_parameters(self) -> Any:
        parameters = c.llama_context_default_params()
        parameters.n_ctx = self.window
        parameters.n_batch = parameters.n_ubatch = _BATCH
        parameters.n_threads = parameters.n_threads_batch = _cores()
        # llama.cpp asks this after every operation, and a Python function would wait for the GIL
        # each time. C's `strlen` reads our flag just as well: it gives 0 or 1.
        library = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
        parameters.abort_callback = ctypes.cast(library.strlen, c.ggml_abort_callback)
        parameters.abort_callback_data = ctypes.addressof(self._abort)
        return parameters

    def _read_prompt(
        self, prompt: Sequence[int], cancel: CancelToken, progress: Callable[[float], None]
    ) -> None:
        # The last token is always read again, for its logits.
        self._rewind(min(shared_prefix(self._read, prompt), len(prompt) - 1))
        first = len(self._read)
        for at in range(first, len(prompt), _BATCH):
            progress((at - first) / (len(prompt) - first))
            self._decode(prompt[at : at + _BATCH], cancel, every_logit=False)

    def _write(self, sampler: Any, cancel: CancelToken) -> Generator[bytes, None, None]:
        lookup = PromptLookup(self._read)
        guess: list[int] = []
        while True:
            right = 0
            for guessed in [*guess, None]:
                token = c.llama_sampler_sample(sampler, self._context, right if guess else -1)
                if c.llama_vocab_is_eog(self._vocabulary, token):
                    return
                lookup.add(token)
                yield self._piece(token, special=False)
                if token != guessed:
                    break
                right += 1
            if guess:
                lookup.adjust_length(all_right=right == len(guess))
                self._rewind(len(self._read) - len(guess) + right)
            room = self.window - len(self._read) - 1
            if room < 0:
                return
            guess = lookup.guess()[:room] if self._can_rewind else []
            self._decode([token, *guess], cancel, every_logit=True)

    def _decode(self, tokens: Sequence[int], cancel: CancelToken, *, every_logit: bool) -> None:
        cancel.check()
        batch = self._batch
        batch.n_tokens = len(tokens)
        for at, token in enumerate(tokens):
            batch.token[at], batch.pos[at] = token, len(self._read) + at
            batch.n_seq_id[at], batch.seq_id[at][0] = 1, 0
            batch.logits[at] = every_logit or at == len(tokens) - 1
        status = self._worker.submit(c.llama_decode, self._context, batch).result()
        cancel.check()
        if status:
            raise _failure(f"run the model (status {status})", "Lower STEPSTACK_CONTEXT_TOKENS.")
        self._read += tokens

    def _rewind(self, length: int) -> None:
        if not c.llama_memory_seq_rm(self._memory, 0, length, -1):
            c.llama_memory_clear(self._memory, False)
            length = 0
        del self._read[length:]

    def _piece(self, token: int, *, special: bool) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        size = c.llama_token_to_piece(self._vocabulary, token, buffer, len(buffer), 0, special)
        return buffer.raw[: max(size, 0)]


def _sampler(temperature: float) -> Any:
    chain = c.llama_sampler_chain_init(c.llama_sampler_chain_default_params())
    if temperature <= 0:
        stages = [c.llama_sampler_init_greedy()]
    else:
        stages = [
            c.llama_sampler_init_top_k(40),
            c.llama_sampler_init_min_p(0.05, 1),
            c.llama_sampler_init_temp(temperature),
            c.llama_sampler_init_dist(random.getrandbits(31)),
        ]
    for stage in stages:
        c.llama_sampler_chain_add(chain, stage)
    return chain


def _cores() -> int:
    """Return how many threads to use.

    Hyper-threads and more than 16 cores add little, but two threads always beat one.
    """
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, max(2, psutil.cpu_count(logical=False) or 2), 16)


def _failure(action: str, fix: str) -> EndpointError:
    reason = f" ({_log[0]})" if _log else ""
    return EndpointError(f"llama.cpp could not {action}{reason}. {fix}")
