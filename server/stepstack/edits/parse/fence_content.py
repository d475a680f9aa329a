"""Decides what a fence holds, as far as the reply alone can tell."""

import re
from collections.abc import Sequence
from dataclasses import replace

from stepstack.edits.parse import diffs, labels
from stepstack.edits.parse.fences import fence_in
from stepstack.edits.parse.forms import Block, Edit, Label
from stepstack.syntax.grammars import language_of

SEARCH = re.compile(r"\s*+(?:(?i:<{4,9} *(?:SEARCH|ORIGINAL)>?)|-{7} SEARCH)\s*")
REPLACE = re.compile(r"\s*+(?:(?i:>{4,9} *(?:REPLACE|UPDATED))|\+{7} REPLACE)\s*(?:`{3,}\s*)?")
_DEFINITION = re.compile(r"\s*(?:(?:async|export|pub) +)*(?:def|class|function|func|fn) ")


def wraps_edits(lines: Sequence[str], start: int, path: str) -> bool:
    """Check whether the fence only wraps edits that have markers or fences of their own."""
    text_lines = paths = 0
    quotes_markers = False
    for number in range(start, len(lines)):
        line = lines[number]
        if SEARCH.fullmatch(line) or diffs.PATCH_START.match(line):
            return not (path and text_lines and (quotes_markers or labels.is_prose(path)))
        if inner := fence_in(line):
            return bool(inner.info and paths and not text_lines and not path)
        if not text_lines and (labels.label_in(line).path or labels.label_in_comment(line).path):
            paths += 1
        elif line.strip():
            text_lines += 1
            quotes_markers |= any(quote in line for quote in ('"""', "'''", "`"))
    return False


def content_path(language: str, label: Label) -> str:
    """Return a file name that tells what kind of text the block holds."""
    return label.path or labels.sample_path(language)


def blocks_in(label: Label, language: str, lines: list[str]) -> list[Block]:
    """Split a fence into blocks. It may hold several files, each under a comment that names it."""
    first = next((n for n, line in enumerate(lines) if line.strip()), None)
    if first is None:
        return [Block(label, language, ())]
    bare = labels.label_in(lines[first])
    is_bare_path = bare.path and lines[first].startswith((bare.path, "File:"))
    if is_bare_path and (bare.path == label.path or (not label.path and language_of(bare.path))):
        named = replace(bare, whole=bare.whole or label.whole)
        return [Block(named, language, tuple(lines[first + 1 :]), lines[first])]
    if label.path or not labels.label_in_comment(lines[first]).path:
        return [Block(label, language, tuple(lines))]
    starts = [first]
    for number in range(first + 2, len(lines)):
        is_heading = lines[number].startswith(("# ", "// ")) and not lines[number - 1].strip()
        if is_heading and language_of(labels.label_in_comment(lines[number]).path):
            starts.append(number)
    blocks = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        named = labels.label_in_comment(lines[start])
        body = "\n".join(lines[start + 1 : stop]).strip("\n")
        named = replace(named, whole=named.whole or label.whole)
        blocks.append(Block(named, language, tuple(body.split("\n")) if body else (), lines[start]))
    return blocks


def may_edit(edit: Edit, *, beside_plan: bool) -> bool:
    if not isinstance(edit, Block):
        return True
    if labels.is_transcript(edit.language):
        return False
    if edit.label.path:
        return True
    if beside_plan:
        return any(map(_DEFINITION.match, edit.lines))
    # A shell block is a command to run, unless something says that it is a file.
    is_command = labels.sample_path(edit.language) == labels.sample_path("sh")
    is_file = re.fullmatch(r"[\w-]+", edit.label.sentence) or ".sh" in edit.label.sentence
    return bool(edit.lines) and (not is_command or bool(is_file) or edit.lines[0].startswith("#!"))
