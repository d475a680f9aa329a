"""The editor, as the threads of one session call it. The SDK itself is asynchronous."""

import asyncio
import concurrent.futures
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from acp import Client, RequestError, schema
from pydantic import ValidationError

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled, StepstackError
from stepstack.core.phrases import headline

Result = TypeVar("Result")
Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.CurrentModeUpdate
    | schema.ConfigOptionUpdate
    | schema.SessionInfoUpdate
)

_GRACE_SECONDS = 0.5
"""How long a cancelled turn still waits for an answer."""


class EditorRefused(StepstackError):
    """The editor answered a request with an error."""


class Editor:
    def __init__(
        self,
        client: Client,
        loop: asyncio.AbstractEventLoop,
        capabilities: schema.ClientCapabilities,
        session: str,
        folder: Path,
    ) -> None:
        self.folder = folder
        """The project's root as the editor spells it, which may be through a link."""
        files = capabilities.fs or schema.FileSystemCapabilities()
        self.can_read = bool(files.read_text_file)
        self.can_write = bool(files.write_text_file)
        self._client, self._loop, self._session = client, loop, session

    def send(self, update: Update) -> None:
        """Send an update without waiting. Updates and requests go out in the order of the calls."""

        async def sending() -> None:
            with suppress(OSError):
                await self._client.session_update(self._session, update)

        asyncio.run_coroutine_threadsafe(sending(), self._loop)

    def read(self, path: str, cancel: CancelToken) -> str:
        request = self._client.read_text_file(self._session, str(self.folder / path))
        return self._answer(request, cancel).content

    def write(self, path: str, text: str) -> None:
        """Replace a file's text. A cancel does not end the wait, since the text may yet arrive."""
        request = self._client.write_text_file(self._session, str(self.folder / path), text)
        self._answer(request, CancelToken())

    def choose(
        self,
        call: schema.ToolCallUpdate,
        options: Sequence[schema.PermissionOption],
        cancel: CancelToken,
    ) -> str | None:
        """Ask for permission, and return the chosen option's id, or None if there is none."""
        request = self._client.request_permission(self._session, call, list(options))
        try:
            outcome = self._answer(request, cancel).outcome
        except EditorRefused:
            return None
        cancel.check()
        if not isinstance(outcome, schema.AllowedOutcome):
            raise Cancelled
        return next((o.option_id for o in options if o.option_id == outcome.option_id), None)

    def _answer(self, request: Coroutine[Any, Any, Result], cancel: CancelToken) -> Result:
        future = asyncio.run_coroutine_threadsafe(request, self._loop)
        while not concurrent.futures.wait([future], _GRACE_SECONDS).done:
            if cancel.cancelled:
                future.cancel()
                raise Cancelled
        try:
            return future.result()
        except RequestError as error:
            details = error.data.get("details") if isinstance(error.data, dict) else error.data
            raise EditorRefused(headline(str(details or error), 200)) from None
        except ValidationError:
            raise EditorRefused("its answer was malformed") from None
        except OSError:
            raise Cancelled("The editor has gone.") from None
