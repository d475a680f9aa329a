"""Reads the options of `initializationOptions` and `workspace/didChangeConfiguration`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from stepstack.core.errors import UsageError
from stepstack.core.settings import setting_name
from stepstack.lsp.uris import real_path

_SWITCHES = ("trusted", "review", "plugin")
_TABLES = ("settings", "folders")
_NOT_FROM_AN_EDITOR = frozenset(("mcp_servers", "mcp_allow"))


@dataclass(frozen=True)
class EditorOptions:
    trusted: bool = False
    review: bool = False
    plugin: bool = False
    settings: Mapping[str, object] = field(default_factory=dict)
    folders: Mapping[str, Mapping[str, object]] = field(default_factory=dict)

    def updated(self, given: object) -> tuple["EditorOptions", list[str]]:
        """Return the options with the valid values applied, and a message for each invalid one."""
        options, problems = self, []
        if given and not isinstance(given, dict):
            return self, ["Stepstack's options must be an object."]
        for name, value in _table("options", given or {}).items():
            try:
                options = replace(options, **{name: _checked(name, value)})
            except UsageError as error:
                problems.append(str(error))
        return options, problems

    def overrides(self, root: Path) -> dict[str, object]:
        """Return the editor's settings for the folder at `root`."""
        overrides = dict(self.settings)
        for uri, settings in self.folders.items():
            if real_path(uri) == root:
                overrides.update(settings)
        for name in _NOT_FROM_AN_EDITOR.intersection(map(setting_name, overrides)):
            raise UsageError(
                f"The editor's settings cannot set {name}, because a workspace could supply them. "
                "Remove it there, and put it in the config.toml that `stepstack doctor` names."
            )
        return overrides


def _checked(name: str, value: object) -> Any:
    if name == "folders":
        return {uri: _table(uri, settings) for uri, settings in _table(name, value).items()}
    if name == "settings":
        return _table(name, value)
    if name not in _SWITCHES:
        known = ", ".join(_SWITCHES + _TABLES)
        raise UsageError(
            f"Unknown option `{name}`. Options are {known}; settings go in `settings`."
        )
    if not isinstance(value, bool):
        raise UsageError(f"The option `{name}` must be true or false.")
    return value


def _table(name: str, value: object) -> dict[str, Any]:
    if value == []:  # Lua cannot tell an empty list from an empty object.
        return {}
    if not isinstance(value, dict):
        raise UsageError(f"`{name}` must be an object.")
    return {key: each for key, each in value.items() if each is not None and each != ""}
