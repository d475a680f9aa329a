"""Opens the model that the settings name."""

from collections.abc import Callable

from stepstack.core.errors import UsageError
from stepstack.core.settings import LOCAL_MODEL, Settings
from stepstack.model.model_protocol import Model
from stepstack.model.providers.address import parse_address
from stepstack.model.providers.endpoint_model import EndpointModel


def open_model(settings: Settings, scrub: Callable[[str], str]) -> Model:
    """Return the model, without connecting yet. `scrub` filters all text that goes to it."""
    if settings.model == LOCAL_MODEL:
        from stepstack.model.local.embedded import LocalModel

        return LocalModel(settings, scrub)
    return open_endpoint_model(settings, scrub)


def open_endpoint_model(settings: Settings, scrub: Callable[[str], str]) -> EndpointModel:
    """Return the model at `base_url`. Raises UsageError if its address or key is missing."""
    if not settings.base_url:
        raise UsageError.of_setting(
            "endpoint",
            "No model endpoint is configured.",
            "Run `stepstack setup` to choose one. Or set "
            "STEPSTACK_MODEL, with ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY for a "
            "hosted model, or with STEPSTACK_BASE_URL for any OpenAI-compatible server. "
            "STEPSTACK_MODEL=local runs a small model on this machine.",
        )
    try:
        address = parse_address(settings.base_url, settings.api)
    except UsageError as error:
        raise UsageError(settings.with_places(str(error))) from None
    usual = address.provider.key_variable if address.provider else "STEPSTACK_API_KEY"
    variable = settings.places.get("api_key", usual)
    key = settings.api_key or ""
    if settings.api_key_env and not key:
        raise UsageError(
            f"The API key should be in the variable {settings.api_key_env}, which is not set. "
            "Set it, or run `stepstack setup`."
        )
    if address.provider and not key:
        raise UsageError(
            f"{address.url} needs an API key. Set {variable}, or run `stepstack setup`. If another "
            "server has this model, set STEPSTACK_BASE_URL."
        )
    if not (key.isascii() and key.isprintable() and key == key.strip()):
        raise UsageError(
            "The API key holds a line end, a space at one end or a character that is not ASCII. "
            f"Copy it into {variable} again."
        )
    return EndpointModel(settings, address, scrub)
