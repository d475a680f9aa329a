"""A tool of an MCP server, under a name that every provider accepts."""

import hashlib
import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING

from stepstack.core.errors import InvalidReply
from stepstack.core.mcp import McpServer
from stepstack.core.runs import Question
from stepstack.core.settings import Settings
from stepstack.tools.mcp.consent import Consent
from stepstack.tools.mcp.failures import CallFailed, ServerDown
from stepstack.tools.tool_protocol import (
    Effect,
    Permission,
    Tool,
    ToolArguments,
    ToolContext,
    ToolSpec,
)
from stepstack.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from mcp import types

    from stepstack.tools.mcp.connection import Connection

LONGEST_NAME = 64


def tool_name(server: str, tool: str, taken: Collection[str]) -> str:
    """Return `SERVER__TOOL`, ending in a hash if that would be too long or is taken."""
    name = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", f"{server}__{tool}")
    if len(name) <= LONGEST_NAME and name not in taken:
        return name
    digest = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
    return f"{name[: LONGEST_NAME - 9]}_{digest}"


def spec_of(name: str, listed: "types.Tool") -> ToolSpec:
    reads_only = listed.annotations is not None and listed.annotations.read_only_hint
    return ToolSpec(
        name,
        listed.description or listed.title or listed.name,
        # Providers refuse a schema without these two.
        whole_schema={"type": "object", "properties": {}, **listed.input_schema},
        callers=("model",),
        role="fetch" if reads_only else "edit",
        repeatable=False,
    )


@dataclass
class McpTool(Tool):
    spec: ToolSpec
    own_name: str
    """What its server calls it."""
    server: McpServer
    """As it is written, without the values of variables."""
    connection: "Connection"
    settings: Settings
    consent: Consent
    report_down: Callable[[ServerDown], None]

    def permission(self, arguments: ToolArguments, context: ToolContext) -> Permission | None:
        name = self.spec.name
        if (
            "mcp" in context.request.allow
            or any(fnmatchcase(name, pattern) for pattern in self.settings.mcp_allow)
            or self.consent.allows_tool(self.server, self.own_name)
            or self.connection.failure
        ):
            return None
        call = f"{name} {json.dumps(arguments, ensure_ascii=False)}"
        return Permission(
            Question(
                f"Call this MCP tool, outside the sandbox? {call}",
                ("Call", f"Always allow {name}", "Refuse"),
                "command",
            ),
            unanswered=f"The model wants to call the MCP tool `{call}`. "
            "To allow it, resume with --allow mcp.",
            refused=f"The user refused this call of {name}. Go on without it.",
            remember=partial(self.consent.remember_tool, self.server, self.own_name),
        )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        from stepstack.tools.mcp.results import effect_of

        subject, seconds = f"The MCP server {self.server.name}", self.settings.mcp_timeout
        try:
            result = self.connection.call(self.own_name, arguments, seconds, context.cancel)
        except ServerDown as failure:
            self.report_down(failure)
            raise InvalidReply(f"{subject} {failure}\nGo on without its tools.") from None
        except CallFailed as failure:
            raise InvalidReply(f"{subject} {failure}") from None
        return effect_of(result)
