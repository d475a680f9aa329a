"""Everything that the server knows. Handlers and commands take it as their first argument."""

import threading
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types

from stepstack.lsp.connection import Connection
from stepstack.lsp.diagnostics import Diagnostics
from stepstack.lsp.documents import Documents
from stepstack.lsp.editor import Editor
from stepstack.lsp.folders import Folders
from stepstack.lsp.marks import Marks, Proposal
from stepstack.lsp.pages import Pages
from stepstack.lsp.script_checks import ScriptChecks
from stepstack.lsp.tasks import Tasks


class Session:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.editor = Editor(connection)
        self.documents = Documents()
        self.folders = Folders(self.editor, self.documents)
        self.diagnostics = Diagnostics(self.editor, self.documents)
        self.pages = Pages(self.editor, self.documents)
        self.script_checks = ScriptChecks(self.documents, self.folders, self.diagnostics)
        self.tasks = Tasks()
        self.proposals: Marks[Proposal] = Marks()
        self.reported: dict[Path, list[types.Diagnostic]] = {}
        """Other tools' diagnostics, which a plugin forwards."""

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
