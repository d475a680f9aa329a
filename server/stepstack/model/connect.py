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
    if not settings.base_url:
        raise UsageError(
            "No model endpoint is configured. For a hosted model, set STEPSTACK_MODEL to its name, "
            "and ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY. For any OpenAI-compatible "
            "server, set STEPSTACK_BASE_URL and STEPSTACK_MODEL (with STEPSTACK_API_KEY if it "
            "needs a key). Or set STEPSTACK_MODEL=local to run a small model on this machine."
        )
    address = parse_address(settings.base_url, settings.api)
    variable = address.provider.key_variable if address.provider else "STEPSTACK_API_KEY"
    key = settings.api_key or ""
    if address.provider and not key:
        raise UsageError(
            f"{address.url} needs an API key. Set {variable}, or set STEPSTACK_BASE_URL if another "
            "server has this model."
        )
    if not (key.isascii() and key.isprintable() and key == key.strip()):
        raise UsageError(
            "The API key holds a line end, a space at one end or a character that is not ASCII. "
            f"Copy it into {variable} again."
        )
    return EndpointModel(settings, address, scrub)
