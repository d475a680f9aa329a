"""Tells which of the files that hold a name mean a given definition by it."""

import re
from collections.abc import Mapping, Sequence

from stepstack.context.index.kinds import module_parts
from stepstack.context.source import Source
from stepstack.core.cancel import CancelToken
from stepstack.syntax.grammars import language_of
from stepstack.syntax.imports import python_imports
from stepstack.syntax.outline import Definition


def users_of(
    name: str,
    definers: Sequence[tuple[str, Definition]],
    modules: Sequence[str],
    sources: Sequence[Source],
    cancel: CancelToken,
) -> list[str]:
    """Return the files that use a definition or a module.

    Python's imports are followed. For methods and other languages, the name alone decides.
    """
    is_member = any(definition.qualified != name for _, definition in definers)
    sides = {language_of(path) == "python" for path in [*modules, *(path for path, _ in definers)]}
    users, codes = set(), {}
    for source in sources:
        cancel.check()
        if sides and (language_of(source.path) == "python") not in sides:
            continue
        code = source.code(1, len(source.lines))
        uses = len(re.findall(rf"(?<![\w$]){name}(?![\w$])", code))
        own = sum(path == source.path for path, _ in definers)
        if own or language_of(source.path) != "python" or not (definers or modules):
            used = uses > own
        elif modules:
            origins = [origin for _, origin in python_imports(source.path, code)]
            used = any(_reaches(o, module_parts(path)) for o in origins for path in modules)
        else:
            used = is_member and bool(re.search(rf"\.\s*{name}\b|\bdef {name}\b", code))
            codes[source.path] = code, uses
        if used:
            users.add(source.path)
    if not is_member:
        origins_by_path = {path: _origins(path, code, name) for path, (code, _) in codes.items()}
        importers = _importers([path for path, _ in definers], origins_by_path)
        users.update(path for path in importers if codes[path][1])
    return sorted(users)


def _importers(definers: list[str], origins: Mapping[str, list[list[str]]]) -> set[str]:
    """Return the files that import the name from its definition, directly or through others."""
    found: set[str] = set()
    while definers:
        modules = list(map(module_parts, definers))
        endings = {tuple(module[start:]) for module in modules for start in range(len(module))}
        definers = [
            path
            for path in origins.keys() - found
            if any(tuple(origin) in endings for origin in origins[path])
        ]
        found.update(definers)
    return found


def _origins(path: str, code: str, name: str) -> list[list[str]]:
    """Return the modules that the code takes the name from, by import or as an attribute."""
    bound = list(python_imports(path, code))
    origins = [origin[:-1] for _, origin in bound if origin[-1] in (name, "*")]
    for chain in set(re.findall(rf"(?<![\w.])((?:\w+\.)+){name}\b", code)):
        head, *rest = chain.rstrip(".").split(".")
        origins += ([*origin, *rest] for alias, origin in bound if alias == head)
    return origins


def _reaches(written: list[str], module: list[str]) -> bool:
    """Tell whether a dotted name means the module, or something inside it."""
    return any(module[-end:] == written[:end] for end in range(1, len(written) + 1))
