"""Decides how much of a file goes on the page, by how likely it is to matter."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.context.index.kinds import Kind, is_changelog, kind_of
from stepstack.context.index.ranking import Ranking
from stepstack.context.index.terms import count_terms
from stepstack.context.render.page import Page
from stepstack.context.render.targets import Target
from stepstack.context.source import FUNCTIONS, Source, words_of
from stepstack.syntax.outline import Definition

_IMPORT_TOKENS = 120
_OUTLINE_TOKENS = 80
_SMALL_TEST_FILE = 250
_SMALLEST_SHARE = 120
_USEFUL_SHARE = 450
_SMALL_CLASS_LINES = 30
_MOST_PARTS = 8
_MOST_SIGNATURES = 400


@dataclass(frozen=True)
class Sizes:
    """Limits in tokens. They grow more slowly than the window, as reading costs time and money."""

    tiny_project: int
    small_file: int
    """Cheaper to show whole than to cut."""
    named_file: int
    """Shown whole even when we know which function is meant."""
    related: int
    """For what the targets use."""
    guesses: int

    @classmethod
    def within(cls, budget: int) -> "Sizes":
        return cls(
            tiny_project=min(4000, max(1200, budget // 12)),
            small_file=min(2000, max(500, budget // 24)),
            named_file=min(6000, budget // 8),
            related=min(3000, max(500, budget // 30)),
            guesses=min(12_000, max(2200, budget // 5)),
        )


def show_targets(page: Page, targets: Sequence[Target], ranking: Ranking, sizes: Sizes) -> None:
    """Add the targets. A function is shown whole if it can be, since a model may rewrite it."""
    for place, target in enumerate(targets):
        source, part = target.source, target.part
        whole_at_any_size = target.line or part.kind in FUNCTIONS
        limit = page.room if whole_at_any_size else min(page.room, 2 * sizes.small_file)
        if place >= 3:
            limit = min(limit, sizes.small_file)
        if page.add_lines(source, part.first, part.last, limit):
            continue
        share = limit * (0.9 if len(targets) == 1 else 0.6)
        if part.children and part.kind not in FUNCTIONS:
            _show_best_parts(page, source, ranking, share, within=part)
        elif place < 3:
            page.add_window(source, part, target.line or _best_line(source, part, ranking), share)
        elif part.name:
            page.add_signature(source, part)


def show_named(page: Page, sources: Sequence[Source], ranking: Ranking) -> None:
    """Add named files, whole where they fit. The smallest go first and leave the rest room."""
    for done, source in enumerate(sorted(sources, key=lambda source: len(source.text))):
        left = len(sources) - done
        share = page.room / left
        if not page.add_file(source, min(page.room, max(share * 1.5, _SMALLEST_SHARE))):
            _show_best_parts(page, source, ranking, max(min(share * 0.9, 6000), _SMALLEST_SHARE))


def show_imports(page: Page, targets: Sequence[Target]) -> None:
    for source, parts in _by_source(targets).items():
        _show_imports(page, source, parts)


def show_related(page: Page, related: Sequence[Target], limit: float) -> None:
    """Add each definition's body while there is room, and then only its signature."""
    reserve = page.room - limit
    for each in related:
        source, part, spare = each.source, each.part, page.room - reserve
        small = part.kind in FUNCTIONS or part.last - part.first < _SMALL_CLASS_LINES
        if small and page.add_lines(source, part.first, part.last, min(spare, limit * 0.7)):
            continue
        # A function's signature says how to call it. A class line says no more than its import.
        if part.kind in FUNCTIONS:
            page.add_signature(source, part, spare)


def show_used(page: Page, used: Sequence[Target], targets: Sequence[Target], sizes: Sizes) -> None:
    """Add the definitions that the targets use."""
    if not all(target.is_test for target in targets):
        show_related(page, used, sizes.related)
        return
    # This is the code to change, so it gets a target's room.
    show_related(page, used, min(page.room, 3 * sizes.related))
    for source, parts in _by_source([each for each in used if not each.is_test]).items():
        functions = [part for part in parts if part.kind in FUNCTIONS and page.shows(source, part)]
        if not page.add_file(source, sizes.small_file) and functions:
            _show_imports(page, source, functions)


def show_neighbours(page: Page, targets: Sequence[Target], sizes: Sizes) -> None:
    """Add the rest of each target's file if it is small, or an outline of what is nearest."""
    for source, parts in _by_source(targets).items():
        if kind_of(source.path) is Kind.TEST:
            page.add_file(source, _SMALL_TEST_FILE)
        elif not page.add_file(source, sizes.small_file):
            _show_outline(page, source, _nearest(source.outline, parts[0]), _OUTLINE_TOKENS)


def show_guesses(page: Page, sources: Sequence[Source], ranking: Ranking, sizes: Sizes) -> None:
    """Add the best-ranked files, whole or in part."""
    reserve = max(0, page.room - sizes.guesses)
    # A few files shown usefully are better than scraps of many.
    sources = sources[: max(2, (page.room - reserve) // _USEFUL_SHARE)]
    for done, source in enumerate(sources):
        share = (page.room - reserve) * min(1, 1.5 / (len(sources) - done))
        whole = page.add_file(source, min(share, sizes.small_file * (1 if done else 3)))
        if not whole and (
            not done or (share >= _SMALLEST_SHARE and source.relevant(ranking.weights))
        ):
            _show_best_parts(page, source, ranking, share)


def _by_source(targets: Sequence[Target]) -> dict[Source, list[Definition]]:
    firsts = {target.source.path: target.source for target in reversed(targets)}
    parts: dict[Source, list[Definition]] = {}
    for target in targets:
        parts.setdefault(firsts[target.source.path], []).append(target.part)
    return parts


def _show_best_parts(
    page: Page, source: Source, ranking: Ranking, share: float, within: Definition | None = None
) -> None:
    """Add the parts that match the query best, the imports, and an outline of the rest."""

    def inside(part: Definition) -> bool:
        return within is None or within.first <= part.first <= within.last

    reserve = page.room - share
    scored = [pair for pair in source.relevant(ranking.weights) if inside(pair[1])]
    best = [part for score, part in scored[:_MOST_PARTS] if score >= scored[0][0] * 0.6]
    outline = list(filter(inside, source.outline))
    if not best and not outline:
        best = source.parts[:_MOST_PARTS]
    if is_changelog(source.path):  # A new entry goes at the top, whatever the old ones say.
        best = list(dict.fromkeys([*source.parts[:2], *best[:1]]))
    shown = []
    for part in best:
        spare = page.room - reserve
        # The likeliest function may overrun its share, since half of one cannot be rewritten.
        limit = spare - share * 0.2 if part is not best[0] else spare * 1.5
        if page.add_lines(source, part.first, part.last, limit):
            shown.append(part)
        elif part is best[0]:
            page.add_window(source, part, _best_line(source, part, ranking), spare * 0.7)
    if shown:
        _show_imports(page, source, shown)
    matching = [part for _, part in scored[: 2 * _MOST_PARTS] if part.name]
    rest = _nearest(outline, best[0]) if best else sorted(outline, key=_depth)
    spare = page.room - reserve
    _show_outline(
        page, source, [*matching, *rest], min(spare, 4 * _OUTLINE_TOKENS) if best else spare
    )


def _show_imports(page: Page, source: Source, parts: Sequence[Definition]) -> None:
    """Add all the imports if they are few, or else those that the parts need."""
    imports = source.imports
    if not imports or page.add_lines(source, imports[0][0], imports[-1][1], _IMPORT_TOKENS):
        return
    needed = {word for part in parts for word in words_of(source.code(part.first, part.last))}
    reserve = page.room - 2 * _IMPORT_TOKENS
    for first, last in imports:
        bound = source.between(first, last).partition("import")
        if needed.intersection(words_of(bound[2] or bound[0])) - {"as", "from"}:
            page.add_lines(source, first, last, page.room - reserve)


def _show_outline(page: Page, source: Source, parts: Sequence[Definition], limit: float) -> None:
    reserve = page.room - limit
    for part in parts[:_MOST_SIGNATURES]:
        if not page.add_signature(source, part, page.room - reserve):
            break


def _nearest(parts: Sequence[Definition], to: Definition) -> list[Definition]:
    """Sort the definitions by distance from `to`, leaving out the members of other classes."""
    owner = to.qualified.rpartition(".")[0]
    peers = [part for part in parts if part.qualified.rpartition(".")[0] in ("", owner)]
    return sorted(peers, key=lambda part: max(part.first - to.last, to.first - part.last))


def _depth(part: Definition) -> int:
    return part.qualified.count(".")


def _best_line(source: Source, part: Definition, ranking: Ranking) -> int:
    def weight(number: int) -> float:
        return sum(ranking.weights.get(term, 0) for term in count_terms(source.lines[number - 1]))

    return max(range(min(part.header + 1, part.last), part.last + 1), key=weight)
