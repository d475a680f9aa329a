"""Writes the plans, reports, scripts and chats that the editor opens, in the state folder."""

import hashlib
import re
import threading
from collections.abc import Callable
from pathlib import Path

from stepstack.core.text import Decoded, with_lf
from stepstack.lsp.delivery.apply_edit import Rewrite, apply_edit, normalised
from stepstack.lsp.delivery.merge_typing import merge_typing
from stepstack.lsp.editor.client import Editor
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.open_documents import Documents

_GENERATED = re.compile(r"/projects/[^/]+/pages/(plan|run|script|chat)-([^/.]+)\.\w+$")


def generated_path(folder: WorkspaceFolder, kind: str, run: str, suffix: str = "md") -> Path:
    return folder.project.state_folder.resolve() / "pages" / f"{kind}-{run}.{suffix}"


def identify_generated(path: Path) -> tuple[str, str] | None:
    """Return the kind and the run of a generated document, or None for any other file."""
    found = _GENERATED.search(path.as_posix())
    return (found[1], found[2]) if found else None


class GeneratedDocuments:
    def __init__(self, editor: Editor, documents: Documents) -> None:
        self._editor = editor
        self._documents = documents
        self._writing = threading.RLock()
        self._last_plans: dict[Path, str] = {}

    def write(self, path: Path, text: str) -> bool:
        return self.rewrite(path, lambda _: text)

    def rewrite(self, path: Path, change: Callable[[str], str]) -> bool:
        """Replace a document's text with what `change` makes of it. Return whether that worked.

        An open one is changed through the editor, which would not notice the disk.
        """
        with self._writing:
            document = self._documents.at(path)
            text = change(
                "".join(document.lines if document else self._documents.lines(path) or ())
            )
            if document is None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode("utf-8", "replace"))
                return True
            text = with_lf(text).replace("\n", Decoded(document.text).newline)
            if text == document.text:
                return True
            rewrite = Rewrite(path, document.uri, document.text, text, document.version)
            return apply_edit(self._editor, self._documents, [rewrite], save=True).right

    def write_plan(self, path: Path, render: Callable[[], str]) -> None:
        """Update the step states in a plan document, and keep the user's edits."""
        with self._writing:
            self._documents.wait_for_keystrokes()
            text = render()  # Under the lock, so that an older state never overwrites a newer.
            edited = self.edited_plan(path)
            last = self._last_plans.get(path)
            shown = text if edited is None else last and merge_typing(last, text, edited)
            self._record_version(path, text)
            if shown and self.write(path, shown):
                self._last_plans[path] = text

    def edited_plan(self, path: Path) -> str | None:
        """Return the plan's text, saved or not, if the user has edited it since a run read it."""
        lines = self._documents.lines(path)
        text = with_lf("".join(lines or ()))
        return None if lines is None or _digest(text) in _recorded_digests(path) else text

    def mark_plan_read(self, path: Path, text: str) -> None:
        """Record that a run has read this text, so that it no longer counts as an edit."""
        self._record_version(path, text)
        self._last_plans[path] = text

    def _record_version(self, path: Path, text: str) -> None:
        # On the disk, so that after a restart an old version of ours is not taken for an edit.
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".seen").open("a") as seen:
            seen.write(_digest(text) + "\n")


def _recorded_digests(path: Path) -> list[str]:
    seen = path.with_suffix(".seen")
    return seen.read_text().split() if seen.exists() else []


def _digest(text: str) -> str:
    return "v1:" + hashlib.sha256(normalised(text).encode("utf-8", "replace")).hexdigest()[:16]
