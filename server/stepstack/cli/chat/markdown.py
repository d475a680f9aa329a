"""Shows a model's Markdown in the terminal's own colours, and divides it while it streams."""

from collections.abc import Iterable
from typing import ClassVar, cast

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement
from rich.segment import Segment, SegmentLines, Segments
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})
# rich would drop HTML, such as the end of `List<T>`, and an image's address.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.disable("image")


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        text = Syntax(code, self.lexer_name, theme="ansi_dark").highlight(code)
        text.rstrip()
        yield text


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(self.text.plain, "bold")


class ModelMarkdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)  # A link shows its address, and hides nothing.
        self.parsed = _PARSER.parse(text)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Yield the lines without the blank ones that rich puts around a list or a table."""
        parts = Segments(cast(Iterable[Segment], super().__rich_console__(console, options)))
        lines = console.render_lines(parts, options, pad=False)
        filled = [at for at, line in enumerate(lines) if any(each.text.strip() for each in line)]
        yield SegmentLines(lines[filled[0] : filled[-1] + 1] if filled else [], new_lines=True)


def finished_part(text: str) -> str:
    """Return the text before its last block, which more text cannot change any more."""
    lines = text[: text.rfind("\n") + 1].split("\n")
    tokens = _PARSER.parse("\n".join(lines).replace("\r", " "))
    starts = [token.map[0] for token in tokens if token.level == 0 and token.map]
    return "".join(f"{line}\n" for line in lines[: max(starts, default=0)])
