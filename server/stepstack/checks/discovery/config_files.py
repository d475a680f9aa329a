"""Reads a project's manifests and configuration files."""

import configparser
import json
import re
import tomllib
from functools import lru_cache
from typing import Any

from stepstack.workspace.snapshot import Snapshot

_AUXILIARY = re.compile(r"(examples?|docs?|vendor|third_party|bench\w*|fuzz|\.[^/]*)/")
# For each tool, its own files, then the sections that it reads in shared ones.
_CONFIGURATION = {
    "pytest": (
        ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
        {"tox.ini": "pytest", "setup.cfg": "tool:pytest"},
    ),
    "ruff": (("ruff.toml", ".ruff.toml"), {}),
    "mypy": (("mypy.ini", ".mypy.ini"), {"setup.cfg": "mypy"}),
    "pyright": (("pyrightconfig.json",), {}),
    "ty": (("ty.toml",), {}),
    "coverage": ((".coveragerc",), {"setup.cfg": "coverage:", "tox.ini": "coverage:"}),
    "stepstack": (("stepstack.toml",), {}),
}


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def is_auxiliary(path: str) -> bool:
    """Return whether the file is in a folder of examples, docs or vendored code."""
    return bool(_AUXILIARY.match(path))


def configuration(tree: Snapshot, tool: str, folder: str = "") -> dict[str, Any]:
    """Return the tool's settings by file name. `folder` is empty or ends with a slash."""
    own_files, sections = _CONFIGURATION[tool]
    found = {
        name: manifest(tree, folder + name) for name in own_files if folder + name in tree.paths
    }
    tools = manifest(tree, folder + "pyproject.toml").get("tool")
    if isinstance(tools, dict) and tool in tools:
        found["pyproject.toml"] = tools[tool]
    for name, prefix in sections.items():
        parsed = manifest(tree, folder + name)
        if ours := {key: value for key, value in parsed.items() if key.startswith(prefix)}:
            found[name] = ours
    return found


def npm_scripts(tree: Snapshot, folder: str = "") -> dict[str, str]:
    scripts = table(manifest(tree, folder + "package.json"), "scripts")
    return {name: text for name, text in scripts.items() if isinstance(text, str)}


def table(value: Any, *keys: str) -> dict[str, Any]:
    """Return the table under these keys, or an empty one if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def manifest(tree: Snapshot, path: str) -> dict[str, Any]:
    """Return a TOML, JSON, YAML or INI file as a table. Callers must not change it."""
    return _parsed(path.rpartition(".")[2], tree.peek_text(path)) if path in tree.paths else {}


@lru_cache(maxsize=1024)
def _parsed(suffix: str, text: str) -> dict[str, Any]:
    try:
        if suffix == "toml":
            return tomllib.loads(text)
        if suffix == "json":
            return table(json.loads(text))
        if suffix in ("yml", "yaml"):
            return _parsed_yaml(text)
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    except (ValueError, RecursionError, configparser.Error):
        return {"unreadable": text}  # The tool itself will say what is wrong with it.


def _parsed_yaml(text: str) -> dict[str, Any]:
    import yaml

    try:
        # This loader makes strings of all values, and passes over tags such as GitLab's.
        return table(yaml.load(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error
