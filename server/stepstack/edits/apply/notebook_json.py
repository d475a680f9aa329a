"""Writes cells into a notebook's JSON, and keeps every byte of what did not change."""

import json
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from stepstack.core.text import split_lines
from stepstack.syntax.notebooks import Cell

_BETWEEN = re.compile(r"[\s,:]*")
_NON_ASCII_ESCAPE = re.compile(r"(?<!\\)\\u(?!00[0-7])")
_CELL_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_FIRST_MINOR_WITH_IDS = 5


@dataclass(frozen=True)
class _Value:
    """A JSON value, and where it stands in the text."""

    value: Any
    start: int
    stop: int


class NotebookJson:
    """The text of a notebook that `load_notebook` accepts."""

    def __init__(self, text: str) -> None:
        self._text = text
        members = self._members(text.index("{"))
        self._array = members["cells"]
        self._cells = list(self._items(self._array.start))
        minor = members["nbformat_minor"].value if "nbformat_minor" in members else 0
        self._has_ids = isinstance(minor, int) and minor >= _FIRST_MINOR_WITH_IDS
        layout = re.match(r'\s*\{(?:[ \t]*(\r?\n)\s*?([ \t]*))?\s*"[^"]*"(\s*:\s*)', text)
        self._newline: str | None = layout[1] if layout else None
        self._indent: str | None = layout[2] if layout else None
        self._colon: str = layout[3] if layout else ":"
        self._escapes = text.isascii() and bool(_NON_ASCII_ESCAPE.search(text))

    def with_cells(self, cells: Sequence[tuple[Cell, int | None]], old: Sequence[Cell]) -> str:
        """Return the text with these cells. Each comes with its index in `old`, or None if new."""
        taken = {str(cell.value.get("id")) for cell in self._cells}
        texts = []
        for cell, index in cells:
            stored = None if index is None else self._cells[index]
            if index is None or stored is None or old[index].kind != cell.kind:
                texts.append(self._dump(self._new_cell(cell, stored, taken), depth=2))
            elif old[index].source == cell.source:
                texts.append(self._text[stored.start : stored.stop])
            else:
                texts.append(self._with_source(stored, cell.source))
        return self._replaced(self._array, self._list(texts, self._array, depth=1))

    def _new_cell(self, cell: Cell, earlier: _Value | None, taken: set[str]) -> dict[str, Any]:
        """Return a cell that is new, or that has another type than it had `earlier`."""
        from nbformat import v4

        new = dict(getattr(v4, f"new_{cell.kind}_cell")())
        if not self._has_ids:
            del new["id"]
        elif _CELL_ID.fullmatch(cell.label) and cell.label not in taken:
            new["id"] = cell.label
            taken.add(cell.label)
        if earlier:
            new |= {key: earlier.value[key] for key in ("id", "metadata") if key in earlier.value}
        as_string = self._cells and all(isinstance(c.value["source"], str) for c in self._cells)
        new["source"] = cell.source if as_string else split_lines(cell.source)
        return dict(sorted(new.items()))

    def _with_source(self, cell: _Value, source: str) -> str:
        old = self._members(cell.start)["source"]
        if "\r\n" in "".join(old.value):
            source = source.replace("\n", "\r\n")
        if isinstance(old.value, str):
            written = self._dump(source)
        else:
            # A line that stays keeps its own escapes.
            known = {i.value: self._text[i.start : i.stop] for i in self._items(old.start)}
            lines = [known.get(line) or self._dump(line) for line in split_lines(source)]
            written = self._list(lines, old, depth=3)
        return self._text[cell.start : old.start] + written + self._text[old.stop : cell.stop]

    def _list(self, texts: Sequence[str], old: _Value, depth: int) -> str:
        """Return a JSON array of these texts, spaced like the array that it replaces."""
        if not texts:
            return "[]"
        items = self._cells if old is self._array else list(self._items(old.start))
        opening, closing = self._line_break(depth + 1), self._line_break(depth)
        if items:
            opening = self._text[old.start + 1 : items[0].start]
            closing = self._text[items[-1].stop : old.stop - 1]
        comma = self._text[items[0].stop : items[1].start] if items[1:] else "," + opening
        return f"[{opening}{comma.join(texts)}{closing}]"

    def _dump(self, value: object, depth: int = 0) -> str:
        comma = ", " if self._newline is None and self._colon.endswith(" ") else ","
        text = json.dumps(
            value, indent=self._indent, separators=(comma, self._colon), ensure_ascii=self._escapes
        )
        return text.replace("\n", self._line_break(depth))

    def _line_break(self, depth: int) -> str:
        return (self._newline or "") + (self._indent or "") * depth

    def _replaced(self, old: _Value, text: str) -> str:
        return self._text[: old.start] + text + self._text[old.stop :]

    def _items(self, start: int) -> Iterator[_Value]:
        """Yield the items of the array at `start`, or an object's keys and values in turn."""
        decoder, position = json.JSONDecoder(), start + 1
        while (gap := _BETWEEN.match(self._text, position)) and self._text[gap.end()] not in "]}":
            value, position = decoder.raw_decode(self._text, gap.end())
            yield _Value(value, gap.end(), position)

    def _members(self, start: int) -> dict[str, _Value]:
        items = list(self._items(start))
        return {key.value: value for key, value in zip(items[::2], items[1::2], strict=True)}


def empty_notebook() -> str:
    """Return a notebook without cells, laid out as Jupyter saves one."""
    import nbformat

    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return str(nbformat.writes(nbformat.v4.new_notebook(metadata={"kernelspec": kernel}))) + "\n"


def why_invalid(text: str) -> str:
    """Return how the text breaks the notebook format, or "" if it does not."""
    import nbformat

    try:
        with warnings.catch_warnings(action="ignore"):  # About ids, which Jupyter fills in.
            nbformat.validate(json.loads(text))
    except nbformat.ValidationError as error:
        return str(error.message)[:200]
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError) as error:
        return f"it is not a notebook's JSON ({error})"
    return ""
