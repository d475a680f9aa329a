"""Tells which of the files that hold a name mean a given definition by it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from stepstack.context.index.kinds import module_parts
from stepstack.context.source import Source, words_of
from stepstack.core.cancel import CancelToken
from stepstack.syntax.grammars import language_of
from stepstack.syntax.outline import Definition

_FROM_IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s*(\([^)]*\)|(?:.*\\\n)*.*)")
_PLAIN_IMPORT = re.compile(r"(?m)^\s*import\s+(.+)")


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
            origins = [origin for _, origin in _bindings(source.path, code)]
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
    bound = list(_bindings(path, code))
    origins = [origin[:-1] for _, origin in bound if origin[-1] in (name, "*")]
    for chain in set(re.findall(rf"(?<![\w.])((?:\w+\.)+){name}\b", code)):
        head, *rest = chain.rstrip(".").split(".")
        origins += ([*origin, *rest] for alias, origin in bound if alias == head)
    return origins


def _bindings(path: str, code: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each imported name, with the dotted name that it stands for."""
    for module, names in _FROM_IMPORT.findall(code):
        level = len(module) - len(module.lstrip("."))
        base = [*(path.split("/")[:-level] if level else ()), *filter(None, module.split("."))]
        for item in names.split(","):
            if words := ["*"] if "*" in item else words_of(item):
                yield words[-1], [*base, words[0]]
    for names in _PLAIN_IMPORT.findall(code):
        for item in names.split(","):
            dotted, _, alias = (part.strip() for part in item.partition(" as "))
            yield alias or dotted, dotted.split(".")
            if not alias:
                yield dotted.split(".")[0], dotted.split(".")[:1]


def _reaches(written: list[str], module: list[str]) -> bool:
    """Tell whether a dotted name means the module, or something inside it."""
    return any(module[-end:] == written[:end] for end in range(1, len(written) + 1))
