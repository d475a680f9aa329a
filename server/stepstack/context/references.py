"""Whether a file that has a name in its text means a given definition by it."""

import re
from collections.abc import Iterator, Sequence

from stepstack.context.kinds import module_parts
from stepstack.context.source import Source, words_of
from stepstack.core.grammars import language_of
from stepstack.core.outline import Definition

_FROM_IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s*(\([^)]*\)|(?:.*\\\n)*.*)")
_PLAIN_IMPORT = re.compile(r"(?m)^\s*import\s+(.+)")


def refers_to(
    source: Source, name: str, homes: Sequence[tuple[str, Definition]], modules: Sequence[str]
) -> bool:
    """Follows Python's imports. For methods and other languages, the name alone decides."""
    code = source.code(1, len(source.lines))
    uses = len(re.findall(rf"(?<![\w$]){name}(?![\w$])", code))
    own = sum(path == source.path for path, _ in homes)
    if own or not uses or language_of(source.path) != "python" or not (homes or modules):
        return uses > own
    if any(definition.qualified != name for _, definition in homes):
        return re.search(rf"\.\s*{name}\b|\bdef {name}\b", code) is not None
    bound = list(_bindings(source.path, code))
    if modules:
        return any(_reaches(origin, module_parts(path)) for _, origin in bound for path in modules)
    holders = {name if alias == "*" else alias for alias, _ in bound}
    written = [(alias, [*origin[:-1], name] if alias == "*" else origin) for alias, origin in bound]
    for chain in re.findall(rf"(?<![\w.])((?:\w+\.)+){name}\b", code):
        head, *rest = chain.rstrip(".").split(".")
        if head in holders:
            written += [(name, [*origin, *rest, name]) for alias, origin in bound if alias == head]
    return any(
        origin[-1] == name and _may_hold(origin[:-1], module_parts(path))
        for _, origin in written
        for path, _ in homes
    )


def _bindings(path: str, code: str) -> Iterator[tuple[str, list[str]]]:
    """Each imported name, with the dotted name that it stands for."""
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


def _may_hold(written: list[str], module: list[str]) -> bool:
    """The module itself or a package above it, which may re-export, under any source root."""
    return bool(written) and any(
        module[start : start + len(written)] == written for start in range(len(module))
    )


def _reaches(written: list[str], module: list[str]) -> bool:
    """The module, or something inside it."""
    return any(module[-end:] == written[:end] for end in range(1, len(written) + 1))
