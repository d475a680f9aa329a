"""Collects excerpts within a token budget. What is added first is the last to be dropped."""

from collections.abc import Callable, Iterable
from math import inf

from stepstack.context.render.excerpt import Excerpt, signature
from stepstack.context.source import Source
from stepstack.core.tokens import estimate_tokens
from stepstack.syntax.outline import Definition

_FRAME_TOKENS = 22
_GAP_TOKENS = 5


class Page:
    """The excerpts of one prompt. Each `add_` method returns whether it fitted the budget and
    `limit`.
    """

    def __init__(self, budget: int) -> None:
        self.room = budget
        self._excerpts: dict[str, Excerpt] = {}
        self._added: list[tuple[Excerpt, list[int], int | None]] = []

    @property
    def excerpts(self) -> list[Excerpt]:
        return list(self._excerpts.values())

    def shows(self, source: Source, part: Definition) -> bool:
        excerpt = self._excerpts.get(source.path)
        return excerpt is not None and excerpt.shown.issuperset(range(part.first, part.last + 1))

    def add_file(self, source: Source, limit: float = inf) -> bool:
        return source.fits(limit) and self._add(source, range(1, len(source.lines) + 1), inf)

    def add_lines(self, source: Source, first: int, last: int, limit: float = inf) -> bool:
        """Add lines, with the opening lines of the classes and functions around them."""
        return self._add(source, [*_openings(source, first), *range(first, last + 1)], limit)

    def add_window(self, source: Source, part: Definition, centre: int, limit: float) -> bool:
        """Add as much of a part as fits, from `centre` outwards."""
        reach = max(centre - part.first, part.last - centre)
        while not self.add_lines(
            source, max(part.first, centre - reach), min(part.last, centre + reach), limit
        ):
            if not reach:
                return False
            reach = min(reach * 3 // 4, max(0, self.room))
        return True

    def add_signature(self, source: Source, part: Definition, limit: float = inf) -> bool:
        excerpt = self._excerpts.get(source.path)
        if excerpt and (part.header in excerpt.shown or part.first in excerpt.outlined):
            return True
        text = signature(source, part)
        openings = [line for line in _openings(source, part.first) if line < part.first]
        cost = estimate_tokens(text) + _GAP_TOKENS
        if not self._add(source, openings, min(limit, self.room) - cost):
            return False
        self.room -= cost
        self._excerpts[source.path].outlined[part.first] = text
        self._added.append((self._excerpts[source.path], [], part.first))
        return True

    def fitted(self, render: Callable[[list[Excerpt]], str], budget: int) -> str:
        """Render the page, dropping the last pieces if their costs were underestimated."""
        while estimate_tokens(text := render(self.excerpts)) > budget:
            if not self._added:
                return ""
            excerpt, lines, outlined = self._added.pop()
            excerpt.shown.difference_update(lines)
            excerpt.outlined.pop(outlined or 0, None)
            if not excerpt.shown and not excerpt.outlined:
                self._excerpts.pop(excerpt.source.path, None)
        return text

    def _add(self, source: Source, numbers: Iterable[int], limit: float) -> bool:
        excerpt = self._excerpts.get(source.path) or Excerpt(source)
        new = sorted(set(numbers) - excerpt.shown)
        text = "\n".join(source.lines[number - 1] for number in new)
        limit = min(limit, self.room)
        if len(text) > 4 * limit:
            return False
        cost = estimate_tokens(text) + _GAP_TOKENS * bool(new)
        if source.path not in self._excerpts:
            cost += estimate_tokens(source.path) + _FRAME_TOKENS
        if cost > limit:
            return False
        self.room -= cost
        excerpt.shown.update(new)
        self._excerpts[source.path] = excerpt
        self._added.append((excerpt, new, None))
        return True


def _openings(source: Source, line: int) -> list[int]:
    return [
        number for outer in source.around(line) for number in range(outer.first, outer.header + 1)
    ]
