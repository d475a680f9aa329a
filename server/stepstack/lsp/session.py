"""Holds the server's state. Handlers and commands take it as their first argument."""

import threading
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types

from stepstack.core.transcript import TranscriptChange
from stepstack.lsp.chat.messages import change_json
from stepstack.lsp.chat.pages import ChatPages
from stepstack.lsp.connection import Connection
from stepstack.lsp.editor.client import Editor
from stepstack.lsp.editor.diagnostics import Diagnostics
from stepstack.lsp.editor.folders import WorkspaceFolder, WorkspaceFolders
from stepstack.lsp.editor.generated_documents import GeneratedDocuments
from stepstack.lsp.editor.open_documents import Documents
from stepstack.lsp.script_checks import ScriptChecks
from stepstack.lsp.tasks.task import TaskRegistry
from stepstack.lsp.text.marks import Marks, ProposedLines


class Session:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.editor = Editor(connection)
        self.documents = Documents()
        self.folders = WorkspaceFolders(self.editor, self.documents, self._chat_changed)
        self.diagnostics = Diagnostics(self.editor, self.documents)
        self.generated = GeneratedDocuments(self.editor, self.documents)
        self.chats = ChatPages(self.editor, self.documents, self.generated)
        self.script_checks = ScriptChecks(self.documents, self.folders, self.diagnostics)
        self.tasks = TaskRegistry()
        self.proposals: Marks[ProposedLines] = Marks()
        self.reported: dict[Path, list[types.Diagnostic]] = {}
        """Other tools' diagnostics, which a plugin forwards."""

    def _chat_changed(self, folder: WorkspaceFolder, change: TranscriptChange) -> None:
        if self.editor.options.plugin:
            self.editor.notify("stepstack/chatChanged", change_json(folder.editor_root, change))
        self.chats.refresh(folder, change.conversation)

    def close(self) -> None:
        live = self.tasks.live()
        for task in live:
            task.cancel()
        for task in live:
            task.finished.wait()
        for folder in self.folders.all():
            folder.close()


def in_background(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
