"""Parses Python without warnings about the code, and safely from any thread."""

import ast
import threading
import warnings

FILENAME = "stepstack-source"
warnings.filterwarnings("ignore", module=FILENAME)

PARSING = threading.RLock()
"""Held by whatever builds a syntax tree. Two at once can raise SystemError before Python 3.11.8."""


def parse_python(text: str) -> ast.Module:
    """Return the syntax tree. It raises what `ast.parse` raises."""
    with PARSING:
        return ast.parse(text, FILENAME)  # noqa: TID251
