"""What goes to a model and what comes back. These types are stored in the journal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

WITHHELD = "[secret withheld]"
"""Replaces a secret in outgoing text. A reply may never write it into a file."""
REASONING_TAGS = (
    "think",
    "thinking",
    "thought",
    "reasoning",
    "reflection",
    "scratchpad",
    "seed:think",
)
"""The names of the tags that models put around their reasoning."""

Role = Literal["system", "user", "assistant", "tool"]
ProviderData = Mapping[str, Any]
"""JSON that only a provider's adapter understands, and that it must send back unchanged."""


@dataclass(frozen=True)
class Text:
    text: str
    provider_data: ProviderData = field(default_factory=dict)
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str
    optional: bool = False
    """It may be left out for a model that cannot see images."""
    kind: Literal["image"] = "image"


@dataclass(frozen=True)
class Reasoning:
    text: str
    provider_data: ProviderData = field(default_factory=dict)
    kind: Literal["reasoning"] = "reasoning"


@dataclass(frozen=True)
class ToolCall:
    id: str
    """Never empty, and unique within its message."""
    name: str
    arguments: str
    """The text that the model wrote, which should be a JSON object and may not be."""
    provider_data: ProviderData = field(default_factory=dict)
    kind: Literal["tool-call"] = "tool-call"


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    name: str
    text: str
    failed: bool = False
    kind: Literal["tool-result"] = "tool-result"


Part = Text | Image | Reasoning | ToolCall | ToolResult


@dataclass(frozen=True)
class Message:
    """One turn. A `tool` message holds one result, followed by any images that the tool read."""

    role: Role
    parts: tuple[Part, ...]
    provider_data: ProviderData = field(default_factory=dict)

    @classmethod
    def of(cls, role: Role, text: str) -> "Message":
        """Return a message that holds only text."""
        return cls(role, (Text(text),))

    @property
    def text(self) -> str:
        """The message's text or its tool's result, without reasoning."""
        return "".join(part.text for part in self.parts if isinstance(part, Text | ToolResult))

    @property
    def needs_images(self) -> bool:
        """Whether the user attached an image, so that a model which cannot see it is no use."""
        return self.role != "tool" and not all(image.optional for image in self.images)

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(part for part in self.parts if isinstance(part, ToolCall))

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(part for part in self.parts if isinstance(part, Image))


@dataclass(frozen=True)
class ToolSchema:
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema for an object."""


@dataclass(frozen=True)
class ModelRequest:
    messages: Sequence[Message]
    """A last message from the assistant is a prefill: the opening of the reply."""
    max_tokens: int
    temperature: float | None = None
    """None leaves it to the model. The user's `temperature` setting overrides either."""
    tools: Sequence[ToolSchema] = ()
    stop: Callable[[str], bool] | None = None
    """Sees the reply's text at line ends, and returns True to end it there."""


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False
    cached_tokens: int = 0
    """The prompt tokens that were read from the provider's cache."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.estimated or other.estimated,
            self.cached_tokens + other.cached_tokens,
        )

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True)
class Completion:
    message: Message
    usage: Usage
    truncated: bool = False
    """The reply stopped at the token limit, so it must not be applied as it is."""
    cost: float = 0
    """In dollars; 0 when the prices are unknown."""

    @property
    def text(self) -> str:
        return self.message.text
