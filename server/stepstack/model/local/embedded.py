"""The embedded model: no server, no key, and no text leaves the machine."""

import codecs
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from stepstack.core.cancel import POLL_SECONDS, CancelToken
from stepstack.core.errors import (
    EndpointError,
    StepstackError,
    ToolsUnsupported,
    UsageError,
    WindowOverflow,
)
from stepstack.core.events import Activity
from stepstack.core.findings import SetupNote
from stepstack.core.messages import Completion, Message, ModelRequest, Usage
from stepstack.core.settings import Settings
from stepstack.model import background
from stepstack.model.local import model_files
from stepstack.model.model_protocol import Emit
from stepstack.model.outgoing import OutgoingFilter, without_system_role
from stepstack.model.profile import ModelProfile, profile_of
from stepstack.model.stream_buffer import StreamBuffer
from stepstack.model.window import Window

if TYPE_CHECKING:
    from stepstack.model.local.llama import Llama

DEFAULT_WINDOW = 8192
"""A processor takes minutes to read more, and the window's memory is set aside at the start."""

_SHORTEST_REPLY = 256
_INSTALL = "Install Stepstack with its extra: pip install 'stepstack[local]'."
_CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}<|im_start|>assistant\n\n"
)


class LocalModel:
    def __init__(self, settings: Settings, scrub: Callable[[str], str]) -> None:
        self._settings = settings
        self._filter = OutgoingFilter(scrub)
        self._window = Window(settings.context_tokens or DEFAULT_WINDOW)
        self._loading: Future[Llama] | None = None
        self._turn = threading.Lock()
        self._closed = CancelToken()

    @property
    def name(self) -> str:
        return PurePath(self._settings.local_model).name.removesuffix(".gguf")

    @property
    def window(self) -> int:
        return self._window.tokens

    def describe(self) -> list[SetupNote]:
        runner = SetupNote("endpoint", "ok", "none: the model runs in this process")
        if not find_spec("llama_cpp"):
            runner = SetupNote("endpoint", "error", "llama-cpp-python is not installed", _INSTALL)
        try:
            notice = model_files.download_notice(self._settings)
            model = SetupNote("model", "warning" if notice else "ok", self.name, notice or "")
        except UsageError as error:
            model = SetupNote("model", "error", self._settings.local_model, str(error))
        return [runner, model, SetupNote("window", "ok", f"{self.window:,} tokens")]

    @property
    def profile(self) -> ModelProfile:
        return replace(profile_of(self._settings, self.name), takes_tools=False)

    def warm(self) -> None:
        if self._turn.acquire(blocking=False):
            try:
                with suppress(StepstackError):  # `complete` reports it.
                    if find_spec("llama_cpp") and (file := model_files.ready_file(self._settings)):
                        self._load(file)
            finally:
                self._turn.release()

    def close(self) -> None:
        self._closed.cancel()
        with self._turn:
            loading, self._loading = self._loading, None
            if loading and not loading.exception():
                loading.result().close()

    def complete(self, request: ModelRequest, emit: Emit, cancel: CancelToken) -> Completion:
        if not find_spec("llama_cpp"):
            raise UsageError(f"The embedded model needs llama-cpp-python. {_INSTALL}")
        if request.tools:
            raise ToolsUnsupported(
                "The embedded model takes no tools. Set STEPSTACK_PROTOCOL to text or auto."
            )
        if any(message.images for message in request.messages):
            raise EndpointError(
                "The embedded model cannot see images. "
                "Leave the image out of the request, or use a model that can."
            )
        outgoing = self._filter.prompt(request).messages
        own_temperature = self._settings.temperature
        either = CancelToken()
        with cancel.on_cancel(either.cancel), self._closed.on_cancel(either.cancel):
            while not self._turn.acquire(timeout=POLL_SECONDS):
                either.check()
            try:
                llama = self._ready(either, emit)
                prompt = llama.tokenize(_prompt(llama, outgoing))
                limit = self._reply_limit(len(prompt), request.max_tokens, llama.window)
                tokens = llama.generate(
                    prompt,
                    (request.temperature or 0) if own_temperature is None else own_temperature,
                    either,
                    lambda at: emit(Activity("Reading the prompt", at)),
                )
                buffer, count = StreamBuffer(emit, request.stop), 0
                decoder = codecs.getincrementaldecoder("utf-8")("replace")
                with closing(tokens):
                    for count, piece in enumerate(tokens, 1):
                        buffer.add(decoder.decode(piece))
                        if buffer.stopped or count == limit:
                            break
            finally:
                self._turn.release()
        truncated = count == limit and not buffer.stopped
        return Completion(
            Message.of("assistant", buffer.finish()), Usage(len(prompt), count), truncated
        )

    def _ready(self, cancel: CancelToken, emit: Emit) -> "Llama":
        if self._loading and self._loading.done() and self._loading.exception():
            self._loading = None
        loading = self._loading or self._load(model_files.prepare(self._settings, cancel, emit))
        if not loading.done():
            emit(Activity(f"Loading {self.name}"))
        return background.wait(loading, cancel)

    def _load(self, file: Path) -> "Future[Llama]":
        def load() -> "Llama":
            # Spinning threads stall one another while the project's tests use the same cores.
            os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
            try:
                from stepstack.model.local.llama import Llama
            except (ImportError, OSError, RuntimeError) as error:
                raise UsageError(f"llama-cpp-python does not load ({error}). {_INSTALL}") from None
            llama = Llama(
                file,
                self.window,
                lambda: threading.main_thread().is_alive() and not self._closed.cancelled,
            )
            self._window.told = llama.window
            return llama

        if self._loading is None:
            # Not a daemon thread: llama.cpp crashes if the process exits under it.
            loader = ThreadPoolExecutor(1, "stepstack-load")
            self._loading = loader.submit(load)
            loader.shutdown(wait=False)
        return self._loading

    def _reply_limit(self, prompt_tokens: int, max_tokens: int, window: int) -> int:
        room = window - prompt_tokens
        if room >= min(max_tokens, _SHORTEST_REPLY):
            return min(max_tokens, room)
        problem = f"A prompt of {prompt_tokens:,} tokens does not fit {self.name}'s {window:,}."
        if self._window.shrink(None, window):
            raise WindowOverflow(problem)
        raise EndpointError(f"{problem} Raise STEPSTACK_CONTEXT_TOKENS, or use another model.")


def _prompt(llama: "Llama", messages: Sequence[Message]) -> str:
    from jinja2 import TemplateError
    from llama_cpp.llama_chat_format import Jinja2ChatFormatter

    if messages[-1].role == "assistant":
        return _prompt(llama, messages[:-1]) + messages[-1].text
    first, last = llama.ends
    for variant in (messages, without_system_role(messages)):
        try:
            turns = [{"role": each.role, "content": each.text} for each in variant]
            template = Jinja2ChatFormatter(llama.template or _CHATML, last, first)
            return str(template(messages=turns, enable_thinking=False).prompt)
        except (TemplateError, ValueError) as error:
            reason = str(error)
    raise EndpointError(f"The model's chat template fails ({reason}). Use another GGUF file.")
