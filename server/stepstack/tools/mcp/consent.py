"""What the user has allowed for good in one project: its `.mcp.json`, and single tools."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stepstack.core.mcp import McpServer
from stepstack.core.runs import Question
from stepstack.tools.mcp.config import PROJECT_FILE, ProjectFile, described

VERSION = 1


@dataclass(frozen=True)
class Consent:
    state_folder: Path

    def allows_file(self, file: ProjectFile) -> bool:
        return self._load()[0] == file.digest

    def question_for(self, servers: Sequence[McpServer]) -> Question:
        opening = f"{PROJECT_FILE} has changed. Start" if self._load()[0] else "Start"
        lines = "".join(f"\n  {server.name}: {described(server)}" for server in servers)
        return Question(
            f"{opening} the MCP servers in this project's {PROJECT_FILE}? "
            f"They run outside the sandbox, with your rights.{lines}",
            ("Start", "Not now"),
            "trust",
        )

    def remember_file(self, file: ProjectFile) -> None:
        self._store(file.digest, self._load()[1])

    def allows_tool(self, written: McpServer, tool: str) -> bool:
        return _key(written, tool) in self._load()[1]

    def remember_tool(self, written: McpServer, tool: str) -> None:
        digest, tools = self._load()
        self._store(digest, [*tools, _key(written, tool)])

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    @property
    def _file(self) -> Path:
        return self.state_folder / "mcp.json"

    def _load(self) -> tuple[str, list[str]]:
        """Read the file. A damaged one allows nothing, so the user is asked again."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._file.read_bytes())
            if stored["version"] == VERSION:
                return str(stored["file"]), [*map(str, stored["tools"])]
        return "", []

    def _store(self, digest: str, tools: list[str]) -> None:
        self.state_folder.mkdir(parents=True, exist_ok=True)
        draft = self._file.with_suffix(f".{os.getpid()}")
        stored = {"version": VERSION, "file": digest, "tools": sorted(set(tools))}
        draft.write_text(json.dumps(stored, indent=2), encoding="utf-8")
        os.replace(draft, self._file)


def _key(written: McpServer, tool: str) -> str:
    """Identify a tool, so that another program under the same name does not inherit its consent."""
    program = json.dumps([written.command, written.args, written.url])
    return f"{written.name} {tool} {hashlib.sha256(program.encode()).hexdigest()[:16]}"
