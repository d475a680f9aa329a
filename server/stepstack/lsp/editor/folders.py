"""Maps each file to its workspace folder and project."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from pygls.uris import to_fs_path

from stepstack.core.errors import UsageError
from stepstack.lsp.editor.client import Editor
from stepstack.lsp.editor.open_documents import Document, Documents
from stepstack.lsp.uris import real_path

if TYPE_CHECKING:
    from stepstack.app.project import Project
    from stepstack.core.transcript import TranscriptChange

    ChatListener = Callable[["WorkspaceFolder", TranscriptChange], None]


class WorkspaceFolder:
    """A workspace folder, or (with `only`) a single file that is outside all of them."""

    def __init__(
        self,
        uri: str,
        root: Path,
        editor: Editor,
        documents: Documents,
        on_chat: "ChatListener",
        only: str | None = None,
    ) -> None:
        self.root = root
        self.only = only
        self._uri = uri.removesuffix("/")
        self._editor = editor
        self._documents = documents
        self._on_chat = on_chat
        self._loading = threading.Lock()
        self._project: Project | None = None

    @property
    def editor_root(self) -> str:
        """Return the root as the editor names it, which may be through a link."""
        return to_fs_path(self._uri) or str(self.root)

    @property
    def has_plugin(self) -> bool:
        return self._editor.options.plugin

    @property
    def project(self) -> "Project":
        """Return the project.

        The first call loads the engine, which is too slow for the thread that reads messages.
        """
        with self._loading:
            if self._project is None:
                self._load()
            assert self._project is not None
            return self._project

    def configure(self) -> None:
        """Reload the project's settings from the editor's options and the settings files."""
        self.project.configure(self._editor.options.overrides(self.root))

    def relative(self, path: Path) -> str | None:
        if not path.is_relative_to(self.root):
            return None
        name = path.relative_to(self.root).as_posix()
        return name if self.only in (None, name) else None

    def uri_of(self, name: str) -> str:
        """Return a file's URI as the editor spells it, so that it is not opened twice."""
        document = self._documents.at(self.root / name)
        return document.uri if document else f"{self._uri}/{quote(name)}"

    def set_buffer(self, path: Path, document: Document | None) -> None:
        if self._project and (name := self.relative(path)):
            text, saved_as = (document.text, document.saved_as) if document else (None, None)
            self._project.workspace.set_buffer(name, text, saved_as)

    def close(self) -> None:
        if self._project:
            self._project.close()

    def _load(self) -> None:
        from stepstack.app.project import Project

        overrides = self._editor.options.overrides(self.root)
        only = [self.only] if self.only else None
        project = Project(self.root, overrides, watch=only is None, only=only, in_editor=True)
        project.transcripts.subscribe(lambda change: self._on_chat(self, change))
        with self._documents.changed:
            self._project = project
            for document in reversed(self._documents.recent()):
                self.set_buffer(document.path, document)
        if recovered := project.recover():
            self._editor.tell(recovered)


class WorkspaceFolders:
    def __init__(self, editor: Editor, documents: Documents, on_chat: "ChatListener") -> None:
        self._on_chat = on_chat
        self._editor = editor
        self._documents = documents
        self._folders: dict[Path, WorkspaceFolder] = {}  # By root; a lone file by its own path.

    def all(self) -> list[WorkspaceFolder]:
        return list(self._folders.values())

    def add(self, uri: str) -> WorkspaceFolder | None:
        root = real_path(uri)
        if root is None or root in self._folders:
            return None
        return self._folders.setdefault(
            root, WorkspaceFolder(uri, root, self._editor, self._documents, self._on_chat)
        )

    def remove(self, uri: str) -> WorkspaceFolder | None:
        root = real_path(uri)
        return self._folders.pop(root, None) if root else None

    def around(self, path: Path) -> WorkspaceFolder | None:
        """Return the innermost workspace folder that holds the path."""
        holders = [each for each in self.all() if not each.only and each.relative(path)]
        return max(holders, key=lambda folder: len(folder.root.parts), default=None)

    def of(self, uri: str, path: Path) -> WorkspaceFolder:
        """Return the file's folder. A file outside all folders becomes a project of its own."""
        if folder := self.around(path):
            return folder
        if path.is_dir():
            raise UsageError(f"{path} is not in the workspace. Open it as a folder first.")
        parent = uri.rpartition("/")[0]
        if real_path(parent) != path.parent:
            parent = path.parent.as_uri()
        lone = WorkspaceFolder(
            parent, path.parent, self._editor, self._documents, self._on_chat, path.name
        )
        return self._folders.setdefault(path, lone)

    def current(self, documents: list[Document]) -> WorkspaceFolder:
        """Return the folder that the user worked in last."""
        around = (self.around(document.path) for document in documents)
        workspace = (folder for folder in self.all() if not folder.only)
        if folder := next(filter(None, around), None) or next(workspace, None):
            return folder
        if not documents:
            raise UsageError("Open a file or a folder first.")
        return self.of(documents[0].uri, documents[0].path)
