"""The documents that the server writes: plans, reports and scripts. They go in the state folder."""

import hashlib
import re
import threading
from collections.abc import Callable
from pathlib import Path

from stepstack.core.text import Decoded, with_lf
from stepstack.lsp.delivery.apply_edit import Rewrite, plain, send
from stepstack.lsp.delivery.keystrokes import merged
from stepstack.lsp.documents import Documents
from stepstack.lsp.editor import Editor
from stepstack.lsp.folders import Folder

_PAGE = re.compile(r"/projects/[^/]+/pages/(plan|run|script)-([^/.]+)\.\w+$")


def page_path(folder: Folder, kind: str, run: str, suffix: str = "md") -> Path:
    return folder.project.state_folder.resolve() / "pages" / f"{kind}-{run}.{suffix}"


def page_at(path: Path) -> tuple[str, str] | None:
    """The kind and the run, if the file is one of ours."""
    found = _PAGE.search(path.as_posix())
    return (found[1], found[2]) if found else None


class Pages:
    def __init__(self, editor: Editor, documents: Documents) -> None:
        self._editor = editor
        self._documents = documents
        self._writing = threading.RLock()
        self._last_plans: dict[Path, str] = {}

    def write(self, path: Path, text: str) -> bool:
        """An open page is changed through the editor, which would not notice the disk."""
        with self._writing:
            document = self._documents.at(path)
            if document is None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode("utf-8", "replace"))
                return True
            text = with_lf(text).replace("\n", Decoded(document.text).newline)
            if text == document.text:
                return True
            rewrite = Rewrite(path, document.uri, document.text, text, document.version)
            return send(self._editor, self._documents, [rewrite], save=True).right

    def write_plan(self, path: Path, render: Callable[[], str]) -> None:
        """Brings the step states up to date around whatever the user has changed."""
        with self._writing:
            self._documents.settle()
            text = render()  # Under the lock, so that an older state never overwrites a newer.
            edited = self.edited_plan(path)
            last = self._last_plans.get(path)
            shown = text if edited is None else last and merged(last, text, edited)
            self._own(path, text)
            if shown and self.write(path, shown):
                self._last_plans[path] = text

    def edited_plan(self, path: Path) -> str | None:
        """The plan's text, saved or not, if the user has changed it since a run took it."""
        lines = self._documents.lines(path)
        text = with_lf("".join(lines or ()))
        return None if lines is None or _digest(text) in _own_digests(path) else text

    def take_plan(self, path: Path, text: str) -> None:
        self._own(path, text)
        self._last_plans[path] = text

    def _own(self, path: Path, text: str) -> None:
        # On the disk, so that after a restart an old version of ours is not taken for an edit.
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".seen").open("a") as seen:
            seen.write(_digest(text) + "\n")


def _own_digests(path: Path) -> list[str]:
    seen = path.with_suffix(".seen")
    return seen.read_text().split() if seen.exists() else []


def _digest(text: str) -> str:
    return "v1:" + hashlib.sha256(plain(text).encode("utf-8", "replace")).hexdigest()[:16]
