"""Sends requests in the form of OpenAI's chat completions API, which most servers speak."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from stepstack.core.cancel import CancelToken
from stepstack.core.messages import Image, Message, Reasoning, Text, ToolCall, ToolResult
from stepstack.model.providers.adapter import AdapterReply, Attempt, Inbox
from stepstack.model.providers.address import Address
from stepstack.model.providers.chat_reply import API, read_reply
from stepstack.model.stream_buffer import StreamBuffer

if TYPE_CHECKING:
    from stepstack.model.providers.http_client import HttpClient


class ChatAdapter:
    def __init__(self, http: "HttpClient", address: Callable[[], Address], patience: float) -> None:
        self._address = address
        self._http = http
        self._patience = patience

    def send(self, attempt: Attempt, buffer: StreamBuffer, cancel: CancelToken) -> AdapterReply:
        inbox = Inbox(self._patience)
        with self._http.stream(f"{self._address().url}/chat/completions", _body(attempt), inbox):
            return read_reply(inbox, buffer, cancel)

    def close(self) -> None:
        """Do nothing, since the HTTP client belongs to the endpoint."""


def _body(attempt: Attempt) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    for are_results, run in groupby(attempt.messages, lambda message: message.role == "tool"):
        if are_results:
            messages += _results(list(run))
        else:
            messages += [_message(each, bool(attempt.tools)) for each in run]
    body = {"messages": messages, **attempt.parameters}
    if attempt.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in attempt.tools]
    return body


def _message(message: Message, has_tools: bool) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.images:
        sent["content"] = [
            _content(part) for part in message.parts if isinstance(part, Text | Image)
        ]
    if message.tool_calls:
        sent["content"] = message.text or None
        sent["tool_calls"] = [_call(call) for call in message.tool_calls]
    if has_tools or message.tool_calls:
        for part in message.parts:
            if isinstance(part, Reasoning) and API in part.provider_data:
                sent[part.provider_data[API]["field"]] = part.text
        sent |= message.provider_data.get(API, {})
    return sent


def _call(call: ToolCall) -> dict[str, Any]:
    own = call.provider_data.get(API, {})
    function = {**own.get("function", {}), "name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", **own, "function": function}


def _results(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """Yield one turn's results. Their images follow them all, as only a user may send one."""
    shown: list[Text | Image] = []
    for message in messages:
        result = next(part for part in message.parts if isinstance(part, ToolResult))
        yield {"role": "tool", "tool_call_id": result.call_id, "content": message.text}
        if message.images:
            shown += [Text(f"From the {result.name} call {result.call_id}:"), *message.images]
    if shown:
        yield {"role": "user", "content": [_content(part) for part in shown]}


def _content(part: Text | Image) -> dict[str, Any]:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    url = f"data:{part.media_type};base64,{part.base64}"
    return {"type": "image_url", "image_url": {"url": url}}
