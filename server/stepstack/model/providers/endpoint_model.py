"""A model that is reached over HTTP, through any of the four APIs."""

import re
from collections.abc import Callable
from dataclasses import replace

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.core.events import Activity
from stepstack.core.findings import SetupNote
from stepstack.core.messages import Completion, ModelRequest
from stepstack.core.settings import Settings
from stepstack.model import background
from stepstack.model.model_protocol import Emit
from stepstack.model.profile import ModelProfile, profile_of
from stepstack.model.providers.address import Address
from stepstack.model.providers.discovery import Discovery
from stepstack.model.providers.endpoint import Endpoint
from stepstack.model.providers.http_failures import Failure
from stepstack.model.providers.retry_loop import RetryLoop


def _may_not_list(failure: Failure) -> bool:
    return failure.status == 403 and bool(re.search("scope|permission", failure.detail))


class EndpointModel:
    def __init__(self, settings: Settings, address: Address, scrub: Callable[[str], str]) -> None:
        self._endpoint = Endpoint(settings, address, scrub)

    @property
    def name(self) -> str:
        return self._endpoint.model_name

    @property
    def window(self) -> int:
        return self._endpoint.window_tokens()

    @property
    def profile(self) -> ModelProfile:
        endpoint = self._endpoint
        endpoint.wait_for_discovery()
        profile = profile_of(endpoint.settings, self.name, endpoint.found.parameters)
        return replace(
            profile,
            takes_tools="tools" not in endpoint.quirks.refused and not endpoint.tools_suspected,
            longest_reply=endpoint.longest_reply,
            priced=profile.priced or endpoint.knows_prices(),
        )

    def warm(self) -> None:
        self._endpoint.discover()
        self._endpoint.adapter()

    def close(self) -> None:
        self._endpoint.close()

    def describe(self) -> list[SetupNote]:
        found = self._endpoint.discover(again=True).result()
        return [self._endpoint_note(found), self._model_note(found), self._window_note(found)]

    def served_models(self) -> tuple[str, ...]:
        """Return the models that the endpoint lists. Raises EndpointError if it cannot be used."""
        found = self._endpoint.discover().result()
        # Some servers, and some keys, complete chats and list nothing.
        if (failure := found.failure) and failure.kind != "not-api" and not _may_not_list(failure):
            raise self._endpoint.error(failure)
        return found.served

    def complete(self, request: ModelRequest, emit: Emit, cancel: CancelToken) -> Completion:
        emit(Activity("Waiting for the model"))
        adapter = background.wait(self._endpoint.adapter(), cancel)
        self._require_name(cancel)
        return RetryLoop(self._endpoint, request, emit, cancel).complete(adapter)

    def _require_name(self, cancel: CancelToken) -> None:
        endpoint = self._endpoint
        if endpoint.found.model is None:
            background.wait(endpoint.discover(again=True), cancel)
        if endpoint.found.model is None:
            if (failure := endpoint.found.failure) and failure.kind != "not-api":
                raise endpoint.error(failure)
            cause = f"No model is set for {endpoint.address.url}."
            raise UsageError.of_setting("model", cause, endpoint.model_advice())

    def _endpoint_note(self, found: Discovery) -> SetupNote:
        address, failure = found.address, found.failure
        if not failure:
            api = "" if address.api == "chat" else f", through the {address.api} API"
            return SetupNote("endpoint", "ok", address.url + api)
        if found.model and _may_not_list(failure):
            told = f"{address.url} does not let this key list the models"
            return SetupNote("endpoint", "warning", told, "The key may still be able to use them.")
        problem, fix = self._endpoint.explain(failure)
        # Some servers complete chats and list nothing.
        unlisted = failure.kind in ("not-api", "model") and found.model
        told = self._endpoint.shown(f"{address.url} {problem}")
        return SetupNote("endpoint", "warning" if unlisted else "error", told, fix)

    def _model_note(self, found: Discovery) -> SetupNote:
        if found.model is None:
            return SetupNote("model", "error", "none is set", self._endpoint.model_advice())
        if found.is_served or not found.served:
            return SetupNote("model", "ok", found.model)
        if len(found.served) > 1:
            told = f"{found.model}, which the endpoint does not list"
            return SetupNote("model", "warning", told, self._endpoint.model_advice())
        hint = f"The endpoint lists only {found.served[0]}. Some servers take any name."
        return SetupNote("model", "ok", found.model, hint)

    def _window_note(self, found: Discovery) -> SetupNote:
        size, window = f"{self.window:,} tokens", self._endpoint.window
        if window.known and not (found.provisional and window.told):
            return SetupNote("window", "ok", size)
        fix = "Set STEPSTACK_CONTEXT_TOKENS if the model's window is another size."
        return SetupNote("window", "ok", f"{size}, assumed", fix)
