"""From settings to a model."""

from collections.abc import Callable

from stepstack.core.errors import UsageError
from stepstack.core.settings import LOCAL_MODEL, Settings
from stepstack.model.protocol import Model
from stepstack.model.providers.address import OPENAI_URL, parse_address
from stepstack.model.providers.endpoint import EndpointModel


def open_model(settings: Settings, scrub: Callable[[str], str]) -> Model:
    """Connects to nothing yet. `scrub` is applied to all text that goes to the model."""
    if settings.model == LOCAL_MODEL:
        from stepstack.model.local.embedded import LocalModel

        return LocalModel(settings, scrub)
    if not settings.base_url and not (settings.model and settings.api_key):
        raise UsageError(
            "No model endpoint is configured. Set STEPSTACK_BASE_URL and STEPSTACK_MODEL for any "
            "OpenAI-compatible server (with STEPSTACK_API_KEY if it needs a key), or set "
            "STEPSTACK_MODEL=local to run a small model on this machine."
        )
    key = settings.api_key or ""
    if not (key.isascii() and key.isprintable() and key == key.strip()):
        raise UsageError(
            "The API key holds a line end, a space at one end or a character that is not ASCII. "
            "Copy it into STEPSTACK_API_KEY again."
        )
    return EndpointModel(settings, parse_address(settings.base_url or OPENAI_URL), scrub)
