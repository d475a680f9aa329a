"""Passes on a running command's output, without secrets."""

from collections.abc import Callable

from stepstack.core.diff import shared_prefix
from stepstack.core.text import printable

CONTEXT_CHARACTERS = 8000
"""Enough for a private key, whose later lines are known as secret only by its first."""
LONGEST_PIECE = 16_000
LONGEST_LINE = 100_000


class LiveOutput:
    """Shows whole lines only, since half a secret could not be recognised."""

    def __init__(self, scrub: Callable[[str], str], show: Callable[[str], None]) -> None:
        self._scrub = scrub
        self._show = show
        self._context = ""
        self._unfinished = b""

    def add(self, data: bytes) -> None:
        data = self._unfinished + data
        # A progress bar ends its lines with CR. One at the very end may be half of a CRLF.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        self._unfinished = data[end:][-LONGEST_LINE:]
        if not end:
            return
        lines = data[:end].decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
        shown, whole = self._scrub(self._context), self._scrub(self._context + lines)
        self._context = (self._context + lines)[-CONTEXT_CHARACTERS:]
        if new := whole[shared_prefix(shown, whole) :]:
            self._show(printable(new[-LONGEST_PIECE:]))
