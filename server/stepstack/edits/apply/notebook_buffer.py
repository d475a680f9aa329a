"""Holds a Jupyter notebook under edit. Edits see its cells as text, and never its JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stepstack.core.errors import InvalidReply
from stepstack.core.text import decode
from stepstack.edits.apply.edit_buffer import LARGEST_FILE, EditBuffer
from stepstack.edits.apply.notebook_json import NotebookJson, empty_notebook, why_invalid
from stepstack.syntax.notebooks import Cell, as_cell_text, cells_of, load_notebook, parse_cell_text

_LEAST_LIKENESS = 60
_MARKERS = (
    "Each cell starts with a line `# %% [code]` or `# %% [markdown]`, which for an existing cell "
    "ends with its id."
)


def open_notebook(path: str, data: bytes | None, *, as_cells: bool) -> EditBuffer:
    """Return a buffer of the notebook's cells, or of its JSON if the cells cannot be read."""
    if as_cells and len(data or b"") <= LARGEST_FILE:
        text = decode(data or b"").text
        if not text.strip() or load_notebook(text):
            return NotebookBuffer(path, data)
    return _JsonBuffer(path, data)


class NotebookBuffer(EditBuffer):
    def __init__(self, path: str, data: bytes | None) -> None:
        self._file = decode(data or b"", path)
        super().__init__(path, None if data is None else as_cell_text(self._file.text).encode())

    def encode(self) -> bytes:
        stored, text = self._file.text, self.text
        if self.original is not None and tuple(self.lines) == self.original_lines:
            return self._file.encode(stored)
        notebook = load_notebook(stored)
        old = cells_of(notebook) if notebook else []
        if not old and text.lstrip().startswith("{") and '"cells"' in text:
            return self._file.encode(_checked(self.path, "", text))
        opening, cells = parse_cell_text(as_cell_text(text))
        if opening.strip() and old:
            raise InvalidReply(
                f"{self.path} is a notebook, and the edit leaves text before its first cell. "
                f"{_MARKERS} To change part of a cell, search for its lines and replace them."
            )
        if opening.strip():
            cells.insert(0, Cell("code", "", opening))
        written = NotebookJson(stored if notebook else empty_notebook())
        return self._file.encode(
            _checked(self.path, stored, written.with_cells(list(_paired(cells, old)), old))
        )


class _JsonBuffer(EditBuffer):
    def encode(self) -> bytes:
        if tuple(self.lines) != self.original_lines:
            _checked(self.path, self.original or "", self.text)
        return super().encode()


def _checked(path: str, old: str, new: str) -> str:
    """Return the new text, or raise if it is invalid although the old one was not."""
    if (problem := why_invalid(new)) and not (old.strip() and why_invalid(old)):
        raise InvalidReply(f"The edit would make {path} an invalid notebook: {problem}. {_MARKERS}")
    return new


def _paired(cells: Sequence[Cell], old: Sequence[Cell]) -> Iterator[tuple[Cell, int | None]]:
    """Yield each cell with the index of the old one that it is, and whose outputs it keeps."""
    from rapidfuzz.fuzz import ratio
    from rapidfuzz.process import extractOne

    free = {cell.label: index for index, cell in enumerate(old)}
    origins: dict[int, int] = {}
    unchanged = {(cell.label, cell.source) for cell in old}
    # If a marker was copied, the cell that still has its source is the old one.
    order = sorted(
        range(len(cells)), key=lambda n: (cells[n].label, cells[n].source) not in unchanged
    )
    for number in order:
        if cells[number].label in free:
            origins[number] = free.pop(cells[number].label)
    # A notebook that was written again without ids keeps the outputs of cells that are alike.
    for least in (100, _LEAST_LIKENESS):
        for number, cell in enumerate(cells):
            if number not in origins and free:
                sources = {n: old[i].source for n, i in free.items() if old[i].kind == cell.kind}
                source = cell.source.rstrip("\n")
                if best := extractOne(source, sources, scorer=ratio, score_cutoff=least):
                    origins[number] = free.pop(best[2])
    for number, cell in enumerate(cells):
        index = origins.get(number)
        yield _trimmed(cell, "" if index is None else old[index].source), index


def _trimmed(cell: Cell, old: str) -> Cell:
    """Drop the blank lines that were put between this cell and the next marker."""
    longest = cell.source.rstrip("\n") + old[len(old.rstrip("\n")) :]
    return replace(cell, source=cell.source[: len(longest)])
