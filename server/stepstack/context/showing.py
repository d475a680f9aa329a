"""How much of a file goes on the page, by how sure we are that it matters."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.context.kinds import Kind, kind_of
from stepstack.context.page import Page
from stepstack.context.ranking import Ranking
from stepstack.context.source import FUNCTIONS, Source, words_of
from stepstack.context.targets import Target
from stepstack.context.terms import count_terms
from stepstack.core.outline import Definition

_IMPORT_TOKENS = 120
_OUTLINE_TOKENS = 80
_SMALL_TEST_FILE = 250
_SMALLEST_SHARE = 120
_MOST_PARTS = 8
_MOST_SIGNATURES = 400


@dataclass(frozen=True)
class Sizes:
    """In tokens. They grow more slowly than the window, since reading costs time and money."""

    tiny_project: int
    small_file: int
    """Cheaper to show whole than to cut."""
    named_file: int
    """Shown whole even when we know which function is meant."""
    used: int
    """For what the targets use."""
    guesses: int

    @classmethod
    def within(cls, budget: int) -> "Sizes":
        return cls(
            tiny_project=min(4000, max(1200, budget // 12)),
            small_file=min(2000, max(500, budget // 24)),
            named_file=min(6000, budget // 8),
            used=min(3000, max(500, budget // 30)),
            guesses=min(12_000, max(2200, budget // 5)),
        )


def show_targets(page: Page, targets: Sequence[Target], ranking: Ranking, sizes: Sizes) -> None:
    """Functions are shown whole if at all possible: a model that rewrites one must see it all."""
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
    """Whole where they fit. The smallest go first, and leave what they spare to the others."""
    for done, source in enumerate(sorted(sources, key=lambda source: len(source.text))):
        left = len(sources) - done
        share = page.room / left
        if not page.add_file(source, min(page.room, max(share * 1.5, _SMALLEST_SHARE))):
            _show_best_parts(page, source, ranking, max(min(share * 0.9, 6000), _SMALLEST_SHARE))


def show_surroundings(
    page: Page,
    uses: Sequence[tuple[Target, list[Target]]],
    targets: Sequence[Target],
    ranking: Ranking,
    sizes: Sizes,
) -> None:
    """The targets' imports, what they use, and an outline of their neighbours."""
    sources = {target.source.path: target.source for target in targets}.values()
    for source in sources:
        parts = [target.part for target in targets if target.source.path == source.path]
        _show_imports(page, source, parts)
    # When only a test is known, what it calls is the code to change.
    only_tests = all(target.is_test for target in targets)
    floor = page.room - sizes.used * (3 if only_tests else 1)
    for target, used in uses:
        for each in used:
            spare = page.room - floor
            limit = spare if only_tests and not each.is_test else min(spare, sizes.used / 2)
            if target.is_test and not only_tests and not each.is_test:
                limit = 0  # The frames already say which of its calls went wrong.
            _show_used(page, each, limit, spare)
    for source in sources:
        is_test = kind_of(source.path) is Kind.TEST
        whole = page.add_file(source, _SMALL_TEST_FILE if is_test else sizes.small_file)
        if not whole and not is_test:
            near = next(t.part for t in targets if t.source.path == source.path)
            _show_outline(page, source, _nearest(source.landmarks, near), _OUTLINE_TOKENS)
    for excerpt in page.excerpts:
        if only_tests and kind_of(excerpt.source.path) is not Kind.TEST:
            page.add_file(excerpt.source, sizes.small_file)


def show_guesses(page: Page, sources: Sequence[Source], ranking: Ranking, sizes: Sizes) -> None:
    floor = max(0, page.room - sizes.guesses)
    for done, source in enumerate(sources):
        spare = page.room - floor
        share = spare * min(1, 1.7 / (len(sources) - done))
        if not page.add_file(source, min(share, sizes.small_file * (1 if done else 3))):
            _show_best_parts(page, source, ranking, share)


def _show_used(page: Page, used: Target, limit: float, spare: float) -> None:
    source, part = used.source, used.part
    small_class = part.kind in FUNCTIONS or part.last - part.first < 30
    if not (small_class and page.add_lines(source, part.first, part.last, limit)):
        page.add_signature(source, part, spare)


def _show_best_parts(
    page: Page, source: Source, ranking: Ranking, share: float, within: Definition | None = None
) -> None:
    """The parts that share most with the query, the imports, and an outline of the rest."""

    def inside(part: Definition) -> bool:
        return within is None or within.first <= part.first <= within.last

    floor = page.room - share
    scored = [pair for pair in source.relevant(ranking.weights) if inside(pair[1])]
    best = [part for score, part in scored[:_MOST_PARTS] if score >= scored[0][0] * 0.6]
    landmarks = list(filter(inside, source.landmarks))
    if not best and not landmarks:
        best = source.parts[:_MOST_PARTS]
    shown = []
    for part in best:
        spare = page.room - floor
        # The likeliest function may overrun its share, since half of one cannot be rewritten.
        limit = spare - share * 0.2 if part is not best[0] else spare * 1.5
        if page.add_lines(source, part.first, part.last, limit):
            shown.append(part)
        elif part is best[0]:
            page.add_window(source, part, _best_line(source, part, ranking), spare * 0.7)
    if shown:
        _show_imports(page, source, shown)
    matching = [part for _, part in scored[: 2 * _MOST_PARTS] if part.name]
    rest = _nearest(landmarks, best[0]) if best else sorted(landmarks, key=_depth)
    spare = page.room - floor
    _show_outline(
        page, source, [*matching, *rest], min(spare, 4 * _OUTLINE_TOKENS) if best else spare
    )


def _show_imports(page: Page, source: Source, parts: Sequence[Definition]) -> None:
    """All of them if they are few, else those that the parts need."""
    imports = source.imports
    if not imports or page.add_lines(source, imports[0][0], imports[-1][1], _IMPORT_TOKENS):
        return
    needed = {word for part in parts for word in words_of(source.code(part.first, part.last))}
    floor = page.room - 2 * _IMPORT_TOKENS
    for first, last in imports:
        bound = source.between(first, last).partition("import")
        if needed.intersection(words_of(bound[2] or bound[0])) - {"as", "from"}:
            page.add_lines(source, first, last, page.room - floor)


def _show_outline(page: Page, source: Source, parts: Sequence[Definition], limit: float) -> None:
    floor = page.room - limit
    for part in parts[:_MOST_SIGNATURES]:
        if not page.add_signature(source, part, page.room - floor):
            break


def _nearest(parts: Sequence[Definition], to: Definition) -> list[Definition]:
    """Those at the same depth or above: the members of other classes say little."""
    owner = to.qualified.rpartition(".")[0]
    peers = [part for part in parts if part.qualified.rpartition(".")[0] in ("", owner)]
    return sorted(peers, key=lambda part: max(part.first - to.last, to.first - part.last))


def _depth(part: Definition) -> int:
    return part.qualified.count(".")


def _best_line(source: Source, part: Definition, ranking: Ranking) -> int:
    def weight(number: int) -> float:
        return sum(ranking.weights.get(term, 0) for term in count_terms(source.lines[number - 1]))

    return max(range(min(part.header + 1, part.last), part.last + 1), key=weight)
