"""Gets one completion from an endpoint, over as many attempts as it takes."""

import random
import re
from collections import Counter
from dataclasses import replace
from typing import Any

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import EndpointError, ToolsUnsupported, WindowOverflow
from stepstack.core.events import Notice
from stepstack.core.messages import Completion, ModelRequest, Usage
from stepstack.core.tokens import estimate_tokens
from stepstack.model import background
from stepstack.model.model_protocol import Emit
from stepstack.model.providers.adapter import Adapter, AdapterReply, Attempt, Counts
from stepstack.model.providers.catalogue import cost_by_settings
from stepstack.model.providers.endpoint import Endpoint
from stepstack.model.providers.http_failures import Failure, Kind, problem_and_fix
from stepstack.model.stream_buffer import StreamBuffer
from stepstack.model.window import was_cut

_THINKING_TOKENS = 24_000
_LARGEST_WINDOW_WITHOUT_THINKING = 16_384
_SHORTEST_USEFUL_REPLY = 1000
_ATTEMPTS: dict[Kind, int] = {"busy": 6, "dropped": 5, "silent": 3, "unreachable": 3}
_MOST_ATTEMPTS = 8
_MOST_LOWERED_LIMITS = 2
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 90


class RetryLoop:
    def __init__(
        self, endpoint: Endpoint, request: ModelRequest, emit: Emit, cancel: CancelToken
    ) -> None:
        self._endpoint = endpoint
        self._request = request
        self._emit = emit
        self._cancel = cancel
        self._model = endpoint.model_name
        self._quirks = endpoint.quirks
        self._prompt = endpoint.filter.prompt(request)
        self._usage = Usage()
        self._cost = 0.0
        self._failures = Counter[Kind]()
        self._unexplained_ends = 0
        self._starvations = 0
        self._lowered_limits = 0
        self._may_add_room = True

    def complete(self, adapter: Adapter) -> Completion:
        """Return the first usable reply, with the usage and cost of all attempts."""
        endpoint, quirks = self._endpoint, self._quirks
        before = repr(quirks)
        while True:
            address = endpoint.address
            attempt = quirks.attempt(self._prompt, self._limit(), self._parameters())
            buffer = StreamBuffer(self._emit, self._request.stop)
            try:
                reply = adapter.send(attempt, buffer, self._cancel)
                if self._is_usable(reply, attempt, buffer.reasoning):
                    break
                buffer.retract()
            except Failure as failure:
                buffer.retract()
                self._ask_server_again(failure)
                if endpoint.address == address:
                    self._recover(failure, attempt)
        if self._prompt.tools:
            endpoint.took_tools = True
            quirks.refused = [name for name in quirks.refused if name != "tools"]
        if reply.truncated:
            endpoint.allowed_reply = None  # Credit may have been added since.
        if repr(quirks) != before:
            endpoint.save_quirks()
        if endpoint.found.worth_asking_again:
            endpoint.discover(again=True)
        return Completion(reply.message, self._usage, reply.truncated, self._cost)

    @property
    def _thinks(self) -> bool:
        endpoint = self._endpoint
        asked_to = endpoint.settings.reasoning_effort not in ("auto", "none")
        usually = endpoint.found.thinks or endpoint.address.api != "chat"
        return self._quirks.thinks or asked_to or usually

    def _limit(self) -> int:
        """Return the token limit: the reply's, plus room for thinking if that fits."""
        endpoint, wanted = self._endpoint, self._request.max_tokens
        limit = wanted + (_THINKING_TOKENS if self._thinks and self._may_add_room else 0)
        if window := endpoint.window.known:
            limit = max(wanted, min(limit, window - self._prompt.tokens - 64))
        return min(limit, endpoint.longest_reply or limit)

    def _parameters(self) -> dict[str, Any]:
        endpoint, settings = self._endpoint, self._endpoint.settings
        parameters: dict[str, Any] = {"model": self._model}
        own = settings.temperature
        temperature = self._request.temperature if own is None else own
        if temperature is not None:
            parameters["temperature"] = temperature
        if settings.reasoning_effort != "auto":
            parameters["reasoning_effort"] = settings.reasoning_effort
        if endpoint.address.api != "chat":
            return parameters | {"summary": True}
        if self._prompt.tools and "claude" in self._model.lower():
            parameters["cache_control"] = {"type": "ephemeral"}  # Claude caches only when asked.
        # A small window has no room to think in, and small models think for minutes.
        no_room = self._thinks and endpoint.window.tokens <= _LARGEST_WINDOW_WITHOUT_THINKING
        by_default = settings.reasoning_effort == "auto" and (
            no_room or "smollm" in self._model.lower()
        )
        if by_default and endpoint.found.is_ollama:
            parameters["reasoning_effort"] = "none"
        elif by_default or (settings.reasoning_effort == "none" and endpoint.found.self_hosted):
            parameters["chat_template_kwargs"] = {"enable_thinking": False}
        return parameters

    def _is_usable(self, reply: AdapterReply, attempt: Attempt, reasoning: str) -> bool:
        """Charge for the reply and check it. False asks for another attempt at once."""
        self._require_ending(reply)
        message = reply.message
        reasoning_tokens = reply.counts.reasoning or len(reasoning) // 4
        self._charge(reply, reasoning_tokens)
        self._require_whole_prompt(reply.counts.prompt)
        starved = reply.truncated and not message.text.strip() and not message.tool_calls
        if not starved:
            self._quirks.thinks |= reasoning_tokens > 10
            return True
        knew = self._thinks
        self._quirks.thinks = True
        self._ask_server_again()
        again = self._quirks.attempt(self._prompt, self._limit(), self._parameters())
        self._starvations += 1
        if (knew and again.parameters == attempt.parameters) or self._starvations > 2:
            raise EndpointError(
                f"{self._model} spent all {self._limit():,} tokens thinking and gave no reply. "
                "Lower the reasoning_effort setting, give the model a larger window, or use "
                "another one."
            )
        self._emit(Notice(f"{self._model} used up its tokens thinking. Asking again with more."))
        return False

    def _require_ending(self, reply: AdapterReply) -> None:
        """Raise Failure for a stream with no finish reason, unless this server never gives one."""
        endpoint = self._endpoint
        if reply.finished:
            endpoint.gives_finish_reasons = True
            return
        has_content = reply.message.text or reply.message.tool_calls
        if reply.closed and has_content and not endpoint.gives_finish_reasons:
            self._unexplained_ends += 1
            if self._unexplained_ends > 1 or endpoint.gives_finish_reasons is False:
                endpoint.gives_finish_reasons = False
                return
        raise Failure("dropped", "the stream ended early")

    def _require_whole_prompt(self, counted: int) -> None:
        """Raise Failure if the server counted so few tokens that it must have cut the prompt."""
        endpoint, prompt = self._endpoint, self._prompt
        may_cut = endpoint.address.api == "chat" or not endpoint.address.provider
        # Most counts are near the estimate, and those need no scan of a long conversation.
        suspicious = may_cut and counted < prompt.tokens * 0.6
        if suspicious and was_cut(prompt.text, counted, endpoint.previous_prompt.text):
            said = f"it read only {counted:,} tokens of about {prompt.tokens:,}"
            raise Failure("overflow", said, detail=f"n_ctx {max(counted, 1024)}")
        endpoint.previous_prompt = prompt

    def _charge(self, reply: AdapterReply, reasoning_tokens: int) -> None:
        told, message = reply.counts, reply.message
        written = message.text + "".join(call.arguments for call in message.tool_calls)
        counts = replace(
            told,
            prompt=told.prompt or self._prompt.tokens,
            completion=told.completion or estimate_tokens(written) + reasoning_tokens,
        )
        estimated = not (told.prompt and told.completion)
        self._usage += Usage(counts.prompt, counts.completion, estimated, counts.cache_read)
        self._cost += self._cost_of(counts)

    def _cost_of(self, counts: Counts) -> float:
        endpoint, settings = self._endpoint, self._endpoint.settings
        if counts.cost is not None:
            endpoint.reports_cost = True
            return counts.cost
        if settings.price_input or settings.price_output or endpoint.found.self_hosted:
            return cost_by_settings(counts, settings)
        entry = background.wait(endpoint.catalogue(), self._cancel)
        return entry.cost(counts) if entry else 0

    def _ask_server_again(self, failure: Failure | None = None) -> None:
        """Refresh what the server tells, if that may change the next attempt.

        A request makes Ollama load the model, and only then does it tell the real window.
        """
        endpoint = self._endpoint
        is_lost = failure is not None and failure.kind == "not-api"
        if is_lost or endpoint.found.is_ollama:
            background.wait(endpoint.discover(again=True), self._cancel)

    def _recover(self, failure: Failure, attempt: Attempt) -> None:
        """Prepare the next attempt, or raise the error that ends the completion."""
        endpoint = self._endpoint
        if self._lower_limit(failure, attempt.limit):
            return
        if failure.kind == "overflow":
            self._refit(failure, attempt.limit)
        elif refused := self._learn(failure, attempt):
            self._emit(Notice(f"The endpoint does not take {refused}. Asking again without it."))
        else:
            # A server that lists its models is an API, so what it cannot find is the model.
            unlisted = endpoint.found.served and not endpoint.found.is_served
            if failure.status == 404 and failure.kind == "not-api" and unlisted:
                failure.kind = "model"
            pause = self._pause_after(failure)
            problem = endpoint.shown(f"The endpoint {problem_and_fix(failure)[0]}.")
            self._emit(Notice(f"{problem} Retry {self._failures.total()} in {pause:.1f} s."))
            self._cancel.sleep(pause)

    def _pause_after(self, failure: Failure) -> float:
        """Return the seconds to wait before a retry. Raises EndpointError to give up."""
        self._failures[failure.kind] += 1
        times, total = self._failures[failure.kind], self._failures.total()
        pause = failure.retry_after
        if pause is None:
            pause = _FIRST_PAUSE * 2.0 ** (times - 1) * random.uniform(0.8, 1)
        is_last = times >= _ATTEMPTS.get(failure.kind, 1) or total >= _MOST_ATTEMPTS
        if is_last or pause > _LONGEST_PAUSE:
            raise self._endpoint.error(failure, total)
        return pause

    def _lower_limit(self, failure: Failure, limit: int) -> bool:
        """Lower the token limit, if it alone was more than the key's credit or rate allows."""
        allowed = failure.allowed_reply(limit)
        least = min(self._request.max_tokens, _SHORTEST_USEFUL_REPLY)
        if not least <= allowed < limit or self._lowered_limits >= _MOST_LOWERED_LIMITS:
            return False
        self._lowered_limits += 1
        # The margin lets the next, longer prompt through as well.
        self._endpoint.allowed_reply = allowed = max(least, allowed * 9 // 10)
        self._emit(Notice(f"The key allows a reply of only {allowed:,} tokens. Asking for that."))
        return True

    def _refit(self, failure: Failure, limit: int) -> None:
        """Give up the room for thinking if that is enough, and else shrink the window and raise."""
        endpoint, window = self._endpoint, self._endpoint.window
        stated, needed = failure.window, self._prompt.tokens + self._request.max_tokens
        has_added_room = limit > self._request.max_tokens
        if stated and has_added_room and (needed <= stated or not window.known):
            self._may_add_room = window.known is None or stated < window.tokens
            window.learnt = stated
            if needed <= stated:
                return
        elif not window.shrink(stated, needed):
            raise endpoint.error(failure)
        raise WindowOverflow(
            endpoint.shown(f"The prompt did not fit {self._model}'s window ({failure.said}).")
            + f" The window is now taken as {window.tokens:,} tokens."
        )

    def _learn(self, failure: Failure, attempt: Attempt) -> str | None:
        """Return what the endpoint refused, if the request can do without it."""
        if failure.refuses_images and any(each.images for each in attempt.messages):
            if any(each.needs_images for each in attempt.messages):
                raise EndpointError.of_setting(
                    "model",
                    self._endpoint.shown(f"{self._model} cannot see images ({failure.said})."),
                    "Leave the image out of the request, or use a model that can.",
                )
            self._quirks.refused.append("images")
            return "images"
        blames_tools = bool(attempt.tools) and failure.refuses_tools
        in_combination = re.search("with (stream|reasoning_effort)", failure.detail)
        # llama.cpp reports a chat template's complaint with status 500.
        adaptable = failure.kind == "refused" or re.search("role|prefill", failure.detail)
        may_adapt = in_combination or (adaptable and not blames_tools)
        if may_adapt and (refused := self._quirks.learn(attempt, failure.detail)):
            return refused
        if blames_tools:
            self._quirks.refused.append("tools")
            self._endpoint.save_quirks()
        if blames_tools or self._suspect_tools(failure, attempt):
            better = "STEPSTACK_API to responses, or " * ("v1/responses" in failure.detail)
            problem = f"The endpoint refused tools for {self._model} ({failure.said})."
            raise ToolsUnsupported(
                f"{self._endpoint.shown(problem)} Set {better}STEPSTACK_PROTOCOL to text or auto."
            )
        return None

    def _suspect_tools(self, failure: Failure, attempt: Attempt) -> bool:
        """Check whether a refusal that names no cause may be a compatible server's, of tools.

        The suspicion is dropped when a request without tools is refused too.
        """
        endpoint = self._endpoint
        if failure.kind != "refused" or endpoint.took_tools or endpoint.address.api != "chat":
            return False
        is_first_turn = all(each.role != "assistant" for each in attempt.messages)
        endpoint.tools_suspected = bool(attempt.tools) and is_first_turn
        return endpoint.tools_suspected
