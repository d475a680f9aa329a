"""Chooses the code that one step is shown, within a budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from stepstack.context import instructions
from stepstack.context.index.kinds import Kind, is_code, kind_of
from stepstack.context.index.mentions import names_in
from stepstack.context.index.project_index import Index
from stepstack.context.index.query import Query
from stepstack.context.index.ranking import Ranking
from stepstack.context.render import showing
from stepstack.context.render.excerpt import Excerpt
from stepstack.context.render.file_list import SMALL_PROJECT, FileList, list_files
from stepstack.context.render.page import Page
from stepstack.context.render.targets import Target, at_place, at_span, by_name, changed_in, used_by
from stepstack.context.source import FUNCTIONS, Source, open_source
from stepstack.core.cancel import CancelToken
from stepstack.core.tokens import estimate_tokens
from stepstack.workspace.snapshot import Snapshot

_EXTRA_TOKENS = 400
_FRAME_TOKENS = 35
_SHORT_REQUEST = 20
_MOST_TARGETS = 12
_MOST_GUESSES = 5
_FEW_TARGETS = 4
"""A request that names more definitions than this describes its problem, not where it is."""


@dataclass(frozen=True)
class Selection:
    text: str
    files: tuple[str, ...]
    """Those that are shown, best first."""
    whole: frozenset[str]


def select(
    index: Index, tree: Snapshot, query: Query, budget: int, cancel: CancelToken
) -> Selection:
    """Return the excerpts and the file list for a query, in at most `budget` tokens."""
    ranking = index.ranking(tree, query, cancel)
    named = list(dict.fromkeys([*query.files, *(p.path for p in ranking.places if not p.line)]))
    order = list(dict.fromkeys([*query.files, *(s.path for s in query.spans), *ranking.scores]))
    listing = list_files(tree, [] if query.spans else order, budget)
    page = Page(budget - estimate_tokens(listing.render(())) - 2)
    sizes = showing.Sizes.within(budget)

    if tiny := _tiny_project(tree, query, order, min(sizes.tiny_project, page.room)):
        for source in tiny:
            page.add_file(source)
    else:
        targets = _targets(tree, query, ranking, named)
        showing.show_targets(page, targets, ranking, sizes)
        for source in _opened(tree, named):
            if kind_of(source.path) is not Kind.TEST:
                page.add_file(source, sizes.named_file)
        aimed_at = {target.source.path for target in targets}
        showing.show_named(page, _opened(tree, [p for p in named if p not in aimed_at]), ranking)
        showing.show_imports(page, targets)
        if query.spans:
            for source in _opened(tree, query.recent[:-3:-1]):
                showing.show_related(page, changed_in(tree, source), sizes.related)
        showing.show_used(page, _uses(index, tree, targets, cancel), targets, sizes)
        showing.show_neighbours(page, targets, sizes)
        cancel.check()
        guesses = _opened(tree, _guesses(query, ranking, targets, page))
        showing.show_guesses(page, guesses, ranking, sizes)

    text = page.fitted(partial(_render, listing, query), budget)
    shown = {excerpt.source.path: excerpt for excerpt in page.excerpts}
    files = tuple(path for path in dict.fromkeys([*order, *shown]) if path in shown)
    return Selection(text, files, frozenset(path for path in files if shown[path].whole))


def select_without_index(tree: Snapshot, query: Query, budget: int) -> Selection:
    """Return only the places and the files that the query names, in at most `budget` tokens."""
    page, sizes = Page(budget), showing.Sizes.within(budget)
    for span in query.spans[:_MOST_TARGETS]:
        for target in (at_span(source, span) for source in _opened(tree, [span.path])):
            if target:
                page.add_window(target.source, target.part, span.first, sizes.named_file)
    named = _opened(tree, [*query.files, *paths_in(query.text, tree)])
    targets = list(by_name(named, names_in(query.text)))[:_FEW_TARGETS]
    for each in targets:
        page.add_lines(each.source, each.part.first, each.part.last, page.room / 2)
    showing.show_imports(page, targets)
    for source in named:
        page.add_file(source, sizes.named_file if targets else page.room)
    text = page.fitted(partial(_render, FileList((), complete=False), query), budget)
    shown = {excerpt.source.path: excerpt.whole for excerpt in page.excerpts}
    return Selection(text, tuple(shown), frozenset(filter(shown.get, shown)))


def paths_in(text: str, tree: Snapshot) -> list[str]:
    """Return the visible files whose whole path is a word of the text."""
    words = (word.removeprefix("./").rstrip(".") for word in re.findall(r"[\w./+-]+", text))
    return [path for path in dict.fromkeys(words) if path in tree.paths and tree.visible(path)]


def _opened(tree: Snapshot, paths: Sequence[str]) -> list[Source]:
    return [source for path in paths if (source := open_source(tree, path))]


def _tiny_project(tree: Snapshot, query: Query, order: list[str], limit: int) -> list[Source]:
    """Return the files of a project that is small enough to show whole, or else nothing."""
    if len(tree.paths) > SMALL_PROJECT:
        return []
    paths = [path for path in sorted(tree.paths) if not _is_instructions(path, query)]
    needed = [path for path in order if path in paths]
    needed += [path for path in paths if is_code(path) and tree.size(path) and path not in order]
    if sum(map(tree.size, needed)) > 4 * limit:
        return []
    sources = _opened(tree, needed)
    spare = min(_EXTRA_TOKENS, limit - sum(source.tokens + _FRAME_TOKENS for source in sources))
    if spare < 0:
        return []
    others = [p for p in paths if p not in needed and p[0] != "." and 0 < tree.size(p) < 4 * spare]
    for source in _opened(tree, sorted(others, key=tree.size)):
        spare -= source.tokens + _FRAME_TOKENS
        if spare >= 0:
            sources.append(source)
    return sources


def _is_instructions(path: str, query: Query) -> bool:
    name = path.rpartition("/")[2]
    if query.has_agent_files:
        return name.lower() in (*instructions.ANY_NAME, "skill.md")
    return name == instructions.FILE_NAME


def _targets(tree: Snapshot, query: Query, ranking: Ranking, named: list[str]) -> list[Target]:
    found: list[Target | None] = []
    for span in query.spans[: 3 * _MOST_TARGETS]:
        found += (at_span(source, span) for source in _opened(tree, [span.path]))
    names = names_in(query.text)
    likely = _opened(tree, list(dict.fromkeys([*named, *list(ranking.scores)[:_MOST_GUESSES]])))
    for place in ranking.places[:_FEW_TARGETS]:
        found += (at_place(source, place) for source in _opened(tree, [place.path]))
    # A name is looked for in the files that were named before it is looked for elsewhere.
    preferred = [source for source in likely if source.path in named]
    for name in names:
        if name.sure:
            found += list(by_name(preferred, [name])) or by_name(likely, [name])
    if likely and not named and not any(found) and len(names) <= _SHORT_REQUEST:
        # A plain word counts as a name when the ranking comes to the same function.
        for _, part in likely[0].relevant(ranking.weights)[:1]:
            if any(name.parts == (part.name,) for name in names):
                found.append(Target(likely[0], part))
    unique = {(each.source.path, each.part): each for each in reversed(found) if each}
    targets = [each for each in found if each and unique.pop((each.source.path, each.part), None)]
    return targets[:_MOST_TARGETS]


def _uses(index: Index, tree: Snapshot, targets: list[Target], cancel: CancelToken) -> list[Target]:
    code = [each for each in targets if not each.is_test]
    tests = [each for each in targets if each.is_test]
    if code:
        helpers = [used for test in tests[:1] for used in used_by(index, tree, test, cancel)]
        uses = [used for each in code[:_FEW_TARGETS] for used in used_by(index, tree, each, cancel)]
        return uses + [each for each in helpers if each.is_test]
    # When only tests are known, the fault is in what they call, or one call further down.
    uses = [used for test in tests[:_FEW_TARGETS] for used in used_by(index, tree, test, cancel)]
    called = [each for each in uses if each.part.kind in FUNCTIONS][:_FEW_TARGETS]
    return uses + [used for each in called for used in used_by(index, tree, each, cancel)]


def _guesses(query: Query, ranking: Ranking, targets: list[Target], page: Page) -> list[str]:
    """Return ranked files that are not shown yet. A more exact query admits fewer."""
    shown = {excerpt.source.path for excerpt in page.excerpts}
    code = [each for each in targets if not each.is_test]
    if query.spans and any(kind_of(path) is not Kind.TEST for path in shown):
        return []
    pinpointed = len(targets) <= _FEW_TARGETS and any(each.part.kind in FUNCTIONS for each in code)
    best = max(ranking.scores.values(), default=0)
    bar = best * (0.9 if pinpointed else 0.7 if shown.intersection(query.files) else 0.5)
    likely = [path for path, score in ranking.scores.items() if score >= bar][:_MOST_GUESSES]
    if not pinpointed:
        likely += [path for path in query.recent[-2:] if kind_of(path) is not Kind.TEST]
    return [p for p in dict.fromkeys(likely) if p not in shown and not _is_instructions(p, query)]


def _render(listing: FileList, query: Query, excerpts: list[Excerpt]) -> str:
    """Write the excerpts in order of path, with changing files last so that prefix caches hit."""
    by_path = {excerpt.source.path: excerpt for excerpt in excerpts}
    recent = query.recent[-_MOST_GUESSES:]
    order = sorted(by_path, key=lambda path: (path in recent, path))
    blocks = [by_path[path].render(query.numbered) for path in order]
    return "\n\n".join(filter(None, [listing.render(by_path), *blocks]))
