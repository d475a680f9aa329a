"""Shows a Jupyter notebook as text: each cell's source under a marker line, without outputs."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from stepstack.core.text import printable, with_lf

CELL_TYPES = ("code", "markdown", "raw")

_MARKER = r" %%(?: \[(code|markdown|raw)\])?(?: id=(\S*))?[ \t]*$"
_MARKER_LINE = re.compile(rf"^#{_MARKER}\n?", re.MULTILINE)
# A line of source that looks like a marker is shown with one more `#`.
_TO_ESCAPE = re.compile(rf"^(?=#+{_MARKER})", re.MULTILINE)
_ESCAPED = re.compile(rf"^#(?=#+{_MARKER})", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Cell:
    kind: str
    label: str
    """Its id, or in a notebook without ids a hash of its source. Empty for a new cell."""
    source: str


def is_notebook(path: str) -> bool:
    return path[-6:].lower() == ".ipynb"


def load_notebook(text: str) -> dict[str, Any] | None:
    """Return a notebook of format 4, or None for any other text."""
    try:
        notebook = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not (isinstance(notebook, dict) and notebook.get("nbformat") == 4):
        return None
    cells = notebook.get("cells")
    return notebook if isinstance(cells, list) and all(map(_is_cell, cells)) else None


def cells_of(notebook: dict[str, Any]) -> list[Cell]:
    cells, seen = [], Counter[str]()
    for cell in notebook["cells"]:
        source, label = printable(with_lf(_joined(cell["source"]))), cell.get("id")
        if not (isinstance(label, str) and re.fullmatch(r"[\w-]+", label)):
            # Not its position, which would name another cell after an insertion.
            label = hashlib.sha256(source.encode()).hexdigest()[:6]
        seen[label] += 1
        suffix = f".{seen[label]}" if seen[label] > 1 else ""
        cells.append(Cell(cell["cell_type"], label + suffix, source))
    return cells


def as_cell_text(text: str) -> str:
    """Return a notebook's JSON as cell text. Text that is no notebook is returned as it is."""
    if (notebook := load_notebook(text)) is None:
        return text
    return "".join(
        f"# %% [{cell.kind}] id={cell.label}\n"
        + (_TO_ESCAPE.sub("#", cell.source) + "\n" if cell.source else "")
        for cell in cells_of(notebook)
    )


def parse_cell_text(text: str) -> tuple[str, list[Cell]]:
    """Return whatever comes before the first marker, and the cells."""
    opening, *parts = _MARKER_LINE.split(text)
    return opening, [
        Cell(kind or "code", label or "", _ESCAPED.sub("", source.removesuffix("\n")))
        for kind, label, source in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def saved_outputs(text: str) -> dict[str, str]:
    """Return the text of each cell's outputs by the cell's label. Images are only named."""
    if (notebook := load_notebook(text)) is None:
        return {}
    return {
        cell.label: printable(_COLOUR.sub("", "\n".join(map(_output_text, outputs))))
        for cell, stored in zip(cells_of(notebook), notebook["cells"], strict=True)
        if isinstance(outputs := stored.get("outputs"), list) and outputs
    }


def _is_cell(cell: object) -> bool:
    if not (isinstance(cell, dict) and cell.get("cell_type") in CELL_TYPES):
        return False
    source = cell.get("source")
    return isinstance(source, str | list) and all(isinstance(line, str) for line in source)


def _joined(text: object) -> str:
    return "".join(map(str, text)) if isinstance(text, list) else str(text)


def _output_text(output: object) -> str:
    match output:
        case {"ename": name, "evalue": value}:
            return f"{name}: {value}"
        case {"text": text} | {"data": {"text/plain": text}}:
            return _joined(text).rstrip("\n")
        case {"data": dict(data)}:
            return f"[{', '.join(data)}]"
    return ""
