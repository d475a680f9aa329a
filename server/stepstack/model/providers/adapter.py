"""What `EndpointModel` asks of each API: send one attempt, and return one reply."""

import queue
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from stepstack.core.cancel import POLL_SECONDS, CancelToken
from stepstack.core.messages import Message, Part, ToolCall, ToolSchema
from stepstack.model.providers.failures import Failure
from stepstack.model.stream_buffer import StreamBuffer

END = object()
"""The last item that a receiving thread puts in its queue."""


@dataclass(frozen=True)
class Attempt:
    """One request, with only what the endpoint is believed to take."""

    messages: Sequence[Message]
    tools: Sequence[ToolSchema]
    parameters: Mapping[str, Any]
    """The model, the token limit and the rest, under the chat completions API's names."""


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
class Reply:
    message: Message
    counts: Counts
    finished: bool = True
    """The endpoint said why the reply ended."""
    closed: bool = True
    """The stream ended in good order, with or without a reason."""
    truncated: bool = False


class Adapter(Protocol):
    def send(self, attempt: Attempt, buffer: StreamBuffer, cancel: CancelToken) -> Reply:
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
