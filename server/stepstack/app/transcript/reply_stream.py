"""Shows one reply as it arrives: its reasoning and its words as text, and its edits as a call."""

import re
from dataclasses import replace

from stepstack.app.transcript.items import new_id
from stepstack.app.transcript.transcripts import RunTranscript
from stepstack.core.changes import unified_diff
from stepstack.core.events import ModelAsked, ReplyRead
from stepstack.core.phrases import listed
from stepstack.core.transcript import TextItem, ToolItem

_PIECE = re.compile(r"[^\n]*\n|[^\n]+")
_MAY_OPEN_EDIT = re.compile(r"(`{1,2}|```.*|~{1,2}|~~~.*|<{1,3}|<<<<.*|\*{1,2}|\*\*\*( .*)?)\Z")


class ReplyStream:
    def __init__(self, transcript: RunTranscript, asked: ModelAsked) -> None:
        self._transcript = transcript
        self._asked = asked
        self._items: dict[str, TextItem | ToolItem] = {}
        """The items for the reply's `reasoning`, `words` and `edits`, without their text."""
        self._pieces: dict[str, list[str]] = {"reasoning": [], "words": [], "edits": []}
        self._stored: dict[str, str] = {}
        self._line = ""
        self._held = False
        """The line so far may open an edit, and has not been shown."""
        self._in_edits = asked.prefilled

    def add(self, text: str, *, reasoning: bool) -> None:
        if reasoning or self._in_edits or not self._asked.may_hold_edits:
            self._append("reasoning" if reasoning else "edits" if self._in_edits else "words", text)
            return
        for piece in _PIECE.findall(text):
            self._take(piece)

    def retract(self) -> "ReplyStream":
        """Take back what was shown, and return the stream for the next attempt."""
        for item in self._items.values():
            self._transcript.remove(item.id)
        return ReplyStream(self._transcript, self._asked)

    def store(self) -> None:
        """Store the text so far."""
        if self._held:
            self._append("words", self._line)
            self._held = False
        for part in self._items:
            self._put(part, self._text(part))

    def finish(self, read: ReplyRead) -> None:
        """Replace the raw reply with what the engine found in it."""
        if read.words != self._text("words").strip() and not (read.rejected and not read.words):
            self._put("words", read.words)
        if read.rejected and "edits" in self._items:
            self._put("edits", self._text("edits"), label="reply not used", state="failed")
        elif read.changes:
            paths = [change.path for change in read.changes]
            only = paths[0] if len(paths) == 1 else None
            diff = unified_diff(read.changes)
            self._put("edits", diff, label=f"edit {listed(paths, 3)}", path=only, state="done")
        else:
            self._put("edits", "")
        if read.plan:
            run = self._transcript.run
            plan = ToolItem(new_id(), run, "plan", "plan", text=read.plan, state="done")
            self._transcript.put(plan)

    def _take(self, piece: str) -> None:
        if self._in_edits:
            self._append("edits", piece)
            return
        unshown = self._line + piece if self._held else piece
        may_hold = self._held or not self._line
        self._line += piece
        line, ended = self._line, piece.endswith("\n")
        self._held = may_hold and bool(_MAY_OPEN_EDIT.match(line.removesuffix("\n")))
        if ended and self._held and self._begin_edits(line):
            self._append("edits", line)
        elif ended or not self._held:
            self._append("words", unshown)
        if ended:
            self._line, self._held = "", False

    def _begin_edits(self, line: str) -> bool:
        """Return whether the line opens an edit or a plan, and if so take its label along."""
        from stepstack.edits.parse.labels import label_in
        from stepstack.edits.parse.reply import opens_edit

        before, _, label = self._text("words").rstrip().rpartition("\n")
        self._in_edits = opens_edit(line.rstrip("\n"), label)
        if self._in_edits and label_in(label).path:
            self._put("words", before.strip())
            self._append("edits", f"{label}\n")
        return self._in_edits

    def _text(self, part: str) -> str:
        return "".join(self._pieces[part])

    def _append(self, part: str, text: str) -> None:
        if part in self._items:
            self._pieces[part].append(text)
            self._transcript.append(self._items[part].id, text)
        else:
            self._put(part, self._text(part) + text)

    def _put(self, part: str, text: str, **fields: object) -> None:
        """Give the part this text. A part that is blank has no item."""
        self._pieces[part] = [text]
        if not text.strip():
            if item := self._items.pop(part, None):
                self._transcript.remove(item.id)
            return
        if part in self._items and not fields and self._stored[part] == text:
            return
        item = self._items[part] = self._items.get(part) or self._new_item(part)
        self._stored[part] = text
        self._transcript.put(replace(item, text=text, **fields))  # type: ignore[arg-type]

    def _new_item(self, part: str) -> TextItem | ToolItem:
        run = self._transcript.run
        if part == "edits":
            return ToolItem(new_id(), run, "edit", "writing")
        return TextItem(new_id(), run, "", reasoning=part == "reasoning")
