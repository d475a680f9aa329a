"""The services of one project under one set of settings, each made when it is first needed."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from stepstack.app.domains import load_domain
from stepstack.app.settings import KEY_VARIABLES
from stepstack.app.transcript.transcripts import RunTranscript, Transcripts
from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Settings
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord
from stepstack.tools.mcp.pool import Pool
from stepstack.workspace.paths import project_key
from stepstack.workspace.secrets import Redactor
from stepstack.workspace.workspace import Workspace

if TYPE_CHECKING:
    from stepstack.checks.checker import Checker
    from stepstack.context.index.project_index import Index
    from stepstack.core.findings import Finding
    from stepstack.model.model_protocol import Model
    from stepstack.sandbox.sandbox import Sandbox
    from stepstack.strategies.strategy_protocol import Strategy
    from stepstack.tools.mcp.servers import McpServers
    from stepstack.tools.tool_protocol import ToolRegistry
    from stepstack.workspace.snapshot import Snapshot

Service = TypeVar("Service")


class ProjectServices:
    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        mcp_pool: Pool,
        earlier: "ProjectServices | None",
    ) -> None:
        self.root: Path = workspace.root
        self.workspace = workspace
        self._mcp_pool = mcp_pool
        self.domain = load_domain(self.root, settings)
        commands = (*settings.check_commands, *self.domain.check_commands)
        self.settings = replace(settings, check_commands=commands)
        key = project_key(self.root)
        self.state_folder = settings.folders.state / "projects" / key
        self._cache_folder = settings.folders.cache / "projects" / key
        keys = (settings.api_key, *map(os.environ.get, KEY_VARIABLES))
        self.redactor = Redactor(filter(None, keys))
        self._lock = threading.RLock()
        kept = earlier._made if earlier else {}
        self._made: dict[str, object] = {n: kept[n] for n in ("journal", "index") if n in kept}
        self.transcripts: Transcripts = earlier.transcripts if earlier else Transcripts()

    @property
    def journal(self) -> Journal:
        return self._once("journal", lambda: Journal(self.state_folder))

    @property
    def model(self) -> "Model":
        from stepstack.model.connect import open_model

        return self._once("model", lambda: open_model(self.settings, self.redactor.scrub))

    @property
    def index(self) -> "Index":
        from stepstack.context.index.project_index import Index

        return self._once("index", lambda: Index(self._cache_folder))

    @property
    def sandbox(self) -> "Sandbox":
        from stepstack.sandbox.sandbox import Sandbox

        return self._once("sandbox", lambda: Sandbox(self.root, self.settings))

    @property
    def checker(self) -> "Checker":
        from stepstack.app.enclosing import open_checker

        return self._once(
            "checker",
            lambda: open_checker(self.workspace, self.settings, self.sandbox, _script_errors),
        )

    @property
    def tools(self) -> "ToolRegistry":
        from stepstack.app.implementations import built_in_tools

        return self._once("tools", lambda: built_in_tools(self))

    def mcp_servers(self, warn: Callable[[str], None]) -> "McpServers":
        from stepstack.tools.mcp.consent import Consent
        from stepstack.tools.mcp.servers import McpServers

        consent = Consent(self.state_folder)
        return McpServers(self._mcp_pool, self.settings, self.redactor, consent, warn)

    def renamed(self, tree: "Snapshot", old: str, new: str, cancel: CancelToken) -> "Snapshot":
        from stepstack.tools.refactoring import rename

        return rename(tree, old, new, lambda: self.checker, cancel)[0]

    def transcript_of(self, run: RunRecord) -> RunTranscript:
        conversation = run.conversation or run.id
        scrub = self.redactor.scrub
        return RunTranscript(self.transcripts, self.journal, scrub, conversation, run.id)

    def strategy_for(self, run: RunRecord, *, pasted: bool) -> "Strategy":
        from stepstack.app.implementations import choose_strategy

        return choose_strategy(self, run, pasted=pasted)

    def close(self) -> None:
        for name in ("checker", "model", "journal"):
            if name in self._made:
                cast("Checker | Model | Journal", self._made.pop(name)).close()

    def _once(self, name: str, make: Callable[[], Service]) -> Service:
        with self._lock:
            if name not in self._made:
                self._made[name] = make()
            return cast(Service, self._made[name])


def _script_errors(tree: "Snapshot", path: str, data: bytes) -> list["Finding"]:
    """Check a shell script. The script checker is imported only when one has changed."""
    from stepstack.scripts.check.script_checker import check_script_file

    return check_script_file(tree, path, data)
