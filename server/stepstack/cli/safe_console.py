"""Keeps control characters in a model's, a test's or a file's text from acting on the terminal."""

from collections.abc import Iterable

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

_PICTURES = {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n"} | {
    0x7F: 0x2421
}
# The 8-bit forms of escape codes, and the marks that reverse the text after them.
_WITHOUT_PICTURES = [*range(0x80, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = _PICTURES | dict.fromkeys(_WITHOUT_PICTURES, 0xFFFD)


def visible(text: str) -> str:
    """Replace each control character but tab and line feed with one that only shows, such as ␛."""
    return text.translate(_VISIBLE)


class SafeConsole(Console):
    """A console that prints all text as it is written: no markup, and no control characters."""

    def __init__(self, *, stderr: bool = False, soft_wrap: bool = False) -> None:
        super().__init__(
            markup=False, highlight=False, emoji=False, stderr=stderr, soft_wrap=soft_wrap
        )

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        if isinstance(renderable, Text):
            # Replaced before the layout too, because the pictures take up room.
            renderable = renderable.copy()
            renderable.plain = visible(renderable.plain)
        for text, style, control in super().render(renderable, options):
            yield Segment(text if control else visible(text), style, control)
