"""A model behind an OpenAI-compatible endpoint."""

import concurrent.futures
import difflib
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import EndpointError, ToolsUnsupported, UsageError, WindowOverflow
from stepstack.core.events import Activity, Notice
from stepstack.core.findings import SetupNote
from stepstack.core.messages import WITHHELD, Completion, ModelRequest, Usage
from stepstack.core.settings import Settings
from stepstack.core.tokens import estimate_tokens
from stepstack.model import background
from stepstack.model.outgoing import OutgoingFilter, Prompt
from stepstack.model.profile import ModelProfile, profile_of
from stepstack.model.protocol import Emit
from stepstack.model.providers.adapter import Attempt, Reply
from stepstack.model.providers.address import Address
from stepstack.model.providers.chat import ChatAdapter
from stepstack.model.providers.discovery import Discovery, discover
from stepstack.model.providers.failures import Failure, problem_and_fix
from stepstack.model.providers.quirks import Quirks, load_quirks, quirks_file, save_quirks
from stepstack.model.providers.retries import Retries
from stepstack.model.stream_buffer import StreamBuffer
from stepstack.model.window import Window, was_cut

if TYPE_CHECKING:
    from stepstack.model.providers.http_client import HttpClient

_THINKING_TOKENS = 24_000
_WINDOW_PATIENCE = 1.5
"""Seconds. Reading `window` cannot be cancelled, so it must not wait long for a slow server."""


@dataclass
class _Call:
    """One completion, over all its attempts."""

    model: str
    prompt: Prompt
    max_tokens: int
    temperature: float | None
    emit: Emit
    retries: Retries = field(default_factory=Retries)
    usage: Usage = field(default_factory=Usage)
    cost: float = 0
    unexplained_ends: int = 0


class EndpointModel:
    def __init__(self, settings: Settings, address: Address, scrub: Callable[[str], str]) -> None:
        self._settings = settings
        self._address = address
        self._filter = OutgoingFilter(scrub)
        self._window = Window(settings.context_tokens)
        self._found = Discovery(settings.model)
        self._known_quirks: Quirks | None = None
        self._took_tools = False
        self._tools_suspected = False
        self._gives_finish_reasons: bool | None = None
        self._previous_prompt = Prompt((), (), 0)
        self._lock = threading.RLock()
        self._http: Future[HttpClient] | None = None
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
        quirks = self._quirks()
        return replace(
            profile_of(self._settings, self.name),
            takes_tools="tools" not in quirks.refused and not self._tools_suspected,
            longest_reply=quirks.longest_reply,
        )

    def warm(self) -> None:
        self._discover()

    def close(self) -> None:
        def close_http(http: "Future[HttpClient]") -> None:
            if not http.exception():
                http.result().close()

        if self._http:
            self._http.add_done_callback(close_http)

    def describe(self) -> list[SetupNote]:
        found = self._discover(again=True).result()
        notes = [SetupNote("endpoint", "ok", self._address.url)]
        if found.failure:
            problem, fix = problem_and_fix(found.failure)
            # Some servers complete chats and list nothing.
            unlisted = found.failure.kind == "not-api" and found.model
            told = self._safe(f"{self._address.url} {problem}")
            notes = [SetupNote("endpoint", "warning" if unlisted else "error", told, fix)]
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
        fix = "Set STEPSTACK_CONTEXT_TOKENS if the model's window is another size."
        return [*notes, SetupNote("window", "ok", f"{size}, assumed", fix)]

    def complete(self, request: ModelRequest, emit: Emit, cancel: CancelToken) -> Completion:
        emit(Activity("Waiting for the model"))
        http = background.wait(self._connect(), cancel)
        adapter = ChatAdapter(http, self._settings.request_timeout)
        model = self._model(cancel)
        prompt = self._filter.prompt(request)
        call = _Call(model, prompt, request.max_tokens, request.temperature, emit)
        quirks = self._quirks()
        before = repr(quirks)
        while True:
            limit = self._limit(call, quirks)
            attempt = quirks.attempt(prompt, limit, self._parameters(call, quirks))
            buffer = StreamBuffer(emit, request.stop)
            try:
                reply = adapter.send(attempt, buffer, cancel)
                if self._is_usable(reply, buffer, call, quirks, limit):
                    break
                buffer.retract()
            except Failure as failure:
                buffer.retract()
                cancel.sleep(self._recover(failure, call, quirks, attempt, limit))
        self._took_tools |= bool(prompt.tools)
        if prompt.tools and "tools" in quirks.refused:
            quirks.refused.remove("tools")
        if repr(quirks) != before:
            self._save_quirks()
        if self._found.worth_asking_again:
            self._discover(again=True)
        return Completion(reply.message, call.usage, reply.truncated, call.cost)

    def _quirks(self) -> Quirks:
        if self._found.model is None:
            return Quirks()
        with self._lock:
            self._known_quirks = self._known_quirks or load_quirks(self._quirks_file())
            return self._known_quirks

    def _quirks_file(self) -> Path:
        return quirks_file(self._settings.folders.cache, self._address.url, self.name)

    def _save_quirks(self) -> None:
        save_quirks(self._quirks_file(), self._quirks())

    def _connect(self) -> "Future[HttpClient]":
        def connect() -> "HttpClient":
            from stepstack.model.providers.http_client import HttpClient

            try:
                return HttpClient(
                    self._address, self._settings.api_key, self._settings.request_timeout
                )
            except (ImportError, OSError, ValueError) as error:
                raise UsageError(
                    self._safe(f"The HTTP client cannot be set up ({error}).")
                    + " Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
                ) from None

        with self._lock:
            self._http = self._http or background.start(connect)
            return self._http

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

    def _limit(self, call: _Call, quirks: Quirks) -> int:
        if not quirks.thinks:
            return call.max_tokens
        limit = call.max_tokens + _THINKING_TOKENS
        if window := self._window.known:
            limit = min(limit, window - call.prompt.tokens - 64)
        return max(limit, call.max_tokens)

    def _parameters(self, call: _Call, quirks: Quirks) -> dict[str, Any]:
        parameters: dict[str, Any] = {"model": call.model}
        if call.temperature is not None:
            parameters["temperature"] = call.temperature
        # A small window has no room to think in, and small models think for minutes.
        if "smollm" in call.model.lower() or (quirks.thinks and self._window.tokens <= 16_384):
            parameters["chat_template_kwargs"] = {"enable_thinking": False}
        return parameters

    def _is_usable(
        self, reply: Reply, buffer: StreamBuffer, call: _Call, quirks: Quirks, limit: int
    ) -> bool:
        """False asks for another attempt at once."""
        self._require_ending(reply, call)
        counts, message = reply.counts, reply.message
        written = message.text + "".join(each.arguments for each in message.tool_calls)
        reasoning_tokens = counts.reasoning or len(buffer.reasoning) // 4
        usage = Usage(
            counts.prompt or call.prompt.tokens,
            counts.completion or estimate_tokens(written) + reasoning_tokens,
            estimated=not (counts.prompt and counts.completion),
            cached_tokens=counts.cache_read,
        )
        call.usage += usage
        by_settings = (
            usage.prompt_tokens * self._settings.price_input
            + usage.completion_tokens * self._settings.price_output
        ) / 1e6
        call.cost += by_settings if counts.cost is None else counts.cost
        suspicious = counts.prompt < call.prompt.tokens * 0.6
        if suspicious and was_cut(call.prompt.text, counts.prompt, self._previous_prompt.text):
            said = f"it read only {counts.prompt:,} tokens of about {call.prompt.tokens:,}"
            raise Failure("overflow", said, detail=f"n_ctx {max(counts.prompt, 1024)}")
        self._previous_prompt = call.prompt
        starved = reply.truncated and not message.text.strip() and not message.tool_calls
        if starved and quirks.thinks and limit >= self._limit(call, quirks):
            raise EndpointError(
                f"{call.model} spent all {limit:,} tokens thinking and gave no reply. Turn its "
                "thinking down on the server, give it a larger window, or use another model."
            )
        quirks.thinks = quirks.thinks or starved or reasoning_tokens > 10
        if starved:
            call.emit(Notice(f"{call.model} used up its tokens thinking. Asking again with more."))
        return not starved

    def _require_ending(self, reply: Reply, call: _Call) -> None:
        """A stream with no finish reason was cut short, unless this server never gives one."""
        if reply.finished:
            self._gives_finish_reasons = True
            return
        has_content = reply.message.text or reply.message.tool_calls
        if reply.closed and has_content and not self._gives_finish_reasons:
            call.unexplained_ends += 1
            if call.unexplained_ends > 1 or self._gives_finish_reasons is False:
                self._gives_finish_reasons = False
                return
        raise Failure("dropped", "the stream ended early")

    def _recover(
        self, failure: Failure, call: _Call, quirks: Quirks, attempt: Attempt, limit: int
    ) -> float:
        """Returns the seconds to wait before the next attempt, if there is to be one."""
        if failure.kind == "overflow":
            stated = failure.window
            if stated and limit > call.max_tokens and not self._window.known:
                self._window.learnt = stated
                if call.prompt.tokens + call.max_tokens <= stated:
                    return 0  # Only the room added for thinking was too much.
            elif not self._window.shrink(stated, call.prompt.tokens + call.max_tokens):
                raise self._error(failure)
            raise WindowOverflow(
                self._safe(f"The prompt did not fit {call.model}'s window ({failure.said}).")
                + f" The window is now taken as {self._window.tokens:,} tokens."
            )
        if refused := self._learn(failure, call, quirks, attempt):
            call.emit(Notice(f"The endpoint does not take {refused}. Asking again without it."))
            return 0
        pause = call.retries.pause_after(failure)
        if pause is None:
            raise self._error(failure, call.retries.count)
        problem = self._safe(f"The endpoint {problem_and_fix(failure)[0]}.")
        call.emit(Notice(f"{problem} Retry {call.retries.count} in {pause:.1f} s."))
        return pause

    def _learn(self, failure: Failure, call: _Call, quirks: Quirks, attempt: Attempt) -> str | None:
        """Return what the endpoint refused, if the request can do without it."""
        if failure.refuses_images and any(each.images for each in attempt.messages):
            if any(each.needs_images for each in attempt.messages):
                raise EndpointError(
                    self._safe(f"{call.model} cannot see images ({failure.said}).")
                    + " Leave the image out of the request, or use a model that can."
                )
            quirks.refused.append("images")
            return "images"
        blames_tools = attempt.tools and failure.refuses_tools
        in_combination = re.search("with (stream|reasoning_effort)", failure.detail)
        # llama.cpp reports a chat template's complaint with status 500.
        adaptable = failure.kind == "refused" or re.search("role|prefill", failure.detail)
        may_adapt = in_combination or (adaptable and not blames_tools)
        if may_adapt and (refused := quirks.learn(attempt, failure.detail)):
            return refused
        is_first_turn = all(each.role != "assistant" for each in attempt.messages)
        unexplained = failure.kind == "refused" and is_first_turn and not self._took_tools
        # Tools stay under suspicion only if a request without them fares better.
        self._tools_suspected = bool(attempt.tools and unexplained) or (
            self._tools_suspected and failure.kind != "refused"
        )
        if blames_tools:
            self._tools_suspected = False
            quirks.refused.append("tools")
            self._save_quirks()
        if blames_tools or (attempt.tools and unexplained):
            raise ToolsUnsupported(
                self._safe(f"The endpoint refused tools for {call.model} ({failure.said}).")
                + " Set STEPSTACK_PROTOCOL to text or auto, or use another model."
            )
        return None

    def _error(self, failure: Failure, attempts: int = 1) -> EndpointError:
        problem, fix = problem_and_fix(failure)
        if failure.kind == "model":
            problem = problem.replace("this model", f"the model {self.name}", 1)
            fix = self._choose_a_model()
        elif failure.kind == "key" and not self._settings.api_key:
            problem = problem.replace("refused the", "needs an", 1)
        elif failure.retry_after:
            fix = f"It asks for a wait of {failure.retry_after:,.0f} s. {fix}"
        tried = f" Tried {attempts} times." if attempts > 1 else ""
        told = self._safe(f"The endpoint {self._address.url} {problem}.")
        return EndpointError(f"{told}{tried} {fix}")

    def _safe(self, text: str) -> str:
        """Servers echo keys in their errors, at any length."""
        if key := self._settings.api_key:
            text = text.replace(key, WITHHELD) if len(key) > 7 else text
        text = self._filter.text(text)
        return text if len(text) <= 500 else text[:500] + "…)."
