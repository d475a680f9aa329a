"""Finds the routes of a service that has grown from our starter, and those that a text names."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass

from stepstack.context.source import Source, open_source
from stepstack.syntax.outline import Definition
from stepstack.workspace.snapshot import Snapshot

STARTER_NAMES = ("ROUTES", "route", "Request")
_NAMED = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE)`? +`?((?:/[\w{}<>:-]*(?:\.\w+)*)+)")
_PARAMETER = re.compile(r"[{<:](?:\w+:)?([A-Za-z]\w*)[}>]?|([A-Z][A-Z_0-9]*)")
_DECLARED = re.compile(r"""@route\(["'](\w+)["'], *["']([^"']*)["']\)""")
_REQUESTED = re.compile(r"""\bclient\.(get|post|put|patch|delete)\(\s*f?(["'])(/.*?)\2( *\+)?""")


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    """Each parameter is written `<name>`."""

    @property
    def shape(self) -> tuple[str, str]:
        return self.method, re.sub(r"<\w+>", "<>", self.path)

    @property
    def head(self) -> str:
        """The first lines of a new function for it."""
        name = "_".join(re.findall(r"[a-z0-9]+", f"{self.method} {self.path}".lower()))
        parameters = ", ".join(["request", *re.findall(r"<(\w+)>", self.path)])
        return f'@route("{self.method}", "{self.path}")\ndef {name}({parameters}):\n'


def has_starter(program: Source) -> bool:
    return {each.name for each in program.definitions}.issuperset(STARTER_NAMES)


def own_code(program: Source) -> str:
    """Return the program without the starter, which the model need not read or change."""
    starter = [each for each in program.definitions if each.name in STARTER_NAMES]
    lines = (
        line
        for number, line in enumerate(program.lines, 1)
        if not any(each.first <= number <= each.last for each in starter)
        if not line.startswith(("import ", "from "))
    )
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines).partition("\nif __name__")[0]).strip()


def named_routes(text: str) -> list[Route]:
    return [Route(method, _with_parameters(path)) for method, path in _NAMED.findall(text)]


def declared_routes(program: Source) -> dict[Route, Definition]:
    heads = ((program.between(each.first, each.header), each) for each in program.definitions)
    return {
        Route(*found.groups()): each for head, each in heads if (found := _DECLARED.match(head))
    }


def existing_routes(tree: Snapshot, path: str) -> list[Route]:
    program = open_source(tree, path)
    return [*declared_routes(program)] if program else []


def new_routes(text: str, existing: list[Route]) -> list[Route]:
    known = {route.shape for route in existing}
    return [route for route in named_routes(text) if route.shape not in known]


def misses_a_route(test: str, routes: list[Route]) -> bool:
    return len([*requested_routes(test, routes)]) < len(_REQUESTED.findall(test))


def requested_routes(test: str, routes: list[Route]) -> Iterator[Route]:
    """Yield the route that gets each of a test's requests, beginning with the last."""
    for method, _, path, goes_on in reversed(_REQUESTED.findall(test)):
        asked = re.sub(r"\{.*?\}", "x", path).partition("?")[0] + "x" * bool(goes_on)
        patterns = {r: re.sub(r"<\w+>", "[^/]+", re.escape(r.path)) for r in routes}
        fitting = [
            r for r in routes if r.method == method.upper() and re.fullmatch(patterns[r], asked)
        ]
        yield from sorted(fitting, key=lambda route: route.path.count("<"))[:1]


def _with_parameters(path: str) -> str:
    """Write each `ID`, `{id}` or `:id` as `<id>`, under a name that a parameter can have."""
    parts: list[str] = []
    for part in path.rstrip(":").split("/"):
        found = _PARAMETER.fullmatch(part)
        name = (found[1] or found[2]).lower() if found else ""
        while f"<{name}>" in parts or keyword.iskeyword(name) or name == "request":
            name = f"other_{name}"
        parts.append(f"<{name}>" if name else part)
    return "/".join(parts)
