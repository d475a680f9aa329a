"""Asks a server which models it has, and what their windows and abilities are."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from stepstack.model.providers.address import Address
from stepstack.model.providers.http_failures import Failure

LookUp = Callable[[str, Mapping[str, Any] | None], Any]

_OLLAMA_DEFAULT = 4096
_LISTINGS = {"anthropic": "/models?limit=1000", "gemini": "/v1beta/models?pageSize=1000"}
_WINDOW_FIELDS = (
    "meta.n_ctx",  # llama.cpp
    "max_model_len",  # vLLM
    "top_provider.context_length",  # OpenRouter
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",  # Anthropic
    "inputTokenLimit",  # Gemini
)
_REPLY_FIELDS = ("top_provider.max_completion_tokens", "max_completion_tokens", "outputTokenLimit")
_LM_STUDIO = "organization_owner"
_OWN_SERVERS = ("llamacpp", "vllm", "library", _LM_STUDIO)


@dataclass(frozen=True)
class Discovery:
    address: Address
    """With `/v1` added, if the server answers only there."""
    model: str | None = None
    """The configured one, or the only one served."""
    served: tuple[str, ...] = ()
    window: int | None = None
    provisional: bool = False
    """Ollama tells the real window only once the model is loaded."""
    longest_reply: int | None = None
    parameters: int | None = None
    """The model's size."""
    self_hosted: bool = False
    is_ollama: bool = False
    thinks: bool = False
    failure: Failure | None = None

    @property
    def is_served(self) -> bool:
        return _listed_name(self.model or "", self.served) is not None

    @property
    def worth_asking_again(self) -> bool:
        passing = self.failure is not None and self.failure.kind in ("busy", "unreachable")
        return self.provisional or passing


def discover(look_up: LookUp, address: Address, model: str | None) -> Discovery:
    """Return what the server tells. A failure to list its models is part of the result."""
    try:
        listing = look_up(address.url + _LISTINGS.get(address.api, "/models"), None)
    except Failure as failure:
        if failure.kind == "not-api" and (versioned := address.with_v1()):
            found = discover(look_up, versioned, model)
            if not found.failure:
                return found
        return Discovery(address, model, failure=failure)
    entries = _by_name(listing if isinstance(listing, list) else _dig(listing, "data"), "id")
    if address.api == "gemini":
        named = _by_name(_dig(listing, "models"), "name")
        entries = {name.removeprefix("models/"): entry for name, entry in named.items()}
    served = tuple(entries)
    only = served[0] if len(served) == 1 else None
    model = model or only
    if model is None:
        return Discovery(address, None, served)
    # llama.cpp serves its one model under any name.
    entry = entries.get(_listed_name(model, served) or only or "")
    reply_fields = ("max_tokens",) if address.api == "anthropic" else _REPLY_FIELDS
    found = Discovery(
        address,
        model,
        served,
        _first_count(entry, *_WINDOW_FIELDS),
        longest_reply=_first_count(entry, *reply_fields),
        parameters=_first_count(entry, "meta.n_params"),
        self_hosted=_dig(entry, "owned_by") in _OWN_SERVERS,
    )
    if found.window or address.provider or address.api in _LISTINGS:
        return found

    def ask(path: str, body: Mapping[str, Any] | None = None) -> Any:
        try:
            return look_up(address.root + path, body)
        except Failure:
            return None

    loaded = _dig(ask("/api/ps"), "models")
    if isinstance(loaded, list) or _dig(entry, "owned_by") in ("library", "ollama"):
        return _from_ollama(found, model, loaded, ask("/api/show", {"model": model}))
    window = _first_count(ask("/props"), "default_generation_settings.n_ctx", "n_ctx")
    if not window and _dig(entry, "owned_by") == _LM_STUDIO:
        studio = _by_name(_dig(ask("/api/v0/models"), "data"), "id")
        window = _first_count(studio.get(model), "loaded_context_length")
    return replace(found, window=window)


def _from_ollama(found: Discovery, model: str, loaded: Any, shown: Any) -> Discovery:
    """Return `found` with what Ollama's `/api/ps` and `/api/show` add to it."""
    info = _dig(shown, "model_info")
    info = info if isinstance(info, dict) else {}
    sizes = {name.rpartition(".")[2]: value for name, value in reversed(info.items())}
    most = _first_count(sizes, "context_length")
    found = replace(
        found,
        is_ollama=True,
        thinks="thinking" in str(_dig(shown, "capabilities")),
        parameters=_first_count(sizes, "parameter_count"),
    )
    is_cloud = model.endswith((":cloud", "-cloud")) or found.address.host == "ollama.com"
    if is_cloud or _dig(shown, "remote_host"):
        return replace(found, window=most)  # It is never loaded here, and gets its full window.
    running = _by_name(loaded, "name")
    told = running.get(model) or running.get(f"{model}:latest")
    if window := _first_count(told, "context_length"):
        return replace(found, window=window)
    if fixed := re.search(r"\bnum_ctx\s+(\d{3,9})", str(_dig(shown, "parameters"))):
        return replace(found, window=int(fixed[1]))
    # The context length in `model_info` is what the model could take, not what Ollama gives it.
    return replace(found, window=min(most or _OLLAMA_DEFAULT, _OLLAMA_DEFAULT), provisional=True)


def _listed_name(model: str, served: tuple[str, ...]) -> str | None:
    """Return the name under which the model is listed, which may add a prefix, a tag or a date."""
    if model in served:
        return model
    name = re.escape(model.removeprefix("models/").removesuffix("-latest"))
    variant = re.compile(rf"(models/)?{name}(:latest|-20\d{{6}})?")
    return next(filter(variant.fullmatch, served), None)


def _dig(document: Any, path: str) -> Any:
    for name in path.split("."):
        document = document.get(name) if isinstance(document, dict) else None
    return document


def _first_count(document: Any, *paths: str) -> int | None:
    values = (_dig(document, path) for path in paths)
    return next((value for value in values if isinstance(value, int) and value >= 256), None)


def _by_name(entries: Any, key: str) -> dict[str, Any]:
    listed = entries if isinstance(entries, list) else []
    return {entry[key]: entry for entry in listed if isinstance(_dig(entry, key), str)}
