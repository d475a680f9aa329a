"""Merges the settings. Later wins: the user's file, the project's, the environment, overrides."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs

from stepstack.app.toml_files import read_toml, validated
from stepstack.core.errors import UsageError
from stepstack.core.settings import LOCAL_MODEL, Folders, Settings

SETTINGS_FORMAT = 1
OPENAI_URL = "https://api.openai.com/v1"
LEAST_CONTEXT_TOKENS = 2048
USER_ONLY = ("base_url", "api_key", "model", "local_model", "price_input", "price_output")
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
        moved = (
            "base_url" in values and layer.get("base_url", values["base_url"]) != values["base_url"]
        )
        if moved:  # The earlier key was meant for the earlier endpoint.
            values.pop("api_key", None)
        values |= layer
    _use_openai_variables(values)
    if values.get("context_tokens", LEAST_CONTEXT_TOKENS) < LEAST_CONTEXT_TOKENS:
        raise UsageError(f"Set context_tokens to at least {LEAST_CONTEXT_TOKENS}; 4096 is better.")
    return Settings(folders, **values)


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
        # A broken pyproject.toml may be the very thing to mend, unless our settings are in it.
        if b"stepstack" in (root / "pyproject.toml").read_bytes().lower():
            raise
        project = {}
    return "[tool.stepstack] of pyproject.toml", _inside(project, "tool", "stepstack")


def _inside(table: Mapping[str, object], *names: str) -> Mapping[str, object]:
    for name in names:
        found = next((value for key, value in table.items() if key.lower() == name), None)
        table = found if isinstance(found, dict) else {}
    return table


def _use_openai_variables(values: dict[str, Any]) -> None:
    """OPENAI_API_KEY goes only to OPENAI_BASE_URL or to OpenAI."""
    if values.get("model") == LOCAL_MODEL:
        return
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    named_url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
    if named_url or key or "api_key" in values:
        values.setdefault("base_url", named_url or OPENAI_URL)
    url = values.get("base_url", "")
    if key and (url == named_url or urlsplit(url)[:2] == urlsplit(OPENAI_URL)[:2]):
        values.setdefault("api_key", key)
