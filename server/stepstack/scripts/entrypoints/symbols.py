"""Resolves the names that the project's modules and classes offer to a Python script."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepstack.scripts.entrypoints.project_sources import Sources, origin_of

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_MAKES_NAMES = re.compile(
    r"globals\(\)|sys\.modules|locals\(\)|__path__|\bexec\(|^\s*global ", re.M
)
_DEEPEST = 8


@dataclass(frozen=True)
class ProjectSymbol:
    """A module (`stem`), a definition (`node` in `path`), or neither: something not followed."""

    stem: str | None = None
    path: str = ""
    node: Definition | None = None


OPAQUE = ProjectSymbol()


class Symbols:
    def __init__(self, sources: Sources, roots: Sequence[str]) -> None:
        self.sources = sources
        self._roots = roots

    def module(self, name: str, importer: str = "") -> ProjectSymbol | None:
        stem = self.sources.find(name, self._roots, importer)
        return None if stem is None else ProjectSymbol(stem)

    def member(self, owner: ProjectSymbol, name: str, depth: int = 0) -> ProjectSymbol | None:
        """Return a member of a module or class. None means that there is surely no such name."""
        if depth > _DEEPEST:
            return OPAQUE
        if isinstance(owner.node, ast.ClassDef):
            return self._class_member(owner.path, owner.node, name, depth)
        if owner.stem is None:
            return OPAQUE
        below = posixpath.join(owner.stem, name)
        is_module = self.sources.file_of(below) or below in self.sources.folders
        path = self.sources.file_of(owner.stem)
        found = self._in_file(path, name, depth) if path else None
        if is_module and (found is None or found.node is None):
            return ProjectSymbol(below)
        if found is None and (name.startswith("__") or self._may_be_built(below)):
            return OPAQUE
        return found

    def names(self, owner: ProjectSymbol) -> list[str]:
        """Return the public names of a module or class."""
        found: list[str] = []
        body = owner.node.body if owner.node else []
        if owner.stem is not None:
            path = self.sources.file_of(owner.stem)
            syntax = self.sources.syntax(path) if path else None
            body = syntax.body if syntax else []
            inside = re.compile(re.escape(owner.stem) + r"/(\w+)(?:/__init__)?\.py")
            found += sorted(m[1] for m in map(inside.fullmatch, self.sources.tree.paths) if m)
        found = [name for name, _ in _bindings(body)] + found
        return [name for name in dict.fromkeys(found) if name[0] not in "_*"]

    def named(self, path: str, node: ast.expr | None, depth: int = 0) -> ProjectSymbol:
        """Return what a dotted name means at the top level of a file."""
        match node:
            case ast.Name(name) | ast.Constant(str(name)):
                return self._in_file(path, name, depth + 1) or OPAQUE
            case ast.Attribute(owner, name):
                return self.member(self.named(path, owner, depth), name, depth + 1) or OPAQUE
        return OPAQUE

    def _in_file(self, path: str, name: str, depth: int) -> ProjectSymbol | None:
        syntax = self.sources.syntax(path)
        if syntax is None or depth > _DEEPEST:
            return OPAQUE
        bindings = list(_bindings(syntax.body))
        own = [node for bound, node in bindings if bound == name]
        if own:
            return self._bound(path, name, own[0], depth) if len(own) == 1 else OPAQUE
        for bound, node in bindings:
            if bound == "*" and isinstance(node, ast.ImportFrom):
                origin = self.module(origin_of(node), path) or OPAQUE
                if found := self.member(origin, name, depth + 1):
                    return found
        lazy = any(bound == "__getattr__" for bound, _ in bindings)
        return OPAQUE if lazy or _MAKES_NAMES.search(self.sources.text(path)) else None

    def _bound(self, path: str, name: str, node: ast.AST, depth: int) -> ProjectSymbol:
        if isinstance(node, Definition):
            return ProjectSymbol(path=path, node=node)
        if isinstance(node, ast.ImportFrom):
            original = next(each.name for each in node.names if (each.asname or each.name) == name)
            origin = self.module(origin_of(node), path) or OPAQUE
            return self.member(origin, original, depth + 1) or OPAQUE
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name | ast.Attribute):
            return self.named(path, node.value, depth)
        return OPAQUE

    def _class_member(
        self, path: str, node: ast.ClassDef, name: str, depth: int
    ) -> ProjectSymbol | None:
        bindings = list(_bindings(node.body))
        own = [each for bound, each in bindings if bound == name]
        if own:
            only = own[0] if len(own) == 1 else None
            return ProjectSymbol(path=path, node=only) if isinstance(only, Definition) else OPAQUE
        dynamic = {"__getattr__", "__getattribute__", "__new__", "__slots__"} & dict(
            bindings
        ).keys()
        assigned = re.search(rf"\.{name}\b|setattr\(|__dict__", self.sources.text(path))
        if dynamic or node.decorator_list or node.keywords:
            return OPAQUE
        for base in node.bases:
            if ast.unparse(base) != "object" and (
                found := self.member(self.named(path, base, depth), name, depth + 1)
            ):
                return found
        return OPAQUE if assigned or name.startswith("__") else None

    def _may_be_built(self, stem: str) -> bool:
        """Tell whether a module may be compiled or generated, and so absent or ignored."""
        folder, name = posixpath.split(stem)
        if name.startswith("_") or name == "version" or name.endswith("_pb2"):
            return True
        on_disk = (self.sources.tree.root / folder).glob(f"{name}.*")
        return any(each.suffix in (".py", ".pyx", ".pyi", ".so", ".pyd", ".c") for each in on_disk)


def _bindings(body: Sequence[ast.AST]) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        if isinstance(node, Definition):
            yield node.name, node
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield alias.asname or alias.name.partition(".")[0], node
        elif isinstance(node, ast.Assign) and all(isinstance(t, ast.Name) for t in node.targets):
            yield from ((ast.unparse(target), node) for target in node.targets)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node
        elif not isinstance(node, ast.Expr):
            yield from _bindings(list(ast.iter_child_nodes(node)))
