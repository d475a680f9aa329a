"""Keeps the document of a conversation up to date, for editors that have no chat of their own."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.core.errors import UsageError
from stepstack.core.runs import RunReport
from stepstack.lsp.editor.client import Editor
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.generated_documents import GeneratedDocuments, generated_path
from stepstack.lsp.editor.open_documents import Documents

NEW = "new"
"""Stands for the id in the name of the document in which a conversation is begun."""
_INTERVAL_SECONDS = 0.15
_OPENING_SECONDS = 3
_MOST_TRIES = 20


class ChatPage:
    def __init__(self, pages: "ChatPages", folder: WorkspaceFolder, conversation: str) -> None:
        from stepstack.lsp.chat.draft import Draft

        self.folder = folder
        self.conversation = conversation
        self.path = generated_path(folder, "chat", conversation)
        self.reports: list[RunReport] = []
        """Its latest runs, newest first. Code actions may not wait for the journal."""
        self._pages = pages
        self._draft = Draft()
        self._writing = threading.RLock()
        self._changed = threading.Event()
        self._follower: threading.Thread | None = None

    def show(self) -> None:
        """Open the document with the cursor where the next message goes."""
        documents = self._pages.documents
        with self._writing:
            self._write()
            last_line = max(len(documents.lines(self.path) or ()) - 1, 0)
            self._pages.editor.show(self.path, focus=True, line=last_line)
        self.refresh()

    def refresh(self) -> None:
        """Have the document brought up to date soon. This never waits."""
        self._changed.set()
        with self._pages.lock:
            if self._follower is None:
                self._follower = threading.Thread(target=self._follow, daemon=True)
                self._follower.start()

    @contextmanager
    def sending(self) -> Iterator[str]:
        """Yield the user's draft. It leaves the document only if the block does not raise."""
        self._pages.documents.wait_for_keystrokes()
        with self._writing:
            text = "".join(self._pages.documents.lines(self.path) or ())
            if not (draft := self._draft.in_document(text).strip()):
                raise UsageError("There is no message yet. Write it below the last heading.")
            yield draft
            self._draft.sent.append(draft)
        self.refresh()

    def _follow(self) -> None:
        documents, tries = self._pages.documents, 0
        # A write to the disk while the editor opens the file would look like another program's.
        with documents.changed:
            documents.changed.wait_for(lambda: documents.at(self.path), _OPENING_SECONDS)
        while True:
            with self._pages.lock:
                if not self._changed.is_set():
                    self._follower = None
                    return
                self._changed.clear()
            # An edit is refused if the user has typed meanwhile, so it is tried again.
            tries = 0 if self._write() else tries + 1
            if 0 < tries < _MOST_TRIES:
                self._changed.set()
            time.sleep(_INTERVAL_SECONDS)

    def _write(self) -> bool:
        from stepstack.lsp.chat.markdown import conversation_markdown

        project, pages = self.folder.project, self._pages
        with self._writing:
            items = project.transcripts.items(project.services.journal, self.conversation)
            runs = [*dict.fromkeys(item.run for item in reversed(items))][:3]
            running = bool(items) and bool({*runs} & {*project.services.journal.running()})
            self._set_reports([] if running else [*filter(None, map(project.report, runs))])
            above = conversation_markdown(items, running=running)

            def with_draft(text: str) -> str:
                draft = self._draft.in_document(text)
                self._draft.remember(above)
                return above + draft

            if written := pages.generated.rewrite(self.path, with_draft):
                self._draft.sent.clear()
            return written

    def _set_reports(self, reports: list[RunReport]) -> None:
        if reports != self.reports:
            self.reports = reports
            self._pages.editor.refresh_lenses()


@dataclass
class ChatPages:
    editor: Editor
    documents: Documents
    generated: GeneratedDocuments
    lock: threading.Lock = field(default_factory=threading.Lock)
    _pages: dict[tuple[Path, str], ChatPage] = field(default_factory=dict)

    def of(self, folder: WorkspaceFolder, conversation: str | None) -> ChatPage:
        """Return the conversation's page, which follows the conversation from now on."""
        page = ChatPage(self, folder, conversation or NEW)
        return self._pages.setdefault((folder.root, page.conversation), page)

    def at(self, path: Path) -> ChatPage | None:
        return next((page for page in list(self._pages.values()) if page.path == path), None)

    def is_open(self, folder: WorkspaceFolder, conversation: str) -> bool:
        page = self._pages.get((folder.root, conversation))
        return bool(page and self.documents.at(page.path))

    def refresh(self, folder: WorkspaceFolder, conversation: str) -> None:
        if page := self._pages.get((folder.root, conversation)):
            page.refresh()
