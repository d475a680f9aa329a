"""Finds what the user has typed in a conversation's document."""

from dataclasses import dataclass, field

from stepstack.core.text import split_lines, with_lf
from stepstack.lsp.chat.markdown import DRAFT_HEADING


@dataclass
class Draft:
    sent: list[str] = field(default_factory=list)
    """Drafts that have been sent, and are still to be taken out of the document."""
    _ours: set[int] = field(default_factory=set)
    """The hash of each line that the document has had from us. An undo can bring any back."""

    def remember(self, written: str) -> None:
        self._ours.update(hash(line.strip()) for line in split_lines(written))

    def in_document(self, text: str) -> str:
        """Return the text below the last heading, after any lines that were typed above it."""
        lines = split_lines(with_lf(text))
        at = next((n for n, line in enumerate(lines) if line.strip() == DRAFT_HEADING), None)
        above, below = (lines, []) if at is None else (lines[:at], lines[at + 1 :])
        if not self._ours and at is not None:  # An earlier server wrote it.
            self.remember("".join(above))
        stray = [line for line in above if line.strip() and hash(line.strip()) not in self._ours]
        draft = "".join(["\n", *stray, *below] if stray else below)
        for sent in self.sent:
            if draft.lstrip().startswith(sent):
                draft = "\n" + draft.lstrip().removeprefix(sent).lstrip()
        return draft if draft.strip() or draft.count("\n") > 1 else "\n\n"
