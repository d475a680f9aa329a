"""One endpoint: its connection, and everything that is known or has been learnt about its model.

Whatever is slow, such as an import or a look-up, starts once and runs in the background.
"""

import concurrent.futures
import difflib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stepstack.core.errors import EndpointError, UsageError
from stepstack.core.messages import WITHHELD
from stepstack.core.settings import Settings
from stepstack.model import background
from stepstack.model.outgoing import FilteredPrompt, OutgoingFilter
from stepstack.model.providers.adapter import Adapter
from stepstack.model.providers.address import Address
from stepstack.model.providers.catalogue import CatalogueEntry, find_in_catalogue
from stepstack.model.providers.chat import ChatAdapter
from stepstack.model.providers.discovery import Discovery, discover
from stepstack.model.providers.http_failures import FIXED_BY, Failure, problem_and_fix
from stepstack.model.providers.quirks import Quirks, load_quirks, quirks_file, save_quirks
from stepstack.model.window import Window

if TYPE_CHECKING:
    from stepstack.model.providers.http_client import HttpClient

T = TypeVar("T")
_DISCOVERY_PATIENCE = 1.5
"""Seconds. Reading a property cannot be cancelled, so it must not wait long for a slow server."""
_LONGEST_PROBLEM = 500


class Endpoint:
    def __init__(self, settings: Settings, address: Address, scrub: Callable[[str], str]) -> None:
        self.settings = settings
        self.filter = OutgoingFilter(scrub)
        self.window = Window(settings.context_tokens)
        self.found = Discovery(address, settings.model)
        self.previous_prompt = FilteredPrompt((), (), 0)
        self.gives_finish_reasons: bool | None = None
        self.reports_cost = False
        self.took_tools = False
        self.tools_suspected = False
        """A request with tools was refused without a reason."""
        self.allowed_reply: int | None = None
        """The token limit that the key's credit or rate limit last allowed."""
        self._quirks: Quirks | None = None
        self._awaited: Future[Discovery] | None = None
        self._lock = threading.RLock()
        self._started: dict[str, Future[Any]] = {}

    @property
    def address(self) -> Address:
        return self.found.address

    @property
    def model_name(self) -> str:
        return self.found.model or "the endpoint's model"

    @property
    def quirks(self) -> Quirks:
        if self.found.model is None:
            return Quirks()
        with self._lock:
            self._quirks = self._quirks or load_quirks(self._quirks_file())
            return self._quirks

    @property
    def longest_reply(self) -> int | None:
        limits = (self.found.longest_reply, self.quirks.longest_reply, self.allowed_reply)
        return min(filter(None, limits), default=None)

    def save_quirks(self) -> None:
        save_quirks(self._quirks_file(), self.quirks)

    def adapter(self) -> Future[Adapter]:
        return self._once("adapter", self._open_adapter)

    def discover(self, *, again: bool = False) -> Future[Discovery]:
        """Ask the server about its model, unless that has been done or is under way."""
        with self._lock:
            if again and "discovery" in self._started and self._started["discovery"].done():
                del self._started["discovery"]
            return self._once("discovery", self._discover)

    def catalogue(self) -> Future[CatalogueEntry | None]:
        address, name = self.address, self.model_name
        return self._once(f"catalogue {name}", lambda: find_in_catalogue(address, name))

    def knows_prices(self) -> bool:
        """Check whether the server or the catalogue gives prices.

        Only a limit on cost needs the answer before the first reply, so only that waits for it.
        """
        if self.reports_cost or self.found.self_hosted:
            return self.reports_cost
        is_ready = f"catalogue {self.model_name}" in self._started and self.catalogue().done()
        return bool((self.settings.max_cost or is_ready) and self.catalogue().result())

    def wait_for_discovery(self) -> None:
        """Wait briefly, and only once, for the server to tell what it has been asked."""
        discovery = self.discover()
        if discovery is not self._awaited:
            self._http().result()
            concurrent.futures.wait([discovery], _DISCOVERY_PATIENCE)
            self._awaited = discovery

    def window_tokens(self) -> int:
        """Return the window. The catalogue gives it if neither the user nor the server does."""
        self.wait_for_discovery()
        if not (self.window.known or self.found.self_hosted):
            entry = self.catalogue().result()
            self.window.listed = entry.window if entry else None
        return self.window.tokens

    def close(self) -> None:
        for name in ("adapter", "http"):
            if opening := self._started.pop(name, None):
                opening.add_done_callback(lambda done: done.exception() or done.result().close())

    def error(self, failure: Failure, attempts: int = 1) -> EndpointError:
        """Return the error that a user sees for a failure that will not be retried."""
        problem, fix = self.explain(failure)
        tried = f" Tried {attempts} times." if attempts > 1 else ""
        said = f"The endpoint {self.address.url} {problem}."
        told = self.shown(failure.said if failure.kind == "editor" else said)
        if kind := FIXED_BY.get(failure.kind):
            return EndpointError.of_setting(kind, told + tried, fix)
        return EndpointError(f"{told}{tried} {fix}")

    def explain(self, failure: Failure) -> tuple[str, str]:
        """Return the problem, in words that follow "The endpoint", and its fix."""
        problem, fix = problem_and_fix(failure)
        provider = self.address.provider
        if "v1/responses" in failure.detail and self.address.api == "chat":
            fix = "Set STEPSTACK_API=responses, which this model needs."
        elif failure.kind == "model":
            problem = problem.replace("this model", f"the model {self.model_name}", 1)
            fix = self.model_advice()
        elif failure.kind == "key" and not self.settings.api_key:
            problem = problem.replace("refused the", "needs an", 1)
        elif failure.kind == "key" and provider:
            fix = "Set STEPSTACK_API_KEY to a key that works."
        elif failure.kind == "unreachable" and provider:
            fix = "Check the network, and HTTPS_PROXY if you need a proxy."
        elif failure.kind == "not-api" and self.address.api != "chat":
            problem = problem.replace("an OpenAI-compatible", f"the {self.address.api}", 1)
            fix = "Check STEPSTACK_BASE_URL and STEPSTACK_API."
        elif failure.retry_after:
            fix = f"It asks for a wait of {failure.retry_after:,.0f} s. {fix}"
        return problem, fix

    def model_advice(self) -> str:
        served = self.found.served
        close = difflib.get_close_matches(self.found.model or "", served, 8, cutoff=0)
        names = ", ".join(close) + (", …" if len(served) > len(close) else "")
        return f"Set STEPSTACK_MODEL to {f'one of: {names}' if served else 'the name of a model'}."

    def shown(self, text: str) -> str:
        """Return a server's words, shortened and without secrets, since servers echo keys."""
        if key := self.settings.api_key:
            text = text.replace(key, WITHHELD) if len(key) > 7 else text
        text = self.filter.text(text)
        return text if len(text) <= _LONGEST_PROBLEM else text[:_LONGEST_PROBLEM] + "…)."

    def _once(self, name: str, work: Callable[[], T]) -> Future[T]:
        with self._lock:
            if name not in self._started:
                self._started[name] = background.start(work)
            return self._started[name]

    def _http(self) -> "Future[HttpClient]":
        return self._once("http", self._open_http)

    def _open_http(self) -> "HttpClient":
        from stepstack.model.providers.http_client import HttpClient

        try:
            return HttpClient(self.address, self.settings.api_key, self.settings.request_timeout)
        except (ImportError, OSError, ValueError) as error:
            raise UsageError(
                self.shown(f"The HTTP client cannot be set up ({error}).")
                + " Check STEPSTACK_BASE_URL, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            ) from None

    def _open_adapter(self) -> Adapter:
        http = self._http().result()
        if self.address.api == "chat":
            return ChatAdapter(http, lambda: self.address, self.settings.request_timeout)
        try:
            from stepstack.model.providers.native import NativeAdapter

            return NativeAdapter(self.address, self.settings.api_key, self.settings.request_timeout)
        except ImportError as error:
            raise UsageError(
                f"The library for the {self.address.api} API does not load ({error}). "
                "Install Stepstack again, or set STEPSTACK_API=chat."
            ) from None

    def _discover(self) -> Discovery:
        found = discover(self._http().result().look_up, self.address, self.found.model)
        guessed_in_vain = found.provisional and self.window.configured
        self.window.told = None if guessed_in_vain else found.window or self.window.told
        self.found = found
        return found

    def _quirks_file(self) -> Path:
        api = "" if self.address.api == "chat" else f" {self.address.api}"
        place = f"{self.settings.base_url or self.address.url}{api}"
        return quirks_file(self.settings.folders.cache, place, self.model_name)
