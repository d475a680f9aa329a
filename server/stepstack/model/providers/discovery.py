"""What a server tells of its models and their windows."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from stepstack.model.providers.address import Address
from stepstack.model.providers.failures import Failure

LookUp = Callable[[str, Mapping[str, Any] | None], Any]

_OLLAMA_DEFAULT = 4096
_WINDOW_FIELDS = (
    "meta.n_ctx",  # llama.cpp
    "max_model_len",  # vLLM
    "top_provider.context_length",  # OpenRouter
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
)


@dataclass(frozen=True)
class Discovery:
    model: str | None = None
    """The configured one, or the only one served."""
    served: tuple[str, ...] = ()
    window: int | None = None
    provisional: bool = False
    """Ollama tells the real window only once the model is loaded."""
    failure: Failure | None = None

    @property
    def worth_asking_again(self) -> bool:
        passing = self.failure is not None and self.failure.kind in ("busy", "unreachable")
        return self.provisional or passing


def discover(look_up: LookUp, address: Address, model: str | None) -> Discovery:
    try:
        listing = look_up(f"{address.url}/models", None)
    except Failure as failure:
        return Discovery(model, failure=failure)
    entries = _by_name(listing if isinstance(listing, list) else _dig(listing, "data"), "id")
    served = tuple(entries)
    only = served[0] if len(served) == 1 else None
    model = model or only
    if model is None:
        return Discovery(None, served)
    # llama.cpp serves its one model under any name.
    entry = entries.get(model) or entries.get(f"{model}:latest") or entries.get(only or "")
    window = _first_count(entry, *_WINDOW_FIELDS)
    if window or address.is_openai:
        return Discovery(model, served, window)

    def ask(path: str, body: Mapping[str, Any] | None = None) -> Any:
        try:
            return look_up(address.root + path, body)
        except Failure:
            return None

    loaded = _dig(ask("/api/ps"), "models")
    if isinstance(loaded, list) or _dig(entry, "owned_by") == "library":
        running = _by_name(loaded, "name")
        told = running.get(model) or running.get(f"{model}:latest")
        if window := _first_count(told, "context_length"):
            return Discovery(model, served, window)
        return _unloaded_ollama(model, served, ask("/api/show", {"model": model}))
    window = _first_count(ask("/props"), "default_generation_settings.n_ctx", "n_ctx")
    if not window and _dig(entry, "owned_by") == "organization_owner":  # LM Studio
        studio = _by_name(_dig(ask("/api/v0/models"), "data"), "id")
        window = _first_count(studio.get(model), "loaded_context_length")
    return Discovery(model, served, window)


def _unloaded_ollama(model: str, served: tuple[str, ...], shown: Any) -> Discovery:
    if fixed := re.search(r"\bnum_ctx\s+(\d{3,9})", str(_dig(shown, "parameters"))):
        return Discovery(model, served, int(fixed[1]))
    # The context length in `model_info` is what the model could take, not what Ollama gives it.
    most = re.search(r"\.context_length': (\d{3,9})", str(_dig(shown, "model_info")))
    window = min(int(most[1]), _OLLAMA_DEFAULT) if most else _OLLAMA_DEFAULT
    return Discovery(model, served, window, provisional=True)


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
