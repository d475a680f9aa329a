"""Turns a prompt's blocks into a request: its words, files, selection and images."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from acp import schema

from stepstack.acp.buffers import plain
from stepstack.acp.content import fenced
from stepstack.acp.session import Session
from stepstack.app.pasted_images import store_image
from stepstack.context.images import is_image
from stepstack.core.findings import Span
from stepstack.core.runs import Request
from stepstack.workspace.paths import inside
from stepstack.workspace.secrets.file_names import is_secret_file

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
_LINES = re.compile(r"L([1-9]\d{0,8})(?:[:-]L?([1-9]\d{0,8}))?")


def request_from(session: Session, prompt: Sequence[Block]) -> Request:
    parts = _Parts(session)
    for block in prompt:
        parts.add(block)
    words = "".join(parts.words).strip() or ("Look at the attached image." if parts.images else "")
    return Request(
        "\n\n".join([words, *parts.quotes]),
        files=tuple(dict.fromkeys(parts.files)),
        focus=parts.focus,
        images=tuple(parts.images),
        review=True,
        mode="ask" if session.mode == "ask" else "chat",
    )


@dataclass
class _Parts:
    session: Session
    words: list[str] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    focus: Span | None = None

    def add(self, block: Block) -> None:
        match block:
            case schema.TextContentBlock():
                self._add_words(block.text)
            case schema.ImageContentBlock():
                self._add_image(block.uri or "", block.data)
            case schema.ResourceContentBlock():
                self._add_resource(block.uri, None)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as it):
                self._add_resource(it.uri, it.text)
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as it):
                if (it.mime_type or "").startswith("image/") or is_image(it.uri):
                    self._add_image(it.uri, it.blob)
                else:
                    self.session.view.say(f"{it.uri} is left out: it is neither text nor an image.")
            case _:
                self.session.view.say("The audio is left out. Type what it says.")

    def _add_words(self, text: str) -> None:
        touches = self.words and self.words[-1][-1:].strip() and re.match(r"[^\s.,;:?!)]", text)
        self.words.append(f" {text}" if touches else text)

    def _add_image(self, uri: str, data: str) -> None:
        self.images.append(store_image(self.session.project.state_folder, unquote(uri), data))

    def _add_resource(self, uri: str, text: str | None) -> None:
        """Attach a file of the project. Of anything else, pass on the name and the given text."""
        project, file = self.session.project, _file_of(uri)
        path = inside(project.root, file) if file else None
        lines = _LINES.fullmatch(uri.partition("#")[2])
        name = path or (str(file) if file else uri)
        self._add_words(f"{name}:{lines[1]}" if lines and file else name)
        if file and is_secret_file(file.as_posix()):
            self.session.view.say(f"{name} is left out, because it may hold secrets.")
            return
        if file and text is None and is_image(file.name) and os.path.isfile(file):
            self.images.append(str(file))
            return
        if path and path not in project.workspace.snapshot().paths:
            self.session.buffers.unsaved(path)  # It may never have been saved.
        tree, is_known = project.workspace.snapshot(), False
        if path and path in tree.paths and tree.visible(path):
            self.files.append(path)
            is_known = plain(text or "") in tree.text(path)
            if lines and not self.focus:
                self.focus = Span(path, *sorted((int(lines[1]), int(lines[2] or lines[1]))))
                lines = None
        # A request has one selection, so any further one is quoted.
        if text and (lines or not is_known):
            self.quotes.append(f"{name}:\n{fenced(text)}")


def _file_of(uri: str) -> Path | None:
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    if parts.scheme != "file":
        return Path(uri) if os.path.isabs(uri) else None
    host = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
    return Path(host + url2pathname(parts.path.replace("%3A", ":")))
