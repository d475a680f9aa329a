"""Finds the definitions that a rename must change together, from the symbol that it names."""

import difflib
import re
from collections.abc import Sequence

import libcst as cst

from stepstack.core.errors import InvalidReply
from stepstack.edits.refactor.codebase import Codebase
from stepstack.edits.refactor.python_file import PythonFile
from stepstack.edits.refactor.resolver import LOCAL, PythonSymbol, Resolver
from stepstack.syntax.outline import definitions, walk

_FILES_FOR_HINTS = 300


def parts_of(symbol: str) -> list[str]:
    """Split `shop.cart.total`, `shop/cart.py:total` or `shop/cart.py::Cart.add()` into names."""
    name = re.sub(r"(/__init__)?\.pyi?(?=:)", "", symbol.strip().removesuffix("()"))
    return [part for part in re.split(r"[./\\:]", name) if part]


def find_target(
    codebase: Codebase, resolver: Resolver, sources: Sequence[PythonFile], symbol: str
) -> PythonSymbol:
    parts = parts_of(symbol)
    name = parts[-1]
    found = {each for each in members_named(resolver, sources, name) if _ends_with(each, parts)}
    for source in sources:
        if source.scope(source.module).assignments[name]:
            spelt_here = _ends_with(PythonSymbol(source.location, (name,)), parts)
            for each in resolver.name(source, source.module, name):
                if spelt_here and each in resolver.definitions and each.names[-1] == name:
                    found.add(each)
    # `total` means the function, even if some class also has a `total`.
    exact = {each for each in found if len(each.names) <= len(parts)} or found
    if len(exact) == 1:
        return exact.pop()
    if exact:
        names = sorted(_full_name(codebase, each) for each in exact)
        raise InvalidReply(
            f"`{symbol}` could mean {', '.join(names[:8])}. Give one of those in full."
        )
    if (
        any(_ends_with(PythonSymbol(each), parts) for each in codebase.modules.files)
        or name == "py"
    ):
        raise InvalidReply(f"`{symbol}` is a module. Use move(path, to).")
    raise InvalidReply(
        f"No Python function, class, method or module variable is named `{symbol}`."
        f"{_hint(codebase, name)} To rename anything else, edit the code."
    )


def members_named(
    resolver: Resolver, sources: Sequence[PythonFile], name: str
) -> set[PythonSymbol]:
    classes = [resolver.class_of(s, node) for s in sources for node in s.every(cst.ClassDef)]
    return {member for each in classes if (member := resolver.own_member(each, name))}


def owner_of(member: PythonSymbol) -> PythonSymbol:
    return PythonSymbol(member.location, member.names[:-1])


def with_overrides(
    resolver: Resolver, target: PythonSymbol, same_named: set[PythonSymbol]
) -> set[PythonSymbol]:
    """Return the member, with those that it overrides and those that override it."""
    lines = [set(resolver.with_ancestors(owner_of(member))) for member in same_named]
    groups = [{member for member in same_named if owner_of(member) in line} for line in lines]
    related = {target}
    while joining := [group for group in groups if group & related and group - related]:
        related = related.union(*joining)
    return related


def _ends_with(symbol: PythonSymbol, parts: list[str]) -> bool:
    whole = [*symbol.location.split("/"), *symbol.names]
    return LOCAL not in whole and whole[-len(parts) :] == parts


def _full_name(codebase: Codebase, symbol: PythonSymbol) -> str:
    return f"{codebase.modules.files[symbol.location]}:{'.'.join(symbol.names)}"


def _hint(codebase: Codebase, name: str) -> str:
    known = {}
    for path in sorted(codebase.modules.files.values())[:_FILES_FOR_HINTS]:
        for each in walk(definitions(path, codebase.tree.peek_text(path))):
            known[each.name] = f"{path}:{each.qualified}"
    close = difflib.get_close_matches(name, known, 3)
    return f" The nearest: {', '.join(known[each] for each in close)}." if close else ""
