"""One reply, put together from whatever shape of events the server sends."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from stepstack.core.messages import Usage
from stepstack.core.tokens import estimate_tokens
from stepstack.model.providers.failures import Failure, failure_from
from stepstack.model.stream_buffer import StreamBuffer

DONE = object()
"""The event for a stream's `[DONE]` line."""

_OUT_OF_TOKENS = ("length", "max_tokens", "model_length", "max_output_tokens")


@dataclass
class Reading:
    text: str = ""
    finish: str | None = None
    closed: bool = False
    """The stream was ended in good order, with or without a reason."""
    prompt_tokens: int | None = None
    """With those that came from a cache."""
    completion_tokens: int | None = None
    reasoning_tokens: int = 0

    @property
    def truncated(self) -> bool:
        return self.finish in _OUT_OF_TOKENS

    def usage(self, prompt_estimate: int) -> Usage:
        return Usage(
            self.prompt_tokens or prompt_estimate,
            self.completion_tokens or estimate_tokens(self.text) + self.reasoning_tokens,
            estimated=not (self.prompt_tokens and self.completion_tokens),
        )


def read_reply(events: Iterable[Any], transcript: StreamBuffer) -> Reading:
    reading = Reading()
    try:
        for event in events:
            reading.closed = event is DONE
            if isinstance(event, dict):
                _take(event, reading, transcript)
            if transcript.stopped:
                reading.finish = "stop"
                break
    except Failure as failure:
        # Once the reply has finished, only its usage can be lost.
        if not reading.finish or failure.kind not in ("silent", "dropped"):
            raise
    if reading.finish == "content_filter":
        raise Failure("filtered", "a content filter stopped it")
    if reading.finish in ("error", "abort", "insufficient_system_resource"):
        raise Failure("dropped", f"it ended with `{reading.finish}`")
    reading.text = transcript.finish()
    reading.reasoning_tokens = reading.reasoning_tokens or transcript.reasoning_size // 4
    return reading


def _take(event: dict[str, Any], reading: Reading, transcript: StreamBuffer) -> None:
    if event.get("error") or event.get("object") == "error":
        raise failure_from(200, event, {})
    match event:
        case {"choices": [dict(choice), *_]}:
            delta = choice.get("delta") or choice.get("message")
            if isinstance(delta, dict):
                _take_text(delta, transcript)
            if choice.get("finish_reason"):
                reading.finish = str(choice["finish_reason"]).lower()
    usage = event.get("usage")
    if isinstance(usage, dict):
        if prompt := _count(usage, "prompt_tokens"):
            cached = _count(usage.get("prompt_tokens_details"), "cached_tokens")
            # Most servers count cached tokens within the prompt's, and some beside them.
            reading.prompt_tokens = prompt + cached if cached > prompt else prompt
        reading.completion_tokens = _count(usage, "completion_tokens") or reading.completion_tokens
        reading.reasoning_tokens = _count(
            usage.get("completion_tokens_details"), "reasoning_tokens"
        )


def _take_text(delta: dict[str, Any], transcript: StreamBuffer) -> None:
    reasoning = delta.get("reasoning_content") or delta.get("reasoning")
    if isinstance(reasoning, str):
        transcript.add_reasoning(reasoning)
    content = delta.get("content") or delta.get("refusal")
    for part in content if isinstance(content, list) else [content]:
        match part:
            case str(text) | {"type": "text", "text": str(text)}:
                transcript.add(text)
            case {"thinking": thought}:
                transcript.add_reasoning(str(thought))


def _count(fields: Any, name: str) -> int:
    value = fields.get(name) if isinstance(fields, dict) else None
    return max(value, 0) if isinstance(value, int) else 0
