"""What the rest of Stepstack knows of a model."""

from collections.abc import Callable
from typing import Protocol

from stepstack.core.cancel import CancelToken
from stepstack.core.events import Event
from stepstack.core.findings import SetupNote
from stepstack.core.messages import Completion, ModelRequest
from stepstack.model.profile import ModelProfile

Emit = Callable[[Event], None]
Stop = Callable[[str], bool]


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def window(self) -> int:
        """Tokens for a prompt and its reply together. Read it for each prompt: it may change."""

    @property
    def profile(self) -> ModelProfile:
        """What the model can do. Read it for each prompt, as a refusal may change it."""

    def describe(self) -> list[SetupNote]:
        """Return the lines that `stepstack doctor` shows about the model."""

    def warm(self) -> None:
        """Start imports or loading in the background, without downloading anything."""

    def close(self) -> None: ...

    def complete(self, request: ModelRequest, emit: Emit, cancel: CancelToken) -> Completion:
        """Return the model's reply. Secrets are filtered from the request before it is sent.

        The reply's text is emitted as `TextDelta` events while it arrives, and a retry emits
        `TextRetracted` first. Raises EndpointError, WindowOverflow, ToolsUnsupported, Cancelled,
        and InvalidReply for a reply over 2 MB.
        """
