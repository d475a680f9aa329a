"""Defines the edits that a reply can hold, whichever form they were written in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    """What the text around a block says about it."""

    path: str = ""
    whole: bool = False
    mentions: tuple[str, ...] = ()
    """Possible paths in the sentence before the block. Only the project can confirm them."""
    sentence: str = ""

    @property
    def excerpt(self) -> bool:
        """Whether the label has the mark that prompts put on a part of a file."""
        return "(excerpt)" in self.sentence


@dataclass(frozen=True)
class Block:
    """Fenced text: definitions, a whole file, or an illustration."""

    label: Label
    language: str
    lines: tuple[str, ...]
    path_line: str = ""
    """A first line that named the file, and was taken out of `lines`."""


@dataclass(frozen=True)
class SearchBlock:
    label: Label
    lines: tuple[str, ...]
    dividers: tuple[int, ...]
    """Where `=======` stands. A heading's underline looks the same, so there may be several."""


@dataclass(frozen=True)
class Hunk:
    before: tuple[str, ...]
    after: tuple[str, ...]
    line: int | None = None
    """Where a diff says `before` starts, counted from 1."""
    anchors: tuple[str, ...] = ()
    """Lines that lead to the place, outermost first."""
    at_end: bool = False
    final_newline: bool | None = None
    short: bool = False
    """The reply ended before the number of lines that the hunk announced."""


@dataclass(frozen=True)
class FileDiff:
    label: Label
    hunks: tuple[Hunk, ...] = ()
    creates: bool = False
    deletes: bool = False
    move_to: str = ""


Edit = Block | SearchBlock | FileDiff
