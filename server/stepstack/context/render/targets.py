"""Finds the definitions that a query points at, and those that they use."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from stepstack.context.index.kinds import Kind, kind_of, module_parts
from stepstack.context.index.mentions import Name, PathMention
from stepstack.context.index.project_index import Index
from stepstack.context.source import FUNCTIONS, Source, open_source, passage, words_of
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Span
from stepstack.syntax.outline import Definition
from stepstack.workspace.snapshot import Snapshot

_MARGIN = 4
_MOST_SAME_NAME = 3
_MOST_WORDS = 120
_MOST_FILES_USED = 6
_RELATIVE = re.compile(r"""[ "'][.@~]""")
_CONSTRUCTORS = ("__init__", "__post_init__", "constructor", "new", "setUp")


@dataclass(frozen=True)
class Target:
    source: Source
    part: Definition
    line: int = 0
    """The line that matters most, if one is known."""

    @property
    def is_test(self) -> bool:
        return kind_of(self.source.path) is Kind.TEST


def at_span(source: Source, span: Span) -> Target | None:
    """Return the span, grown to whole functions or statements."""
    if not 1 <= span.first <= len(source.lines):
        return None
    last = min(max(span.first, span.last), len(source.lines))
    start, end = _unit_at(source, span.first), _unit_at(source, last)
    part = start if start.last >= last else passage(start.first, end.last)
    return Target(source, part, (span.first + last) // 2)


def at_place(source: Source, place: PathMention) -> Target | None:
    """Return the definition at a place in a traceback.

    The traceback may come from another version, so its function outweighs its line.
    """
    named = source.named(place.function) if place.function else []
    if named and not any(each.first <= place.line <= each.last for each in named):
        return Target(source, min(named, key=lambda each: abs(each.first - place.line)))
    return at_span(source, Span(source.path, place.line, place.line))


def by_name(sources: Sequence[Source], names: Iterable[Name]) -> Iterator[Target]:
    """Yield the definitions that the names mean, leaving out names that could mean many."""
    for name in names:
        found = [
            Target(source, part) for source in sources for part in meant_by(source, name.parts)
        ]
        if len(name.parts) > 1 and not found:  # As in `cart.add(...)`, where cart is a variable.
            found = [Target(s, part) for s in sources for part in s.named(name.parts[-1])]
            found = [target for target in found if target.part.kind == "method"]
        found = [target for target in found if not target.is_test] or found
        if len(found) <= _MOST_SAME_NAME:
            yield from found


def meant_by(source: Source, parts: Sequence[str]) -> list[Definition]:
    """Return the definitions that a dotted name may mean, given as its parts."""
    module = module_parts(source.path)
    return [
        each
        for each in source.named(parts[-1])
        if _in_order(parts, [*module, *each.qualified.split(".")])
    ]


def changed_in(tree: Snapshot, source: Source) -> list[Target]:
    """Return the parts of a file that this run wrote, since a failure often points elsewhere."""
    before = open_source(tree.base, source.path)
    known = {before.between(part.first, part.last) for part in before.parts} if before else ()
    return [
        Target(source, part)
        for part in source.parts
        if source.between(part.first, part.last) not in known
    ]


def used_by(index: Index, tree: Snapshot, target: Target, cancel: CancelToken) -> list[Target]:
    """Return what the target's code names, in its own file and in the files that it imports."""
    source, part = target.source, target.part
    code = source.code(part.first, part.last)
    words = words_of(code)[:_MOST_WORDS]
    attributes = set(re.findall(r"(?:\.|->|::)\s*(\w+)", code))
    owners = [each for each in source.around(part.first) if each.children and each != part]
    used = [
        Target(source, each)
        for word in words
        for each in source.named(word)
        if each.qualified == word
        or any(each.qualified == f"{owner.qualified}.{word}" for owner in owners)
    ]
    if owners and attributes:
        used += [Target(source, each) for each in _constructors(owners[-1])]
    local = {each.part.name for each in used}
    imports = [source.between(*lines) for lines in source.imports]
    imported = {word: statement for statement in imports for word in words_of(statement)}
    opened: dict[str, Source | None] = {}
    for word in words:
        if word in local or not (word in imported or word in attributes or f"{word}(" in code):
            continue
        for path in _defining_files(index, tree, source.path, word, imported.get(word, ""), cancel):
            if path not in opened and len(opened) < _MOST_FILES_USED:
                opened[path] = open_source(tree, path)
            if definer := opened.get(path):
                used += (
                    Target(definer, each) for each in _reached(definer, word, word in attributes)
                )
    return [each for each in used if each.source is not source or each.part != part]


def _unit_at(source: Source, line: int) -> Definition:
    around = source.around(line)
    unit = next((each for each in around if each.kind in FUNCTIONS or not each.children), None)
    if unit:
        return unit
    first, last = max(1, line - _MARGIN), min(len(source.lines), line + _MARGIN)
    # The margin stops short of a neighbour rather than show half of it.
    while first < line and source.around(first) != around:
        first += 1
    while last > line and source.around(last) != around:
        last -= 1
    return passage(first, last)


def _in_order(wanted: Sequence[str], full: Sequence[str]) -> bool:
    """Tell whether `full` has the wanted parts in order. A re-export such as `shop.total` skips
    some.
    """
    remaining = iter(full)
    return all(part in remaining for part in wanted)


def _defining_files(
    index: Index, tree: Snapshot, user: str, name: str, statement: str, cancel: CancelToken
) -> list[str]:
    """Return the files whose definition of `name` the file `user` is likely to mean."""
    definers = [path for path in index.defining(tree, name, cancel) if path != user]
    direct = index.imported_by(tree, user, definers, cancel)
    if direct:
        return direct[:_MOST_SAME_NAME]
    # A name with a single home needs no import to follow: packages re-export, and Go has none.
    definers = [path for path in definers if kind_of(path) is Kind.SOURCE]
    if len(definers) != 1:
        return []
    if statement:  # It may be a library's, with the same name as one in the project.
        ours = {"crate", "super", *module_parts(definers[0])} - {name}
        likely = bool(ours.intersection(words_of(statement)) or _RELATIVE.search(statement))
    else:
        likely = "_" in name.strip("_") or not name.islower() or kind_of(user) is Kind.TEST
    return definers if likely else []


def _reached(source: Source, name: str, as_attribute: bool) -> list[Definition]:
    found = [
        each
        for each in source.named(name)
        if each.qualified == name or (as_attribute and each.kind == "method")
    ]
    return found if len(found) <= _MOST_SAME_NAME else []


def _constructors(owner: Definition) -> list[Definition]:
    return [each for each in owner.children if each.name in (*_CONSTRUCTORS, owner.name)]
