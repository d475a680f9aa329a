"""Merges the settings. Later wins: the user's file, the project's, the environment, overrides."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import platformdirs

from stepstack.app.toml_files import read_toml, validated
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


def load_settings(root: Path, overrides: Mapping[str, object]) -> Settings:
    folders = user_folders()
    file = config_file(folders)
    user = _layer(read_toml(file) or {}, str(file))
    values: dict[str, Any] = {}
    for layer in (
        user,
        _project_layer(root, user),
        _environment_layer(),
        _layer(overrides, "the options given"),
    ):
        values = _merged(values, layer)
    if values.get("model") != LOCAL_MODEL:
        _choose_endpoint(values)
    return Settings(folders, **values)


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
    names = [field.name for field in fields(Settings)[1:]]
    table = {name: os.environ.get(f"STEPSTACK_{name.upper()}") for name in names}
    return _layer(table, "the environment (STEPSTACK_*)")


def _project_layer(root: Path, user: Mapping[str, Any]) -> dict[str, Any]:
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
    return values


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


def _choose_endpoint(values: dict[str, Any]) -> None:
    """Fill in the address and the key. A provider's key variable goes only to its own host."""
    if key := os.environ.get(values.get("api_key_env", ""), "").strip():
        values.setdefault("api_key", key)
    named_url, provider = _openai_base_url(), _provider_for(values)
    if named_url and (provider is OPENAI or values.get("api") != provider.api):
        values.setdefault("base_url", named_url)
    elif provider is not OPENAI or "api_key" in values or _key_of(OPENAI):
        values.setdefault("base_url", provider.url)
    url = values.get("base_url", "")
    for owner in (OPENAI if url and url == named_url else None, provider_at(url)):
        if owner and (key := _key_of(owner)):
            values.setdefault("api_key", key)


def _provider_for(values: Mapping[str, Any]) -> Provider:
    """Return the provider that the API or the model's name points to, and else OpenAI."""
    by_api = next((each for each in PROVIDERS if each.api == values.get("api")), None)
    return by_api or maker_of(values.get("model", "")) or OPENAI


def _openai_base_url() -> str:
    return os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")


def _key_of(provider: Provider) -> str:
    return os.environ.get(provider.key_variable, "").strip()
