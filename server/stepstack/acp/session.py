"""One thread of the editor: a conversation in a project, with its mode and its turns."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from acp import schema

from stepstack.acp import saved_sessions
from stepstack.acp.buffers import Buffers
from stepstack.acp.editor import Editor
from stepstack.acp.modes import MODES, config_options
from stepstack.acp.saved_sessions import SavedSession
from stepstack.acp.thread_view import ThreadView
from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.core.mcp import McpServer
from stepstack.core.runs import RunReport


class Session:
    def __init__(self, saved: SavedSession, editor: Editor, servers: Sequence[McpServer]) -> None:
        self._saved = saved
        self._saving = threading.Lock()
        self.editor = editor
        self.project = Project(editor.folder, watch=True, mcp_servers=servers)
        self.buffers = self.project.workspace.editor = Buffers(editor, self.project.root)
        self.view = ThreadView(editor)
        self.project.transcripts.subscribe(self.view.follow)
        self.turn_lock = threading.Lock()
        self.turns: set[CancelToken] = set()
        """The token of the turn under way, and those of the prompts that wait for it."""

    @property
    def mode(self) -> str:
        return self._saved.mode

    @property
    def conversation(self) -> str | None:
        return self._saved.conversation

    def set_mode(self, mode: str) -> None:
        if mode not in MODES:
            raise UsageError(f"There is no mode {mode}. Choose {', '.join(MODES)}.")
        self.save(mode=mode)
        self.editor.send(schema.CurrentModeUpdate(current_mode_id=mode))
        self.editor.send(schema.ConfigOptionUpdate(config_options=config_options(mode)))

    def save(self, **changes: str) -> None:
        with self._saving:
            self._saved = replace(self._saved, **changes)
            saved_sessions.save(self._saved)

    def reports(self) -> list[RunReport]:
        """Return the conversation's runs, the latest first."""
        self.project.recover()
        runs = self.project.services.journal.transcripts.runs(self.conversation or "")
        return [*filter(None, map(self.project.report, reversed(runs)))]

    def cancel(self) -> None:
        for turn in self.turns.copy():
            turn.cancel()

    def close(self) -> None:
        self.cancel()
        with self.turn_lock:
            self.project.close()
