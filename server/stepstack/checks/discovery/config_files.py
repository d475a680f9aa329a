"""Reads a project's manifests and configuration files."""

import configparser
import json
import re
import tomllib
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
        name: _parsed(tree, folder + name) for name in own_files if folder + name in tree.paths
    }
    tools = _parsed(tree, folder + "pyproject.toml").get("tool")
    if isinstance(tools, dict) and tool in tools:
        found["pyproject.toml"] = tools[tool]
    for name, prefix in sections.items():
        parsed = _parsed(tree, folder + name)
        if ours := {key: value for key, value in parsed.items() if key.startswith(prefix)}:
            found[name] = ours
    return found


def npm_scripts(tree: Snapshot, folder: str = "") -> dict[str, str]:
    scripts = _parsed(tree, folder + "package.json").get("scripts")
    return scripts if isinstance(scripts, dict) else {}


def has_npm_dependencies(tree: Snapshot, folder: str) -> bool:
    manifest = _parsed(tree, folder + "package.json")
    return bool(manifest.get("dependencies") or manifest.get("devDependencies"))


def _parsed(tree: Snapshot, path: str) -> dict[str, Any]:
    if path not in tree.paths:
        return {}
    text = tree.peek_text(path)
    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        if path.endswith(".json"):
            value = json.loads(text)
            return value if isinstance(value, dict) else {}
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    except (ValueError, RecursionError, configparser.Error):
        return {"unreadable": text}  # The tool itself will say what is wrong with it.
