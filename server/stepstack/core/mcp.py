"""An MCP server, as settings, an editor or a project's `.mcp.json` describe it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class McpServer:
    """Either a `command` that speaks MCP on its stdin and stdout, or the `url` of a server."""

    name: str
    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    sse: bool = False
    """The URL speaks the older HTTP+SSE transport, and not streamable HTTP."""
    cwd: str = ""
    """The command's folder, by default the project's root."""
    tools: tuple[str, ...] = ("*",)
    """Names or patterns of the tools that the model is offered."""
