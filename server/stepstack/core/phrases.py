"""Small pieces of English for messages."""

from collections.abc import Sequence

STEP_MARKS = {"pending": "○", "running": "▶", "done": "✓", "failed": "✗"}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def headline(text: str, width: int = 72) -> str:
    """The text on one line, cut to `width`."""
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def duration(seconds: float) -> str:
    """Return a time such as `12 s` or `3 min 5 s`."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
