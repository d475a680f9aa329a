"""Publishes diagnostics for open shell scripts. The check only reads, so it needs no trust."""

import threading
from contextlib import suppress
from pathlib import Path

from stepstack.core.errors import StepstackError
from stepstack.core.findings import Finding
from stepstack.lsp.editor.diagnostics import Diagnostics
from stepstack.lsp.editor.folders import WorkspaceFolder, WorkspaceFolders
from stepstack.lsp.editor.open_documents import Document, Documents

_PAUSE_SECONDS = 0.3
_LANGUAGES = ("sh", "bash", "shellscript")


class ScriptChecks:
    def __init__(
        self, documents: Documents, folders: WorkspaceFolders, diagnostics: Diagnostics
    ) -> None:
        self._documents = documents
        self._folders = folders
        self._diagnostics = diagnostics
        self._waiting: dict[Path, threading.Timer] = {}
        self._checking = threading.Lock()

    def schedule(self, document: Document) -> None:
        """Check a script once the typing pauses, or clear its diagnostics if it was closed."""
        path = document.path
        if document.language not in _LANGUAGES and path.suffix not in (".sh", ".bash"):
            return
        if earlier := self._waiting.pop(path, None):
            earlier.cancel()
        if folder := self._folders.around(path):
            timer = self._waiting[path] = threading.Timer(
                _PAUSE_SECONDS, self._check, (folder, path)
            )
            timer.start()

    def _check(self, folder: WorkspaceFolder, path: Path) -> None:
        from stepstack.scripts.check.script_checker import check_script

        name = path.relative_to(folder.root).as_posix()
        # Wrong settings are reported by the first command, and not at every keystroke.
        with self._checking, suppress(StepstackError):
            findings: list[Finding] = []
            if document := self._documents.at(path):
                findings = check_script(folder.project.workspace.snapshot(), name, document.text)
            if self._documents.at(path) is document:
                self._diagnostics.show(folder, f"script {name}", findings)
