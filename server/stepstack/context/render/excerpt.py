"""Writes some lines of a file so that a model cannot take them for all of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from stepstack.context.index.kinds import Kind, kind_of
from stepstack.context.source import Source
from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.syntax.outline import Definition

_LONGEST_SIGNATURE = 140
_SLASH_COMMENTS = ("kt", "scala", "cs", "swift", "php", "dart", "zig", "proto", "json")


@dataclass
class Excerpt:
    source: Source
    shown: set[int] = field(default_factory=set)
    outlined: dict[int, str] = field(default_factory=dict)
    """Signatures by line. They are written as comments, so one that is copied back does no harm."""

    @property
    def whole(self) -> bool:
        return len(self.shown) == len(self.source.lines)

    def render(self, numbered: bool = False) -> str:
        path = self.source.path
        body = "".join(f"{line}\n" for line in self._lines(numbered))
        longest = max(map(len, re.findall(r"(?m)^[ \t]*(`{3,})", body)), default=2)
        fence = "`" * (longest + 1)
        title = path if self.whole else f"{path} (excerpt)"
        return f"{title}\n{fence}{language_of(path) or suffix_of(path)}\n{body}{fence}"

    def _lines(self, numbered: bool) -> Iterator[str]:
        lines, mark = self.source.lines, self._gap_mark()
        previous = 0
        for number in [*sorted({*self.shown, *self.outlined}), len(lines) + 1]:
            if number not in self.shown and number <= len(lines):
                yield f"{_indent(lines[number - 1])}{mark} {self.outlined[number]}"
            else:
                gap = lines[previous : number - 1]
                left_out = next((line for line in gap if line.strip()), None)
                if left_out is None:
                    yield from gap
                elif previous in self.shown or not previous:
                    yield _indent(left_out) + mark
                prefix = f"{number}\t" if numbered else ""
                yield from (prefix + line for line in lines[number - 1 : number])
            previous = number

    def _gap_mark(self) -> str:
        path = self.source.path
        if kind_of(path) is Kind.PROSE:
            return "[...]"
        slashes = language_of(path) not in (None, "python") or suffix_of(path) in _SLASH_COMMENTS
        return "// ..." if slashes else "# ..."


def signature(source: Source, definition: Definition) -> str:
    lines = [line.strip() for line in source.lines[definition.first - 1 : definition.header]]
    start = next(
        (at for at, line in enumerate(lines) if definition.name in line and line[:1] != "@"), 0
    )
    text = " ".join(lines[start:]).replace("( ", "(").replace(", )", ")").rstrip(":{ ")
    return text[:_LONGEST_SIGNATURE]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())][:40]
