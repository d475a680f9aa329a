"""Sends requests to the Responses, Anthropic and Gemini APIs, through pydantic-ai.

That library is tested against the real services, so it carries their rules. It is slow to import,
and so is each provider's SDK: this module is imported only for these APIs, and imports one SDK.
"""

import asyncio
import hashlib
import json
import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions as ai_errors
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from stepstack.core.cancel import CancelToken
from stepstack.core.messages import Message, Text
from stepstack.model.providers import http_client
from stepstack.model.providers.adapter import END, AdapterReply, Attempt, Counts, Inbox, is_cut_off
from stepstack.model.providers.address import Address
from stepstack.model.providers.http_failures import Failure, failure_from
from stepstack.model.providers.native_messages import from_library, to_library
from stepstack.model.stream_buffer import StreamBuffer

_PLACEHOLDER_KEY = "none"
"""Keeps an SDK from looking for a key of its own. `_prepare` puts the real one in its place."""
_PLAIN_HEADERS = (
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "anthropic-version",
    "anthropic-beta",
)
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")

# A setting that a model does not take is left out by design, which is not worth a warning.
warnings.filterwarnings("ignore", category=ai_errors.UnsupportedSettingWarning)
warnings.filterwarnings("ignore", category=ai_errors.DeprecatedModelWarning)
warnings.filterwarnings("ignore", module=r"pydantic_ai\.|google\.genai\.")
logging.getLogger("google_genai").setLevel(logging.ERROR)


class NativeAdapter:
    """The library is asynchronous, so its requests run on an event loop in a thread of ours."""

    def __init__(self, address: Address, key: str | None, patience: float) -> None:
        self._address = address
        self._patience = patience
        self._headers = http_client.request_headers(address, key)
        self._http = httpx2.AsyncClient(
            transport=httpx2.AsyncHTTPTransport(**http_client.transport_options(address)),
            trust_env=False,
            timeout=http_client.timeout(patience),
            event_hooks={"request": [self._prepare], "response": [_refuse_pages]},
        )
        self._model_named = _OPENERS[address.api](address, self._http)
        self._model: Model | None = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._run_loop, daemon=True, name="stepstack-provider").start()

    def send(self, attempt: Attempt, buffer: StreamBuffer, cancel: CancelToken) -> AdapterReply:
        inbox = Inbox(self._patience)
        receiving = asyncio.run_coroutine_threadsafe(self._receive(attempt, inbox), self._loop)
        try:
            for event in inbox.events(buffer, cancel):
                if isinstance(event, ai.ModelResponse):
                    return self._reply(event, buffer.finish())
                _show(event, buffer)
                if buffer.stopped:
                    return AdapterReply(Message.of("assistant", buffer.finish()), Counts())
        finally:
            receiving.cancel()
        raise Failure("dropped", "the stream ended early")

    def close(self) -> None:
        closing = asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop)
        closing.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))

    def _run_loop(self) -> None:
        self._loop.run_forever()
        self._loop.close()

    async def _shut_down(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._http.aclose()
        await self._loop.shutdown_asyncgens()

    async def _receive(self, attempt: Attempt, inbox: Inbox) -> None:
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=dict(tool.parameters),
                strict=False,
            )
            for tool in attempt.tools
        ]
        try:
            self._model = self._model or self._model_named(attempt.parameters["model"])
            async with model_request_stream(
                self._model,
                to_library(attempt.messages, self._address.api),
                model_settings=self._settings(attempt),
                model_request_parameters=ModelRequestParameters(function_tools=tools),
                instrument=False,
            ) as stream:
                async for event in stream:
                    inbox.put(event)
            inbox.put(stream.get())
        except Exception as error:
            inbox.put(_failure(error))
        finally:
            inbox.put(END)

    def _settings(self, attempt: Attempt) -> ModelSettings:
        sent = attempt.parameters
        # Without tools there is no next turn, so only the system text is worth caching.
        settings: dict[str, Any] = {"cache": True if attempt.tools else {"messages": False}}
        if attempt.limit:
            settings["max_tokens"] = attempt.limit
        if "temperature" in sent:
            settings["temperature"] = sent["temperature"]
        if effort := sent.get("reasoning_effort"):
            settings["thinking"] = False if effort == "none" else effort
        if sent.get("summary") and effort != "none":
            settings["thinking_summary"] = True
        if self._address.api == "responses":
            settings["openai_store"] = False
            # Requests with the same key reach the machine that holds their shared start.
            start = hashlib.sha256(attempt.messages[0].text.encode()).hexdigest()
            settings["openai_prompt_cache_key"] = start[:32]
        if self._address.api == "anthropic" and self._address.provider:
            # Otherwise a long file is sent only once it is whole, which looks like silence.
            settings["anthropic_eager_input_streaming"] = True
        return cast(ModelSettings, settings)

    def _reply(self, response: ai.ModelResponse, text: str) -> AdapterReply:
        raw_reason = (response.provider_details or {}).get("finish_reason")
        reason = f"{response.finish_reason or ''} {raw_reason or ''}".lower().split()
        truncated = is_cut_off(": ".join(dict.fromkeys(reason)))
        message = from_library(response, self._address.api, truncated=truncated)
        if message.text.strip() != text.strip():  # It held think tags.
            others = [part for part in message.parts if not isinstance(part, Text)]
            message = Message("assistant", (*others, Text(text)), message.provider_data)
        usage = response.usage
        counts = Counts(
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.output_tokens,
            usage.output_reasoning_tokens,
            None if usage.cost is None else float(usage.cost),
        )
        finished = bool(reason) and response.state == "complete"
        return AdapterReply(message, counts, finished, closed=False, truncated=truncated)

    async def _prepare(self, request: httpx2.Request) -> None:
        """Send our key and no other. The SDKs add headers from the environment for any address."""
        for name in list(request.headers):
            if name in _KEY_HEADERS or not (name in _PLAIN_HEADERS or self._address.provider):
                del request.headers[name]
        request.headers.update(self._headers)
        request.url = httpx2.URL(self._address.with_query(str(request.url)))


def _open_responses(address: Address, http: httpx2.AsyncClient) -> Callable[[str], Model]:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(
        base_url=address.url, api_key=_PLACEHOLDER_KEY, http_client=http, max_retries=0
    )
    return lambda name: OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))


def _open_anthropic(address: Address, http: httpx2.AsyncClient) -> Callable[[str], Model]:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        base_url=address.root, api_key=_PLACEHOLDER_KEY, http_client=http, max_retries=0
    )
    return lambda name: AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))


def _open_gemini(address: Address, http: httpx2.AsyncClient) -> Callable[[str], Model]:
    from google.genai import Client
    from google.genai.types import HttpOptions, HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    options = HttpOptions(
        base_url=address.url,
        api_version="v1beta",
        httpx_async_client=http,
        # It is never used, but the SDK would set one up with every proxy in the environment.
        httpx_client=httpx2.Client(transport=httpx2.BaseTransport(), trust_env=False),
        retry_options=HttpRetryOptions(attempts=1),
    )
    provider = GoogleProvider(
        client=Client(vertexai=False, api_key=_PLACEHOLDER_KEY, http_options=options)
    )
    return lambda name: GoogleModel(name.removeprefix("models/"), provider=provider)


_OPENERS = {"responses": _open_responses, "anthropic": _open_anthropic, "gemini": _open_gemini}


async def _refuse_pages(response: httpx2.Response) -> None:
    """Raise Failure for a redirect or a web page, which the SDKs would take for an empty reply."""
    is_page = "html" in response.headers.get("content-type", "")
    if 300 <= response.status_code < 400 or (response.is_success and is_page):
        raise failure_from(response.status_code, "<html>", response.headers)


def _show(event: ai.ModelResponseStreamEvent, buffer: StreamBuffer) -> None:
    if isinstance(event, ai.PartStartEvent):
        buffer.note_progress()
    match getattr(event, "delta", None) or (isinstance(event, ai.PartStartEvent) and event.part):
        case ai.TextPart(content=text) | ai.TextPartDelta(content_delta=text):
            buffer.add(text)
        case ai.ThinkingPart(content=thought) | ai.ThinkingPartDelta(content_delta=thought):
            buffer.add_reasoning(thought or "")
        case ai.ToolCallPart(args=arguments) | ai.ToolCallPartDelta(args_delta=arguments):
            written = json.dumps(arguments) if isinstance(arguments, dict) else arguments
            buffer.add_arguments(written or "")


def _failure(error: Exception) -> Failure:
    """Return the failure for whatever the library or an SDK raised."""
    for cause in _causes(error):
        if isinstance(cause, Failure):
            return cause
        if isinstance(cause, ai_errors.ModelHTTPError):
            return failure_from(cause.status_code, cause.body or "no reason", cause.headers or {})
        if isinstance(cause, httpx2.TransportError):
            return http_client.connection_failure(cause)
    if isinstance(error, ai_errors.ContentFilterError):
        return Failure("filtered", error.message)
    if isinstance(error, ai_errors.UserError):
        return Failure("refused", str(error), detail=str(error).lower())
    if isinstance(error, ai_errors.ModelAPIError) and error.in_stream:
        return failure_from(200, error.body or error.message, {})
    return Failure("dropped", f"its answer could not be read: {error}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
