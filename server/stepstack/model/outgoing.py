"""Makes messages fit to send: secrets are filtered out, and what any API would refuse is fixed.

Every model passes its requests through here, so no adapter can forget the filter.
"""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from stepstack.core.messages import (
    Image,
    Message,
    ModelRequest,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    ToolSchema,
)
from stepstack.core.text import printable
from stepstack.core.tokens import estimate_tokens

_CONVERSATIONS_KEPT = 8
_IMAGE_TOKENS = 1500
_OPAQUE_FIELD = re.compile(r"signature|encrypted|^(data|id)$", re.IGNORECASE)


@dataclass(frozen=True)
class FilteredPrompt:
    """A request's messages and tools, as they may be sent."""

    messages: Sequence[Message]
    tools: Sequence[ToolSchema]
    tokens: int
    """An estimate."""

    @property
    def text(self) -> str:
        return "\n\n".join(message.text for message in self.messages)


class OutgoingFilter:
    """Filters each message of a conversation once, so that it is the same in every request."""

    def __init__(self, scrub: Callable[[str], str]) -> None:
        self._scrub = scrub
        self._lock = threading.Lock()
        self._recent = deque[tuple[list[Message], list[ToolSchema], FilteredPrompt]](
            maxlen=_CONVERSATIONS_KEPT
        )

    def text(self, text: str) -> str:
        """Return the text without secrets, and without characters that cannot be encoded."""
        return printable(self._scrub(text))

    def prompt(self, request: ModelRequest) -> FilteredPrompt:
        """Return what may be sent for the request."""
        messages, tools = list(request.messages), list(request.tools)
        if not tools:
            plain = [self._message(each) for each in messages]
            return FilteredPrompt(plain, (), _tokens(plain))
        earlier = self._take_earlier(messages, tools) or self._with_only(tools)
        added = [_never_empty(self._message(each)) for each in messages[len(earlier.messages) :]]
        prompt = FilteredPrompt(
            [*earlier.messages, *added], earlier.tools, earlier.tokens + _tokens(added)
        )
        with self._lock:
            self._recent.append((messages, tools, prompt))
        return prompt

    def _take_earlier(
        self, messages: list[Message], tools: list[ToolSchema]
    ) -> FilteredPrompt | None:
        """Remove and return the earlier prompt that these messages continue, if there is one."""
        with self._lock:
            for at, (known, known_tools, prompt) in enumerate(self._recent):
                if messages[: len(known)] == known and tools == known_tools:
                    del self._recent[at]
                    return prompt
        return None

    def _with_only(self, tools: Sequence[ToolSchema]) -> FilteredPrompt:
        filtered = [
            ToolSchema(tool.name, self.text(tool.description), self._json(tool.parameters))
            for tool in tools
        ]
        return FilteredPrompt(
            (), filtered, estimate_tokens(json.dumps([vars(each) for each in filtered]))
        )

    def _message(self, message: Message) -> Message:
        parts = tuple(self._part(part) for part in message.parts)
        return Message(message.role, parts, self._json(message.provider_data, _OPAQUE_FIELD))

    def _part(self, part: Part) -> Part:
        match part:
            case Image():
                return part
            case ToolResult():
                text = self.text(part.text) or "(no output)"
                return replace(part, name=self._tool_name(part.name), text=text)
            case ToolCall():
                data = self._json(part.provider_data, _OPAQUE_FIELD)
                return ToolCall(
                    part.id, self._tool_name(part.name), self._arguments(part.arguments), data
                )
            case Text() | Reasoning():
                data = self._json(part.provider_data, _OPAQUE_FIELD)
                text = self.text(part.text)
                if text != part.text:
                    data.pop("anthropic", None)  # Its signature holds only for the exact text.
                return replace(part, text=text, provider_data=data)

    def _tool_name(self, name: str) -> str:
        """Return a name that APIs accept, also for a tool that the model made up."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", self.text(name))[:64] or "unnamed"

    def _arguments(self, arguments: str) -> str:
        """Return a JSON object, since servers parse earlier calls and refuse broken ones."""
        try:
            parsed = json.loads(arguments, parse_constant=_refuse_constant)
            if isinstance(parsed, dict):
                filtered = self._json(parsed)
                if filtered == parsed:
                    return arguments
                return json.dumps(filtered, ensure_ascii=False)
        except (ValueError, RecursionError):
            pass
        wrapped = {"invalid_json": self.text(arguments)} if arguments.strip() else {}
        return json.dumps(wrapped, ensure_ascii=False)

    def _json(self, value: Any, spared: re.Pattern[str] | None = None) -> Any:
        """Return a JSON value with every string filtered, apart from those of `spared` fields."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self._json(each, spared) for each in value]
        if isinstance(value, Mapping):
            return {
                self.text(name): each
                if spared and isinstance(each, str) and spared.search(name)
                else self._json(each, spared)
                for name, each in value.items()
            }
        return value


def without_system_role(messages: Sequence[Message]) -> list[Message]:
    """Return the messages with the system's text moved into the user's."""
    merged: list[Message] = []
    for message in messages:
        if message.role in ("assistant", "tool"):
            merged.append(message)
        elif merged and merged[-1].role == "user":
            merged[-1] = Message("user", (*merged[-1].parts, Text("\n\n"), *message.parts))
        else:
            merged.append(Message("user", message.parts))
    return merged


def _never_empty(message: Message) -> Message:
    if message.role != "assistant" or message.text.strip() or message.tool_calls:
        return message
    return Message.of("assistant", "(no text)")


def _tokens(messages: Sequence[Message]) -> int:
    texts = [each.text + "".join(call.arguments for call in each.tool_calls) for each in messages]
    images = sum(len(each.images) for each in messages)
    return estimate_tokens("\n\n".join(texts)) + images * _IMAGE_TOKENS


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
