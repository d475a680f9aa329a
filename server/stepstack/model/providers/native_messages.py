"""Converts messages to and from pydantic-ai's, keeping ids and signatures in `provider_data`.

That data is stored under the API's name, so a run that is resumed on another API leaves it out.
"""

import base64
import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai import messages as ai
from pydantic_core import to_jsonable_python

from stepstack.core.messages import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult
from stepstack.model.providers.adapter import with_unique_ids

_PART_FIELDS = ("id", "signature", "provider_name", "provider_details")
_RESPONSE_FIELDS = (
    "model_name",
    "provider_name",
    "provider_url",
    "canonical_system",
    "provider_details",
)


def to_library(messages: Sequence[Message], api: str) -> list[ai.ModelMessage]:
    """Return the conversation, without a prefill, which these APIs refuse."""
    if messages[-1].role == "assistant":
        messages = messages[:-1]
    converted: list[ai.ModelMessage] = []
    for message in messages:
        if message.role == "assistant":
            parts = list(_response_parts(message, api))
            converted.append(ai.ModelResponse(parts, **message.provider_data.get(api, {})))
        elif converted and isinstance(last := converted[-1], ai.ModelRequest):
            last.parts = [*last.parts, _request_part(message)]
        else:
            converted.append(ai.ModelRequest([_request_part(message)]))
    return converted


def from_library(response: ai.ModelResponse, api: str, *, truncated: bool) -> Message:
    """Return the response as a message that can be stored as JSON."""
    parts: list[Part] = []
    for part in response.parts:
        data = {api: _fields(part, _PART_FIELDS)}
        if isinstance(part, ai.TextPart):
            parts.append(Text(part.content, data))
        elif isinstance(part, ai.ThinkingPart):
            parts.append(Reasoning(part.content, data))
        elif isinstance(part, ai.ToolCallPart):
            written = part.args or ("" if truncated else "{}")
            text = written if isinstance(written, str) else json.dumps(written, ensure_ascii=False)
            parts.append(ToolCall(part.tool_call_id, part.tool_name, text, data))
    return Message("assistant", with_unique_ids(parts), {api: _fields(response, _RESPONSE_FIELDS)})


def _request_part(message: Message) -> ai.ModelRequestPart:
    if message.role == "system":
        return ai.SystemPromptPart(message.text)
    content: str | list[str | ai.BinaryContent] = message.text
    if message.images:
        content = [
            ai.BinaryContent(base64.b64decode(part.base64), media_type=part.media_type)
            if isinstance(part, Image)
            else part.text
            for part in message.parts
            if isinstance(part, Image) or (isinstance(part, Text | ToolResult) and part.text)
        ]
    for part in message.parts:
        if isinstance(part, ToolResult):
            outcome: Any = "failed" if part.failed else "success"
            return ai.ToolReturnPart(part.name, content, part.call_id, outcome=outcome)
    return ai.UserPromptPart(content)


def _response_parts(message: Message, api: str) -> Iterator[ai.ModelResponsePart]:
    for part in message.parts:
        match part:
            case Text(text, data) if text or api in data:
                yield ai.TextPart(text, **data.get(api, {}))
            case Reasoning(text, data) if api in data:
                yield ai.ThinkingPart(text, **data[api])
            case ToolCall(call_id, name, arguments, data):
                yield ai.ToolCallPart(name, arguments, call_id, **data.get(api, {}))


def _fields(source: object, names: Sequence[str]) -> dict[str, Any]:
    values = {name: getattr(source, name, None) for name in names}
    return {name: to_jsonable_python(value) for name, value in values.items() if value}
