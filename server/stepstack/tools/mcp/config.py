"""Reads the definitions of MCP servers, in the forms that other agents and editors write too."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stepstack.core.errors import UsageError
from stepstack.core.mcp import McpServer
from stepstack.core.text import printable, readable
from stepstack.syntax.new_errors import plain_json
from stepstack.workspace.secrets.values import is_secret_name

PROJECT_FILE = ".mcp.json"
_LARGEST_FILE = 1_000_000
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}")
_URL_KEYS = ("url", "serverUrl", "httpUrl")
_TYPES = ("stdio", "local", "http", "streamablehttp", "remote", "sse")


@dataclass(frozen=True)
class ProjectFile:
    """The project's `.mcp.json`, as it is on the user's disk."""

    entries: Mapping[str, object]
    digest: str = ""


def read_project_file(root: Path) -> ProjectFile:
    """Return the file's entries by name, or none if there is no file. Raises UsageError."""
    file = root / PROJECT_FILE
    if not os.path.isfile(file):
        return ProjectFile({})
    try:
        with file.open("rb") as opened:
            text = readable(opened.read(_LARGEST_FILE))
        table = json.loads(plain_json(text).rstrip() or "{}")
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{PROJECT_FILE} cannot be read as JSON: {error}. Fix the file.") from None
    if isinstance(table, dict):
        bare = {name: each for name, each in table.items() if isinstance(each, dict)}
        table = table.get("mcpServers", table.get("servers", bare))
    if not isinstance(table, dict):
        raise UsageError(
            f'{PROJECT_FILE} should hold {{"mcpServers": {{"NAME": {{"command": ...}}}}}}. '
            "Fix the file."
        )
    return ProjectFile(table, hashlib.sha256(text.encode()).hexdigest())


def server_from(name: str, entry: object) -> McpServer | None:
    """Return the server as it is written, or None if it is switched off. Raises UsageError."""
    if not isinstance(entry, dict):
        raise UsageError("it should be a table with a `command` or a `url`")
    if entry.get("disabled") is True or entry.get("enabled") is False:
        return None
    kind = re.sub("[-_]", "", _text(entry, "type") or _text(entry, "transport")).lower()
    if kind and kind not in _TYPES:
        raise UsageError(f"its type is {kind:.40}, and should be stdio, http or sse")
    url = next(filter(None, (_text(entry, key) for key in _URL_KEYS)), "")
    command, *args = [*(_texts(entry, "command") or [""]), *_texts(entry, "args")]
    if bool(command) == bool(url):
        raise UsageError("it needs either a `command` or a `url`")
    return McpServer(
        printable(name),
        command,
        tuple(args),
        _table(entry, "env"),
        url,
        _table(entry, "headers"),
        sse=kind == "sse",
        cwd=_text(entry, "cwd"),
        tools=tuple(_texts(entry, "tools")) if "tools" in entry else ("*",),
    )


def expanded(server: McpServer, root: Path) -> McpServer:
    """Fill in each `${NAME}` and `${NAME:-default}` from the environment. Raises UsageError."""
    known = {"workspaceFolder": str(root), "userHome": os.path.expanduser("~"), **os.environ}

    def value_of(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name not in known and default is None:
            raise UsageError(f"it uses {found[0]}, and no environment variable has that name")
        return known.get(name) or default or ""

    def fill(text: str) -> str:
        return _VARIABLE.sub(value_of, text)

    return replace(
        server,
        command=os.path.expanduser(fill(server.command)),
        args=tuple(map(fill, server.args)),
        env={name: fill(value) for name, value in server.env.items()},
        url=fill(server.url),
        headers={name: fill(value) for name, value in server.headers.items()},
        cwd=os.path.expanduser(fill(server.cwd)),
    )


def described(server: McpServer) -> str:
    """Return all that decides what a server runs or is sent, much as a shell would write it."""
    if server.url:
        return ", ".join(
            [server.url, *(f"{name}: {text}" for name, text in server.headers.items())]
        )
    variables = [f"{shlex.quote(name)}={shlex.quote(text)}" for name, text in server.env.items()]
    folder = [f"(in {shlex.quote(server.cwd)})"] if server.cwd else []
    return " ".join([*variables, shlex.join([server.command, *server.args]), *folder])


def secrets_of(written: McpServer, server: McpServer) -> Iterator[str]:
    """Yield the credentials that a server is given, which it may repeat in a result or an error."""
    for name, value in (*server.env.items(), *server.headers.items()):
        if is_secret_name(name):
            yield value.rpartition(" ")[2] if name.lower() == "authorization" else value
    for name, _ in _VARIABLE.findall(described(written)):
        if is_secret_name(name):
            yield os.environ.get(name, "")


def _text(entry: Mapping[str, Any], key: str) -> str:
    return _as_text(entry.get(key) or "", f"`{key}` should be text")


def _texts(entry: Mapping[str, Any], key: str) -> list[str]:
    given = entry.get(key) or []
    values = given if isinstance(given, list) else [given]
    return [_as_text(value, f"`{key}` should be a list of texts") for value in values]


def _table(entry: Mapping[str, Any], key: str) -> dict[str, str]:
    given, problem = entry.get(key) or {}, f"`{key}` should be a table of names and texts"
    if not isinstance(given, dict):
        raise UsageError(problem)
    return {printable(name): _as_text(value, problem) for name, value in given.items()}


def _as_text(value: object, problem: str) -> str:
    if isinstance(value, int | float):  # People leave the quotes off a port or a switch.
        return json.dumps(value)
    if not isinstance(value, str) or "\0" in value:
        raise UsageError(problem)
    return printable(value)
