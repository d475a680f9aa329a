"""Reads which names a Python module defines, and which it needs from other modules."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from stepstack.syntax.python_ast import parse_python

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_EXPRESSION_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MAKES_NAMES = re.compile(
    r"\b(?:globals|vars|locals)\(\)(?:\[[^\n]*\] *=[^=]|\.(?:update|setdefault)| *(?:$|[,)]))"
    r"|\bmodules(?:\[|\.get\()(?:__name__|__spec__)|\bexec\(|\bglobal_enum\b|\._convert_\(",
    re.MULTILINE,
)
_CATCHES = re.compile(r"\b(ImportError|ModuleNotFoundError|AttributeError|(Base)?Exception)\b")
_TESTS_FOR_IT = re.compile(r"hasattr|getattr|find_spec|(?i:version)|\bPY_?\d|^(False|0)$")


@dataclass
class Definitions:
    """The names at a module's top level."""

    names: set[str] = field(default_factory=set)
    star_imports: list[str] = field(default_factory=list)
    exported: set[str] | None = None
    """The contents of `__all__`, if that is one plain list."""
    has_computed_exports: bool = False
    is_dynamic: bool = False
    """It can make names while it runs, so `names` may lack some."""


@dataclass(frozen=True)
class Use:
    """A place that fails unless a module exists and has the names in `attributes`, in turn."""

    line: int
    module: str
    """Dotted, and perhaps relative."""
    attributes: tuple[str, ...] = ()


def parse_module(text: str) -> ast.Module | None:
    """Return the syntax tree, or None if this Python cannot parse the text."""
    try:
        return parse_python(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def definitions_in(module: ast.Module, text: str) -> Definitions:
    found = Definitions()
    for names in re.findall(r"^[ \t]+global[ \t]+([\w, ]+)", text, re.MULTILINE):
        found.names.update(re.findall(r"\w+", names))
    mentions_of_all = 0
    pending: list[ast.AST] = [*module.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            found.star_imports.append(_source_of(node))
        elif isinstance(node, ast.Assign | ast.AnnAssign) and _assigns_all(node):
            found.exported = _strings(node.value)
        mentions_of_all += isinstance(node, ast.Name) and node.id == "__all__"
        if name := _bound_by(node):
            found.names.add(name)
        if not isinstance(node, _SCOPES + _EXPRESSION_SCOPES):
            pending += ast.iter_child_nodes(node)
    if "__all__" in found.names and (mentions_of_all != 1 or found.exported is None):
        found.exported, found.has_computed_exports = None, True
    found.is_dynamic = "__getattr__" in found.names or bool(_MAKES_NAMES.search(text))
    return found


def uses_in(module: ast.Module) -> Iterator[Use]:
    """Yield the imports, and the attributes read from imported names, that nothing guards."""
    aliases: dict[str, Use | None] = {}
    assigned = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name, use in _aliases(node):
                aliases[name] = use if aliases.get(name, use) == use else None
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            assigned.add(node.attr)
        elif not isinstance(node, ast.alias) and (bound := _bound_by(node)):
            aliases[bound] = None  # Somewhere in the file, the name means something else.
    for node in _unguarded(module):
        if isinstance(node, ast.Import):
            yield from (Use(alias.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                names = () if alias.name == "*" else (alias.name,)
                yield Use(alias.lineno, _source_of(node), names)
        elif isinstance(node, ast.Attribute) and node.attr not in assigned:
            first, *rest = _dotted(node)
            if origin := aliases.get(first):
                yield Use(node.lineno, origin.module, (*origin.attributes, *rest))


def unbound_names(module: ast.Module) -> dict[str, int]:
    """Return the names that the module reads and binds nowhere, each with a line that reads it."""
    bound = set(map(_bound_by, ast.walk(module)))
    names = (node for node in _unguarded(module) if isinstance(node, ast.Name))
    return {name.id: name.lineno for name in names if name.id not in bound}


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store()):
            return node.id
        case ast.alias() if node.name != "*":
            return node.asname or node.name.partition(".")[0]
        case ast.arg():
            return node.arg
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
    return None


def _aliases(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Use]]:
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        if isinstance(node, ast.ImportFrom):
            yield name, Use(0, _source_of(node), (alias.name,))
        else:
            yield name, Use(0, alias.name if alias.asname else name)


def _unguarded(module: ast.Module) -> Iterator[ast.AST]:
    """Yield the nodes outside code that expects a name or a module to be missing."""
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.Try | ast.TryStar) and any(map(_recovers, node.handlers)):
            pending += [*node.handlers, *node.finalbody]
        elif isinstance(node, ast.With):
            is_guard = any(_CATCHES.search(_words(item)) for item in node.items)
            pending += node.items if is_guard else ast.iter_child_nodes(node)
        elif isinstance(node, ast.If | ast.IfExp):
            if not _TESTS_FOR_IT.search(_words(node.test)):
                pending += ast.iter_child_nodes(node)
        elif not (isinstance(node, ast.BoolOp) and "hasattr" in _words(node.values[0])):
            pending += ast.iter_child_nodes(node)


def _recovers(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or bool(_CATCHES.search(_words(handler.type)))
    return catches and not (len(handler.body) == 1 and isinstance(handler.body[0], ast.Raise))


def _words(node: ast.AST) -> str:
    """Return the names in an expression, or its value if it is a constant."""
    if isinstance(node, ast.Constant):
        return str(node.value)
    return " ".join(getattr(each, "id", "") or getattr(each, "attr", "") for each in ast.walk(node))


def _dotted(node: ast.expr) -> list[str]:
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return [node.id if isinstance(node, ast.Name) else "", *reversed(names)]


def _source_of(node: ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "")


def _assigns_all(node: ast.Assign | ast.AnnAssign) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return any(isinstance(target, ast.Name) and target.id == "__all__" for target in targets)


def _strings(node: ast.expr | None) -> set[str] | None:
    if not isinstance(node, ast.List | ast.Tuple):
        return None
    values = [each.value for each in node.elts if isinstance(each, ast.Constant)]
    return set(map(str, values)) if len(values) == len(node.elts) else None
