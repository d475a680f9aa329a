"""Builds the content that the editor shows. It renders text as Markdown."""

import re
from collections.abc import Sequence
from pathlib import Path

from acp import schema

from stepstack.core.changes import FileChange
from stepstack.core.text import is_binary, printable, readable
from stepstack.workspace.encodings import declared_encoding

ToolContent = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)

_MARKUP = re.compile(r"(?<!`)`[^`\n]+`(?!`)|([\\`*<\[]|(?<![^\W_])_|_(?![^\W_]))")


def escaped(sentences: str) -> str:
    """Return our own sentences as Markdown. Their code spans stay, and no other markup does."""
    return _MARKUP.sub(lambda found: f"\\{found[1]}" if found[1] else found[0], sentences)


def fenced(text: str, language: str = "") -> str:
    """Return a block that shows the text as it is, whatever it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def text_block(markdown: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=printable(markdown))


def tool_text(markdown: str) -> list[ToolContent]:
    return [schema.ContentToolCallContent(content=text_block(markdown))] if markdown else []


def diffs(folder: Path, changes: Sequence[FileChange]) -> list[ToolContent]:
    """Return each change as a diff, and in words whatever a diff cannot show."""
    content: list[ToolContent] = []
    for change in changes:
        is_text = not any(is_binary(side or b"") for side in (change.before, change.after))
        remarks = {
            "is deleted": change.after is None,
            "is a binary file": not is_text,
            "becomes executable": change.executable,
            "is no longer executable": change.was_executable and change.executable is False,
        }
        if said := " and ".join(remark for remark, holds in remarks.items() if holds):
            content += tool_text(escaped(f"{change.path} {said}."))
        if is_text and change.before != change.after:
            content.append(_diff(folder, change))
    return content


def _diff(folder: Path, change: FileChange) -> schema.FileEditToolCallContent:
    declared = declared_encoding(folder, change.path)
    return schema.FileEditToolCallContent(
        path=str(folder / change.path),
        old_text=None if change.before is None else readable(change.before, change.path, declared),
        new_text=readable(change.after or b"", change.path, declared),
    )
