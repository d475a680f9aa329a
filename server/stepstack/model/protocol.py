"""What the rest of Stepstack knows of a model."""

from collections.abc import Callable, Sequence
from typing import Protocol

from stepstack.core.cancel import CancelToken
from stepstack.core.chat import Completion, Message
from stepstack.core.events import Event
from stepstack.core.findings import SetupNote

Emit = Callable[[Event], None]
Stop = Callable[[str], bool]


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def window(self) -> int:
        """Tokens for a prompt and its reply together. Read it for each prompt: it may change."""

    def describe(self) -> list[SetupNote]: ...

    def warm(self) -> None:
        """Starts imports or loading in the background. Downloads nothing."""

    def close(self) -> None: ...

    def complete(
        self,
        messages: Sequence[Message],
        *,
        max_tokens: int,
        temperature: float,
        cancel: CancelToken,
        emit: Emit,
        stop: Stop | None = None,
    ) -> Completion:
        """The reply without its reasoning. `stop` sees the text at line ends and may end it.

        A last message from the assistant is the opening of the reply: see `core.chat.continued`.

        Raises EndpointError, WindowOverflow, Cancelled, and Refusal for a reply over 2 MB.
        """
