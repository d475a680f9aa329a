"""Puts a chat completion together from whatever shape of events the server sends."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from stepstack.core.cancel import CancelToken
from stepstack.core.messages import Message, Part, Reasoning, Text, ToolCall
from stepstack.model.providers.adapter import (
    AdapterReply,
    Counts,
    Inbox,
    is_cut_off,
    with_unique_ids,
)
from stepstack.model.providers.http_failures import Failure, failure_from
from stepstack.model.stream_buffer import StreamBuffer

API = "chat"
"""The key under which `provider_data` holds the fields that go back to a chat endpoint."""
DONE = object()
"""The event for a stream's `[DONE]` line."""

_USAGE_SECONDS = 2
_REASONING_FIELDS = ("reasoning_content", "reasoning")
_MESSAGE_FIELDS = ("role", "content", "refusal", "tool_calls", "index", *_REASONING_FIELDS)
_CALL_FIELDS = ("index", "id", "type", "function")


def read_reply(inbox: Inbox, buffer: StreamBuffer, cancel: CancelToken) -> AdapterReply:
    """Return the reply that the events make up. Raises Failure."""
    builder = _ReplyBuilder(buffer)
    closed = False
    try:
        for event in inbox.events(buffer, cancel):
            closed = event is DONE
            if isinstance(event, dict):
                builder.take(event)
            if buffer.stopped:
                builder.finish = "stop"
                break
            if builder.finish:
                inbox.patience = min(inbox.patience, _USAGE_SECONDS)
    except Failure as failure:
        # Once the reply has finished, only its usage can be lost.
        if not builder.finish or failure.kind not in ("silent", "dropped"):
            raise
    # OpenRouter may say `stop`, and give the model's own reason beside it.
    truncated = is_cut_off(builder.finish) | is_cut_off(builder.native_finish)
    return AdapterReply(
        builder.message(truncated), builder.counts, bool(builder.finish), closed, truncated
    )


@dataclass
class _PartialCall:
    index: Any
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    own_fields: dict[str, Any] = field(default_factory=dict)

    def is_continued_by(self, call_id: str, name: str) -> bool:
        """Check whether a piece with the same index, or none, belongs to this call."""
        if not name:
            return True
        if call_id and self.id and call_id != self.id:
            return False
        # Some servers repeat the name in each piece, and some give every call one index and id.
        return not self.name or (name == self.name and not _is_json("".join(self.arguments)))


class _ReplyBuilder:
    def __init__(self, buffer: StreamBuffer) -> None:
        self.finish = ""
        self.native_finish = ""
        self.counts = Counts()
        self._buffer = buffer
        self._calls: list[_PartialCall] = []
        self._reasoning: dict[str, list[str]] = {}
        self._own_fields: dict[str, Any] = {}

    def take(self, event: dict[str, Any]) -> None:
        if event.get("error") or event.get("object") == "error":
            raise failure_from(200, event, {})
        match event:
            case {"choices": [dict(choice), *_]}:
                delta = choice.get("delta") or choice.get("message")
                if isinstance(delta, dict):
                    self._take_delta(delta)
                if choice.get("finish_reason") and not self.finish:
                    self._buffer.note_progress()
                self.finish = str(choice.get("finish_reason") or self.finish).lower()
                if native := choice.get("native_finish_reason"):
                    self.native_finish = str(native).lower()
        if isinstance(usage := event.get("usage"), dict):
            _take_usage(usage, self.counts)

    def message(self, truncated: bool) -> Message:
        text = self._buffer.finish()
        parts: list[Part] = [
            Reasoning("".join(pieces), {API: {"field": name}})
            for name, pieces in self._reasoning.items()
            if self._calls or any(pieces)
        ]
        if self._buffer.reasoning.strip() and not any(map(any, self._reasoning.values())):
            parts.append(Reasoning(self._buffer.reasoning))
        if text or not self._calls:
            parts.append(Text(text))
        # Some servers send nothing at all for a call without arguments.
        absent = "" if truncated else "{}"
        parts += [
            ToolCall(
                call.id, call.name, "".join(call.arguments) or absent, _tagged(call.own_fields)
            )
            for call in self._calls
            if call.name or any(call.arguments)
        ]
        return Message("assistant", with_unique_ids(parts), _tagged(self._own_fields))

    def _take_delta(self, delta: dict[str, Any]) -> None:
        thoughts = {n: delta[n] for n in _REASONING_FIELDS if isinstance(delta.get(n), str)}
        for name, thought in thoughts.items():
            self._reasoning.setdefault(name, []).append(thought)
        # A server that fills both fields puts the same text in each.
        self._buffer.add_reasoning(next(filter(None, thoughts.values()), ""))
        content = delta.get("content") or delta.get("refusal")
        for part in content if isinstance(content, list) else [content]:
            match part:
                case str(text) | {"type": "text", "text": str(text)}:
                    self._buffer.add(text)
                case {"thinking": list(pieces)}:
                    texts = (each.get("text") for each in pieces if isinstance(each, dict))
                    self._buffer.add_reasoning("".join(map(str, filter(None, texts))))
                case {"thinking": str(thought)}:
                    self._buffer.add_reasoning(thought)
        calls = delta.get("tool_calls")
        for piece in calls if isinstance(calls, list) else []:
            if isinstance(piece, dict):
                self._take_call(piece)
        if delta.get("reasoning_details"):
            self._buffer.note_progress()
        _merge(self._own_fields, _without(delta, _MESSAGE_FIELDS))

    def _take_call(self, piece: dict[str, Any]) -> None:
        function = piece["function"] if isinstance(piece.get("function"), dict) else {}
        index, call_id = piece.get("index"), str(piece.get("id") or "")
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        candidates = [call for call in self._calls if index is None or call.index == index]
        candidates = [call for call in candidates if call_id and call.id == call_id] or candidates
        is_repeat = candidates and call_id and candidates[-1].id == call_id and not arguments
        if is_repeat or (candidates and candidates[-1].is_continued_by(call_id, name)):
            call = candidates[-1]
        else:
            self._calls.append(call := _PartialCall(index))
            self._buffer.add_arguments(name)
        call.id, call.name = call.id or call_id, call.name or name
        if arguments is not None:
            call.arguments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
            self._buffer.add_arguments(call.arguments[-1])
        own = _without(piece, _CALL_FIELDS)
        _merge(call.own_fields, {**own, "function": _without(function, ("name", "arguments"))})


def _take_usage(usage: dict[str, Any], counts: Counts) -> None:
    details = usage.get("prompt_tokens_details")
    if prompt := _count(usage, "prompt_tokens"):
        counts.cache_read = (
            _count(details, "cached_tokens")
            or _count(usage, "prompt_cache_hit_tokens")
            or _count(usage, "cache_read_input_tokens")
            or _count(usage, "cached_tokens")
        )
        counts.cache_write = _count(details, "cache_write_tokens") or _count(
            usage, "cache_creation_input_tokens"
        )
        # Most servers count cached tokens within the prompt's, and some beside them.
        cached = counts.cache_read + counts.cache_write
        rest = _count(usage, "total_tokens") - prompt - _count(usage, "completion_tokens")
        counts.prompt = prompt + cached if cached > prompt or cached == rest else prompt
    told = _count(usage, "completion_tokens") or counts.completion
    # Gemini and xAI count thinking only in the total.
    hidden = max(0, _count(usage, "total_tokens") - counts.prompt - told) if prompt else 0
    counts.completion = told + hidden
    counts.reasoning = _count(usage.get("completion_tokens_details"), "reasoning_tokens") or hidden
    cost = usage.get("cost")
    if isinstance(cost, int | float) and math.isfinite(cost) and cost >= 0:
        # With the user's own key for the model, OpenRouter's `cost` is only its fee.
        match usage:
            case {"is_byok": True, "cost_details": {"upstream_inference_cost": float(upstream)}}:
                cost += upstream
        counts.cost = cost


def _count(fields: Any, name: str) -> int:
    value = fields.get(name) if isinstance(fields, dict) else None
    return max(value, 0) if isinstance(value, int) else 0


def _merge(whole: dict[str, Any], piece: dict[str, Any]) -> None:
    """Add a piece of a provider's own fields to those that came before it."""
    for name, value in piece.items():
        held = whole.get(name)
        if value is None or value in ("", [], {}):
            continue
        if isinstance(held, dict) and isinstance(value, dict):
            _merge(held, value)
        elif isinstance(value, list):
            items = whole[name] = held if isinstance(held, list) else []
            for item in value:
                if items and _continues(items[-1], item):
                    _merge(items[-1], item)
                else:
                    items.append(item)
        elif isinstance(held, str) and isinstance(value, str):
            # A label is repeated in each piece, while a text goes on.
            whole[name] = held + value if held != value or name in ("text", "summary") else held
        else:
            whole[name] = value


def _continues(earlier: Any, item: Any) -> bool:
    """Check whether two list items are pieces of one text, as in `reasoning_details`."""
    return (
        isinstance(earlier, dict)
        and isinstance(item, dict)
        and item.get("type") in ("reasoning.text", "reasoning.summary")
        and all(earlier.get(name) == item.get(name) for name in ("type", "index"))
        and not earlier.get("signature")
    )


def _without(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def _tagged(fields: dict[str, Any]) -> dict[str, Any]:
    return {API: fields} if fields else {}


def _is_json(text: str) -> bool:
    if not text.rstrip().endswith("}"):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
