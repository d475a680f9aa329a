"""A model behind an OpenAI-compatible endpoint."""

import concurrent.futures
import difflib
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import EndpointError, UsageError, WindowOverflow
from stepstack.core.events import Activity, Notice
from stepstack.core.findings import SetupNote
from stepstack.core.messages import WITHHELD, Completion, Message, ModelRequest, Usage
from stepstack.core.settings import Settings
from stepstack.core.text import printable
from stepstack.core.tokens import estimate_tokens
from stepstack.model import background
from stepstack.model.profile import ModelProfile, profile_of
from stepstack.model.protocol import Emit
from stepstack.model.providers.address import Address
from stepstack.model.providers.dialect import Dialect, dialect_file, load_dialect, save_dialect
from stepstack.model.providers.discovery import Discovery, discover
from stepstack.model.providers.failures import Failure, problem_and_cure
from stepstack.model.providers.reading import Reading, read_reply
from stepstack.model.providers.retries import Retries
from stepstack.model.stream_buffer import StreamBuffer
from stepstack.model.window import Window, was_cut

if TYPE_CHECKING:
    from stepstack.model.providers.wire import Wire

_THINKING_TOKENS = 24_000
_WINDOW_PATIENCE = 1.5
"""Seconds. Reading `window` cannot be cancelled, so it must not wait long for a slow server."""


@dataclass
class _Call:
    """One completion, over all its attempts."""

    model: str
    messages: list[Message]
    prompt: str
    prompt_tokens: int
    max_tokens: int
    temperature: float
    emit: Emit
    retries: Retries = field(default_factory=Retries)
    usage: Usage = field(default_factory=Usage)
    unexplained_ends: int = 0


class EndpointModel:
    def __init__(self, settings: Settings, address: Address, scrub: Callable[[str], str]) -> None:
        self._settings = settings
        self._address = address
        self._scrub = scrub
        self._window = Window(settings.context_tokens)
        self._found = Discovery(settings.model)
        self._dialect: Dialect | None = None
        self._gives_finish_reasons: bool | None = None
        self._previous_prompt = ""
        self._lock = threading.RLock()
        self._wire: Future[Wire] | None = None
        self._discovery: Future[Discovery] | None = None

    @property
    def name(self) -> str:
        return self._found.model or "the endpoint's model"

    @property
    def window(self) -> int:
        discovery = self._discover()
        self._connect().result()
        concurrent.futures.wait([discovery], _WINDOW_PATIENCE)
        return self._window.tokens

    @property
    def profile(self) -> ModelProfile:
        return profile_of(self._settings, self.name)

    def warm(self) -> None:
        self._discover()

    def close(self) -> None:
        def close_wire(wire: "Future[Wire]") -> None:
            if not wire.exception():
                wire.result().close()

        if self._wire:
            self._wire.add_done_callback(close_wire)

    def describe(self) -> list[SetupNote]:
        found = self._discover(again=True).result()
        notes = [SetupNote("endpoint", "ok", self._address.url)]
        if found.failure:
            problem, cure = problem_and_cure(found.failure)
            # Some servers complete chats and list nothing.
            unlisted = found.failure.kind == "not-api" and found.model
            told = self._safe(f"{self._address.url} {problem}")
            notes = [SetupNote("endpoint", "warning" if unlisted else "error", told, cure)]
        is_served = found.model in found.served or f"{found.model}:latest" in found.served
        if found.model is None:
            notes.append(SetupNote("model", "error", "none is set", self._choose_a_model()))
        elif len(found.served) > 1 and not is_served:
            told = f"{found.model}, which the endpoint does not list"
            notes.append(SetupNote("model", "warning", told, self._choose_a_model()))
        elif found.served and not is_served:
            hint = f"The endpoint lists only {found.served[0]}. Some servers take any name."
            notes.append(SetupNote("model", "ok", found.model, hint))
        else:
            notes.append(SetupNote("model", "ok", found.model))
        size = f"{self._window.tokens:,} tokens"
        if self._window.known and not (found.provisional and self._window.told):
            return [*notes, SetupNote("window", "ok", size)]
        cure = "Set STEPSTACK_CONTEXT_TOKENS if the model's window is another size."
        return [*notes, SetupNote("window", "ok", f"{size}, assumed", cure)]

    def complete(self, request: ModelRequest, emit: Emit, cancel: CancelToken) -> Completion:
        emit(Activity("Waiting for the model"))
        wire = background.wait(self._connect(), cancel)
        model = self._model(cancel)
        outgoing = [
            Message.of(each.role, printable(self._scrub(each.text))) for each in request.messages
        ]
        prompt = "\n\n".join(message.text for message in outgoing)
        call = _Call(
            model,
            outgoing,
            prompt,
            estimate_tokens(prompt),
            request.max_tokens,
            request.temperature or 0,
            emit,
        )
        path = dialect_file(self._settings.folders.cache, self._address.url, model)
        dialect = self._dialect = self._dialect or load_dialect(path)
        before = repr(dialect)
        while True:
            limit = self._limit(call, dialect)
            body = dialect.request(outgoing, limit, self._parameters(call, dialect))
            try:
                with closing(wire.chat(body, cancel)) as events:
                    reading = read_reply(events, StreamBuffer(emit, request.stop))
                if self._is_usable(reading, call, dialect, limit):
                    break
            except Failure as failure:
                cancel.sleep(self._recover(failure, call, dialect, body, limit))
        if repr(dialect) != before:
            save_dialect(path, dialect)
        if self._found.worth_asking_again:
            self._discover(again=True)
        cost = (
            call.usage.prompt_tokens * self._settings.price_input
            + call.usage.completion_tokens * self._settings.price_output
        ) / 1e6
        return Completion(
            Message.of("assistant", reading.text), call.usage, reading.truncated, cost
        )

    def _connect(self) -> "Future[Wire]":
        def connect() -> "Wire":
            from stepstack.model.providers.wire import Wire

            try:
                return Wire(self._address, self._settings.api_key, self._settings.request_timeout)
            except (ImportError, OSError, ValueError) as error:
                raise UsageError(
                    self._safe(f"The HTTP client cannot be set up ({error}).")
                    + " Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
                ) from None

        with self._lock:
            self._wire = self._wire or background.start(connect)
            return self._wire

    def _discover(self, *, again: bool = False) -> Future[Discovery]:
        def look() -> Discovery:
            found = discover(self._connect().result().look_up, self._address, self._found.model)
            guessed_in_vain = found.provisional and self._window.configured
            self._window.told = None if guessed_in_vain else found.window or self._window.told
            self._found = found
            return found

        with self._lock:
            if self._discovery is None or (again and self._discovery.done()):
                self._discovery = background.start(look)
            return self._discovery

    def _model(self, cancel: CancelToken) -> str:
        found = self._found
        if found.model is None:
            found = background.wait(self._discover(again=True), cancel)
        if found.model:
            return found.model
        if found.failure and found.failure.kind != "not-api":
            raise self._error(found.failure)
        raise UsageError(f"No model is set for {self._address.url}. {self._choose_a_model()}")

    def _choose_a_model(self) -> str:
        served = self._found.served
        close = difflib.get_close_matches(self._found.model or "", served, 8, cutoff=0)
        names = ", ".join(close) + (", …" if len(served) > len(close) else "")
        return f"Set STEPSTACK_MODEL to {f'one of: {names}' if served else 'the name of a model'}."

    def _limit(self, call: _Call, dialect: Dialect) -> int:
        if not dialect.thinks:
            return call.max_tokens
        limit = call.max_tokens + _THINKING_TOKENS
        if window := self._window.known:
            limit = min(limit, window - call.prompt_tokens - 64)
        return max(limit, call.max_tokens)

    def _parameters(self, call: _Call, dialect: Dialect) -> dict[str, Any]:
        parameters: dict[str, Any] = {"model": call.model, "temperature": call.temperature}
        # A small window has no room to think in, and small models think for minutes.
        if "smollm" in call.model.lower() or (dialect.thinks and self._window.tokens <= 16_384):
            parameters["chat_template_kwargs"] = {"enable_thinking": False}
        return parameters

    def _is_usable(self, reading: Reading, call: _Call, dialect: Dialect, limit: int) -> bool:
        """False asks for another attempt at once."""
        self._require_ending(reading, call)
        call.usage += reading.usage(call.prompt_tokens)
        counted = reading.prompt_tokens or 0
        if was_cut(call.prompt, counted, self._previous_prompt):
            said = f"it read only {counted:,} tokens of about {call.prompt_tokens:,}"
            raise Failure("overflow", said, detail=f"n_ctx {max(counted, 1024)}")
        self._previous_prompt = call.prompt
        starved = reading.truncated and not reading.text.strip()
        if starved and dialect.thinks and limit >= self._limit(call, dialect):
            raise EndpointError(
                f"{call.model} spent all {limit:,} tokens thinking and gave no reply. Turn its "
                "thinking down on the server, give it a larger window, or use another model."
            )
        dialect.thinks = dialect.thinks or starved or reading.reasoning_tokens > 10
        if starved:
            call.emit(Notice(f"{call.model} used up its tokens thinking. Asking again with more."))
        return not starved

    def _require_ending(self, reading: Reading, call: _Call) -> None:
        """A stream with no finish reason was cut short, unless this server never gives one."""
        if reading.finish:
            self._gives_finish_reasons = True
            return
        if reading.closed and reading.text and not self._gives_finish_reasons:
            call.unexplained_ends += 1
            if call.unexplained_ends > 1 or self._gives_finish_reasons is False:
                self._gives_finish_reasons = False
                return
        raise Failure("dropped", "the stream ended early")

    def _recover(
        self, failure: Failure, call: _Call, dialect: Dialect, body: dict[str, Any], limit: int
    ) -> float:
        """Returns the seconds to wait before the next attempt, if there is to be one."""
        if failure.kind == "overflow":
            stated = failure.window
            if stated and limit > call.max_tokens and not self._window.known:
                self._window.learnt = stated
                if call.prompt_tokens + call.max_tokens <= stated:
                    return 0  # Only the room added for thinking was too much.
            elif not self._window.shrink(stated, call.prompt_tokens + call.max_tokens):
                raise self._error(failure)
            raise WindowOverflow(
                self._safe(f"The prompt did not fit {call.model}'s window ({failure.said}).")
                + f" The window is now taken as {self._window.tokens:,} tokens."
            )
        # llama.cpp reports a chat template's complaint with status 500.
        adaptable = failure.kind == "refused" or re.search("role|prefill", failure.detail)
        if adaptable and (refused := dialect.adapt(body, failure.detail)):
            dialect.thinks |= refused == "max_tokens" and "max_completion_tokens" in failure.detail
            call.emit(Notice(f"The endpoint does not take {refused}. Asking again without it."))
            return 0
        pause = call.retries.pause_after(failure)
        if pause is None:
            raise self._error(failure, call.retries.count)
        problem = self._safe(f"The endpoint {problem_and_cure(failure)[0]}.")
        call.emit(Notice(f"{problem} Retry {call.retries.count} in {pause:.1f} s."))
        return pause

    def _error(self, failure: Failure, attempts: int = 1) -> EndpointError:
        problem, cure = problem_and_cure(failure)
        if failure.kind == "model":
            problem = problem.replace("this model", f"the model {self.name}", 1)
            cure = self._choose_a_model()
        elif failure.kind == "key" and not self._settings.api_key:
            problem = problem.replace("refused the", "needs an", 1)
        elif failure.retry_after:
            cure = f"It asks for a wait of {failure.retry_after:,.0f} s. {cure}"
        tried = f" Tried {attempts} times." if attempts > 1 else ""
        told = self._safe(f"The endpoint {self._address.url} {problem}.")
        return EndpointError(f"{told}{tried} {cure}")

    def _safe(self, text: str) -> str:
        """Servers echo keys in their errors, at any length."""
        if key := self._settings.api_key:
            text = text.replace(key, WITHHELD) if len(key) > 7 else text
        text = printable(self._scrub(text))
        return text if len(text) <= 500 else text[:500] + "…)."
