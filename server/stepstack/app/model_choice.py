"""Tries out a choice of endpoint and model, and stores it in the user's settings file."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from stepstack.app.settings import KEY_SETTINGS, config_file, user_folders
from stepstack.app.toml_files import read_toml
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.core.messages import Message, ModelRequest
from stepstack.core.settings import Api, Settings, setting_name
from stepstack.core.text import readable
from stepstack.model.connect import open_endpoint_model
from stepstack.model.model_protocol import Emit
from stepstack.model.providers.address import ANTHROPIC, GOOGLE, OPENAI
from stepstack.model.providers.endpoint_model import EndpointModel
from stepstack.workspace.delivery.writing import replace, write_new

CHOSEN_SETTINGS = ("base_url", "api", "model", *KEY_SETTINGS)


@dataclass(frozen=True)
class Service:
    """A place where models are served."""

    name: str
    url: str
    api: Api = "auto"
    key_variable: str | None = None
    """Where a hosted service's key usually is. The address of any other is only a suggestion."""


SERVICES = (
    Service("Anthropic", ANTHROPIC.url, ANTHROPIC.api, ANTHROPIC.key_variable),
    Service("OpenAI", OPENAI.url, OPENAI.api, OPENAI.key_variable),
    Service("Gemini", GOOGLE.url, GOOGLE.api, GOOGLE.key_variable),
    Service("OpenRouter", "https://openrouter.ai/api/v1", key_variable="OPENROUTER_API_KEY"),
    Service("Ollama", "http://localhost:11434/v1"),
    Service("LM Studio", "http://localhost:1234/v1"),
    Service("llama.cpp, vLLM or another OpenAI-compatible server", "http://localhost:8080/v1"),
)


def stored_settings() -> dict[str, Any]:
    """Return what the user's file sets. Raises UsageError if it is not TOML."""
    table = read_toml(config_file(user_folders())) or {}
    return {setting_name(key): value for key, value in table.items()}


def served_models(choice: Mapping[str, str]) -> tuple[str, ...]:
    """Return the models that the chosen endpoint lists. Raises EndpointError and UsageError."""
    with closing(_open(choice)) as model:
        return model.served_models()


def make_test_call(choice: Mapping[str, str], emit: Emit) -> None:
    """Ask the chosen model for one word. Raises EndpointError and UsageError."""
    with closing(_open(choice)) as model:
        request = ModelRequest([Message.of("user", "Reply with the word OK.")], max_tokens=16)
        model.complete(request, emit, CancelToken())


def store_choice(choice: Mapping[str, str]) -> Path:
    """Replace the earlier choice, keep the rest of the file, and return its path."""
    named = config_file(user_folders())
    file = named.resolve()  # A link into the user's dotfiles stays a link.
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        document = tomlkit.parse(readable(file.read_bytes()) if file.exists() else "")
        for key in list(document):
            if setting_name(key) in CHOSEN_SETTINGS and key not in choice:
                del document[key]
        document.update(choice)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_new(draft, document.as_string().encode(), 0o600)
        replace(draft, file)
    except (OSError, ValueError) as error:
        raise UsageError(f"{named} cannot be written, and is as it was: {error}.") from None
    return named


def _open(choice: Mapping[str, str]) -> EndpointModel:
    """Open the choice alone, so that no other setting can make a wrong one seem to work."""
    values: dict[str, Any] = dict(choice)
    if variable := choice.get("api_key_env"):
        values["api_key"] = os.environ.get(variable, "").strip()
    return open_endpoint_model(Settings(user_folders(), **values), str)
