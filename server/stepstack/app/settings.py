"""Merges the settings. Later wins: the user's file, the project's, the environment, overrides."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs

from stepstack.app.toml_files import read_toml, settings_of, validated
from stepstack.core.errors import UsageError
from stepstack.core.settings import LOCAL_MODEL, Folders, Settings
from stepstack.model.providers.address import OPENAI, PROVIDERS, Provider, maker_of, provider_at

SETTINGS_FORMAT = 1
OPENAI_URL = OPENAI.url
KEY_VARIABLES = ("STEPSTACK_API_KEY", *(provider.key_variable for provider in PROVIDERS))
USER_ONLY = (
    "base_url",
    "api",
    "api_key",
    "api_key_env",
    "model",
    "local_model",
    "price_input",
    "price_output",
    "price_cached",
    "pass_env",
    "mcp_servers",
    "mcp_allow",
    "sandbox_hide",
)
KEY_SETTINGS = ("api_key", "api_key_env")
TIGHTEST = {"sandbox": True, "sandbox_network": False}
SPENDING_LIMITS = ("max_calls", "max_tokens", "max_cost")


def user_folders() -> Folders:
    if home := os.environ.get("STEPSTACK_HOME"):
        folder = Path(home).expanduser().absolute()
        return Folders(folder / "config", folder / "state", folder / "cache")
    places = platformdirs.PlatformDirs("stepstack", appauthor=False)
    return Folders(places.user_config_path, places.user_state_path, places.user_cache_path)


def config_file(folders: Folders) -> Path:
    return folders.config / "config.toml"


def load_settings(
    root: Path, overrides: Mapping[str, object], *, in_editor: bool = False
) -> Settings:
    """Return the settings. `in_editor` says that the overrides are an editor's settings."""
    folders = user_folders()
    file = config_file(folders)
    user = _layer(read_toml(file) or {}, str(file))
    project_file, project = _project_layer(root, user)
    given = "the editor's settings for Stepstack" if in_editor else "the options given"
    values: dict[str, Any] = {}
    origins: dict[str, str | None] = {}
    for origin, layer in (
        (str(file), user),
        (project_file, project),
        (None, _environment_layer()),
        (given, overridden := _layer(overrides, given)),
    ):
        values = _merged(values, layer)
        origins = {name: origin if name in layer else origins[name] for name in values}
    variables = _choose_endpoint(values) if values.get("model") != LOCAL_MODEL else {}
    variables |= {name: f"STEPSTACK_{name.upper()}" for name, at in origins.items() if at is None}
    places = {name: f"{name} in {origin}" for name, origin in origins.items() if origin}
    if in_editor:  # A variable that is set now would not reach an editor that is running.
        usual = given if overridden else file
        places = {name: f"{name} in {usual}" for name in settings_of(Settings)} | places
        variables = {n: f"{v} in the editor's environment" for n, v in variables.items()}
    return Settings(folders, **values, places=places | variables)


def _merged(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Return both layers as one, without a key or an API that was meant for another endpoint."""
    merged = {**earlier, **later}
    stale: tuple[str, ...] = ()
    if "base_url" in earlier:
        stale = (*KEY_SETTINGS, "api") if merged["base_url"] != earlier["base_url"] else ()
    elif "model" in earlier and "base_url" not in merged and not _openai_base_url():
        stale = KEY_SETTINGS if _provider_for(merged) != _provider_for(earlier) else ()
    if any(name in later for name in KEY_SETTINGS):
        stale += KEY_SETTINGS
    return {name: value for name, value in merged.items() if name in later or name not in stale}


def _layer(table: Mapping[str, object], origin: str) -> dict[str, Any]:
    values = validated(table, Settings, origin, SETTINGS_FORMAT)
    if url := values.get("base_url"):
        if not url.lower().startswith(("http://", "https://")):
            raise UsageError(
                f"The setting base_url in {origin} should be a URL, "
                "such as http://localhost:11434/v1."
            )
        values["base_url"] = url.rstrip("/")
    return values


def _environment_layer() -> dict[str, Any]:
    table = {name: os.environ.get(f"STEPSTACK_{name.upper()}") for name in settings_of(Settings)}
    return _layer(table, "the environment (STEPSTACK_*)")


def _project_layer(root: Path, user: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    origin, table = _project_table(root)
    values = _layer(table, origin)
    for name, value in values.items():
        if name in USER_ONLY or TIGHTEST.get(name, value) != value:
            raise UsageError(
                f"{origin} sets {name}, which a project may not do. Remove it there, and if you "
                f"want it, set STEPSTACK_{name.upper()} or put it in {config_file(user_folders())}."
            )
        if name in SPENDING_LIMITS and name in user:
            values[name] = min(value, user[name])
    return origin, values


def _project_table(root: Path) -> tuple[str, Mapping[str, object]]:
    for name in sorted(os.listdir(root)):
        if name.lower() == "stepstack.toml":
            table = read_toml(root / name) or {}
            return name, _inside(table, "tool", "stepstack") or _inside(table, "stepstack") or table
    try:
        project = read_toml(root / "pyproject.toml") or {}
    except UsageError:
        # A broken pyproject.toml may be the very thing to fix, unless our settings are in it.
        if b"stepstack" in (root / "pyproject.toml").read_bytes().lower():
            raise
        project = {}
    return "[tool.stepstack] of pyproject.toml", _inside(project, "tool", "stepstack")


def _inside(table: Mapping[str, object], *names: str) -> Mapping[str, object]:
    for name in names:
        found = next((value for key, value in table.items() if key.lower() == name), None)
        table = found if isinstance(found, dict) else {}
    return table


def _choose_endpoint(values: dict[str, Any]) -> dict[str, str]:
    """Fill in the address and the key, and return the variables from which they were taken.

    A provider's key variable goes only to its own host.
    """
    taken: dict[str, str] = {}

    def take(name: str, value: str, variable: str) -> None:
        if value and name not in values:
            values[name], taken[name] = value, variable

    own_variable = values.get("api_key_env", "")
    take("api_key", os.environ.get(own_variable, "").strip(), own_variable)
    named_url, provider = _openai_base_url(), _provider_for(values)
    if named_url and (provider is OPENAI or values.get("api") != provider.api):
        take("base_url", named_url, "OPENAI_BASE_URL")
    elif provider is not OPENAI or "api_key" in values or _key_of(OPENAI):
        values.setdefault("base_url", provider.url)
    url = values.get("base_url", "")
    for owner in (OPENAI if url and url == named_url else None, provider_at(url)):
        if owner:
            take("api_key", _key_of(owner), owner.key_variable)
    return taken


def _provider_for(values: Mapping[str, Any]) -> Provider:
    """Return the provider that the API or the model's name points to, and else OpenAI."""
    by_api = next((each for each in PROVIDERS if each.api == values.get("api")), None)
    return by_api or maker_of(values.get("model", "")) or OPENAI


def _openai_base_url() -> str:
    return os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")


def _key_of(provider: Provider) -> str:
    return os.environ.get(provider.key_variable, "").strip()
