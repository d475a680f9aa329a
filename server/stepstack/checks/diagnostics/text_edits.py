"""Applies a language server's edits to a file, and keeps its encoding and line ends."""

import re
from collections.abc import Sequence
from typing import Any

from stepstack.core.text import decode
from stepstack.workspace.encodings import declared_encoding
from stepstack.workspace.snapshot import Snapshot


def utf16_length(text: str) -> int:
    return len(text) + sum(character > "\uffff" for character in text)


def edited(tree: Snapshot, path: str, edits: Sequence[Any]) -> bytes:
    file = decode(tree.read(path) or b"", path, declared_encoding(tree.root, path))
    text = file.text
    starts = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text)), len(text)]

    def offset(position: dict[str, int]) -> int:
        at, units = starts[min(position["line"], len(starts) - 1)], position["character"]
        while units > 0 and at < len(text) and text[at] not in "\r\n":
            at, units = at + 1, units - utf16_length(text[at])
        return at

    # A file that belongs to two targets may get the same edit twice.
    spans = dict.fromkeys(
        (offset(edit["range"]["start"]), offset(edit["range"]["end"]), edit["newText"])
        for edit in edits
    )
    parts, position = [], 0
    for start, end, new in sorted(spans, key=lambda span: span[:2]):
        parts += [text[position:start], new.replace("\n", file.newline) if "\n" in new else new]
        position = end
    return file.encode("".join([*parts, text[position:]]))
