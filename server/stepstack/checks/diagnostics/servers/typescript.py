"""TypeScript's language server: `tsc --lsp` since version 7, or typescript-language-server."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.servers.errors import ServerFailed
from stepstack.checks.diagnostics.servers.session import CHANGED, Session
from stepstack.workspace.snapshot import Snapshot

_FIRST_WITH_SERVER = 7


class TypeScript(Session):
    name = "TypeScript"
    languages = ("typescript", "javascript")
    commands = (("tsc", "--lsp", "--stdio"), ("typescript-language-server", "--stdio"))
    how_to_install = "Run `npm install --global typescript-language-server typescript@5`."
    settings_files = re.compile(r"(^|/)([tj]sconfig[^/]*|package)\.json$")
    capabilities: ClassVar[dict[str, Any]] = {"textDocument": {"diagnostic": {}}}

    @classmethod
    def can_start(cls, program: str) -> bool:
        if Path(program).stem != "tsc":
            return True
        # Where a package manager makes a script and no link, the package lies near it.
        real = Path(program).resolve()
        near = (
            real.parents[1],
            real.parents[1] / "typescript",
            real.parent / "node_modules/typescript",
        )
        for folder in near:
            try:
                version = json.loads((folder / "package.json").read_bytes())["version"]
                return int(version.partition(".")[0]) >= _FIRST_WITH_SERVER
            except (OSError, ValueError, KeyError):
                continue
        return False

    def options(self) -> dict[str, Any]:
        return {
            "disableAutomaticTypingAcquisition": True,
            "tsserver": {"useSyntaxServer": "never"},
            "preferences": {"providePrefixAndSuffixTextForRename": True},
        }

    def settings(self) -> dict[str, Any]:
        return {"typescript": {"disableAutomaticTypeAcquisition": True}}

    @property
    def _wraps_tsserver(self) -> bool:
        return "diagnosticProvider" not in self.offers

    def must_restart(self, changes: Mapping[str, int]) -> bool:
        # tsserver notices new and deleted files by itself, and only some time later.
        misses = self._wraps_tsserver and any(kind != CHANGED for kind in changes.values())
        return misses or super().must_restart(changes)

    def update(self, tree: Snapshot, changes: Mapping[str, int], deadline: Deadline) -> None:
        super().update(tree, changes, deadline)
        if self._wraps_tsserver:
            with self.opened([*changes], deadline):
                pass  # Closing a file makes tsserver read it again.

    def await_loaded(self, paths: Sequence[str], deadline: Deadline) -> None:
        for path in {path.rpartition("/")[0]: path for path in paths}.values():
            self.connection.request("textDocument/documentSymbol", self.document(path), deadline)

    def pull(self, path: str, deadline: Deadline) -> list[Any]:
        if not self._wraps_tsserver:
            return super().pull(path, deadline)
        found = []
        for kind in ("syntactic", "semantic"):
            arguments = [f"{kind}DiagnosticsSync", {"file": self.uri(path)}]
            params = {"command": "typescript.tsserverRequest", "arguments": arguments}
            answer = self.connection.request("workspace/executeCommand", params, deadline)
            if not (answer and answer.get("success")):
                raise ServerFailed(f"tsserver did not answer for {path}")
            found += [
                {
                    "range": {"start": {"line": each["start"]["line"] - 1}},
                    "code": each["code"],
                    "message": each["text"],
                }
                for each in answer["body"]
                if each["category"] == "error"
            ]
        return found
