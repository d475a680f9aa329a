"""What each API's adapter does: it sends one attempt, and returns one reply."""

import queue
import re
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from stepstack.core.cancel import POLL_SECONDS, CancelToken
from stepstack.core.messages import Message, Part, ToolCall, ToolSchema
from stepstack.model.providers.http_failures import Failure
from stepstack.model.stream_buffer import StreamBuffer

END = object()
"""The last item that a receiving thread puts in its queue."""
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_OUT_OF_TOKENS = re.compile(r"length|max_(output_)?tokens|context_window|token_limit")
_FILTERED = re.compile(
    r"filter|safety|recitation|refusal|blocklist|prohibited|spii|guardrail|sensitive|moderat"
)
_BROKEN_OFF = re.compile(
    r"error|abort|cancel|fail|insufficient_system_resource|malformed|timeout|^(other|language)$"
)


@dataclass(frozen=True)
class Attempt:
    """One request, with only what the endpoint is believed to take."""

    messages: Sequence[Message]
    tools: Sequence[ToolSchema]
    parameters: Mapping[str, Any]
    """The model, the token limit and the rest, under the chat completions API's names."""

    @property
    def limit(self) -> int:
        """The token limit, or 0 if the endpoint takes none."""
        return next((self.parameters[name] for name in TOKEN_LIMITS if name in self.parameters), 0)


@dataclass
class Counts:
    """What an endpoint reported for one reply. Zero means that it did not say."""

    prompt: int = 0
    """All prompt tokens, with those read from a cache or written to one."""
    cache_read: int = 0
    cache_write: int = 0
    completion: int = 0
    """All written tokens, with the reasoning."""
    reasoning: int = 0
    cost: float | None = None


@dataclass(frozen=True)
class AdapterReply:
    message: Message
    counts: Counts
    finished: bool = True
    """The endpoint said why the reply ended."""
    closed: bool = True
    """The stream ended in good order, with or without a reason."""
    truncated: bool = False


class Adapter(Protocol):
    def send(self, attempt: Attempt, buffer: StreamBuffer, cancel: CancelToken) -> AdapterReply:
        """Return the reply, after passing its text through `buffer`. Raises Failure."""

    def close(self) -> None: ...


class Inbox:
    """Hands a stream's events from the thread that receives them to the one that waits."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        """The seconds for which the reply may make no progress."""
        self._queue: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def put(self, item: Any) -> None:
        """Add an event, an exception to be raised, or END."""
        self._queue.put(item)

    def events(self, buffer: StreamBuffer, cancel: CancelToken) -> Iterator[Any]:
        """Yield events until END. Raises Failure if they stop adding anything to `buffer`."""
        while True:
            cancel.check()
            try:
                item = self._queue.get(timeout=POLL_SECONDS)
            except queue.Empty:
                pass
            else:
                if item is END:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item
            if time.monotonic() - buffer.progress_at > self.patience:
                raise Failure("silent", f"nothing came for {self.patience:g} s")


def is_cut_off(finish_reason: str) -> bool:
    """Check whether a reply ended at the token limit. Raises Failure if it was stopped otherwise.

    Servers spell their reasons in many ways, and some add detail: `content_filter: RECITATION`.
    """
    if _BROKEN_OFF.search(finish_reason):
        raise Failure("dropped", f"it ended with `{finish_reason}`")
    if _FILTERED.search(finish_reason):
        raise Failure("filtered", f"a content filter stopped it with `{finish_reason}`")
    return bool(_OUT_OF_TOKENS.search(finish_reason))


def with_unique_ids(parts: Iterable[Part]) -> tuple[Part, ...]:
    """Return the parts, with a made-up id for each tool call whose own is missing or taken."""
    taken = {""}
    unique = []
    for part in parts:
        if isinstance(part, ToolCall):
            if part.id in taken:
                # Mistral takes only nine letters or digits.
                part = replace(part, id=uuid.uuid4().hex[:9])
            taken.add(part.id)
        unique.append(part)
    return tuple(unique)
