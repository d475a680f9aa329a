"""Follows a program's statements and imports up to the point where it reads its command line.

Nothing is executed. Both sides of an undecided branch are followed, and a parser that reaches
code which cannot be followed is marked as open, so that what is reported as wrong is wrong.
"""

import ast
import posixpath
import re
from collections.abc import Sequence

from stepstack.scripts.entrypoints.abstract_values import (
    ARGV,
    UNKNOWN,
    CallArguments,
    Class,
    External,
    Function,
    Imported,
    Instance,
    LibraryObject,
    Module,
    NameScope,
    Value,
    either,
    escape,
    is_constant,
)
from stepstack.scripts.entrypoints.expressions import Expressions
from stepstack.scripts.entrypoints.interface import Interface
from stepstack.scripts.entrypoints.operators import combine, items_of, truth
from stepstack.scripts.entrypoints.project_sources import Sources, origin_of

_MOST_STATEMENTS = 5_000
_MOST_CHARACTERS = 350_000
_MOST_UNRELATED = 120_000
_SMALL = 3_000
_AFTER_PREVIEW = 60_000
_ABOUT_COMMAND_LINES = re.compile(
    r"argparse|optparse|[pP]arser|click|typer|\.command\(|Fire\(|hydra"
)
_DECORATES_COMMANDS = re.compile(r"click|typer|hydra|\.(?:command|group|callback)\b")


class CommandLineFound(Exception):
    """The command line has been read for certain, so the rest of the program cannot matter."""


class ProgramTooLong(Exception):
    """The program is too long to follow."""


class Program(Expressions):
    def __init__(self, sources: Sources, roots: Sequence[str]) -> None:
        super().__init__()
        self.sources = sources
        self.roots = roots
        self.modules: dict[str, NameScope] = {}
        self.parsed: list[Interface] = []
        """The parsers that were given the command line."""
        self.previewed: list[Interface] = []
        """Those that took what they knew of it and left the rest."""
        self.uncertain = False
        self.parser_files: dict[Interface, str] = {}
        """The files whose top level holds a parser, to which other modules can add."""
        self._statements = 0
        self._characters = 0

    def parse_with(self, interface: Interface) -> None:
        if interface not in self.parsed:
            self.parsed.append(interface)
        if not self.uncertainty:
            raise CommandLineFound
        self.uncertain = True

    def preview_with(self, interface: Interface) -> None:
        self.previewed.append(interface)
        # A strict parser that follows is near by, and without one there is nothing to find.
        self._characters = max(self._characters, _MOST_CHARACTERS - _AFTER_PREVIEW)

    def load(self, path: str, name: str = "imported") -> NameScope:
        if path not in self.modules:
            text = self.sources.text(path)
            inert = name != "__main__" and not _ABOUT_COMMAND_LINES.search(text)
            scope = self.modules[path] = NameScope(path, names={"__name__": name}, inert=inert)
            limit = _MOST_CHARACTERS if not inert or len(text) < _SMALL else _MOST_UNRELATED
            affordable = self._characters + len(text) <= limit or len(self.modules) == 1
            self._characters += len(text) * affordable
            outer = self.uncertainty, self.stack
            self.uncertainty, self.stack = 0, []
            try:
                if affordable and (syntax := self.sources.syntax(path)):
                    self.block(syntax.body, scope)
            finally:
                self.uncertainty, self.stack = outer
        return self.modules[path]

    def member(self, module: Module, name: str) -> Value:
        below = posixpath.join(module.stem, name)
        is_module = self.sources.file_of(below) or below in self.sources.folders
        path = self.sources.file_of(module.stem)
        if path and (
            not is_module or re.search(rf"\b{name} import|def {name}\b", self.sources.text(path))
        ):
            scope = self.load(path)
            held = scope.names.get(name)
            if held != Imported(module, name) and (name in scope.names or scope.stars):
                # A cycle of imports must find nothing, and not this name again.
                borrowed = NameScope(path, names={name: held} if name in scope.names else {})
                borrowed.stars, scope.stars = scope.stars, []
                scope.names[name] = UNKNOWN
                try:
                    scope.names[name] = self.lookup(name, borrowed)
                finally:
                    scope.stars = borrowed.stars
                return scope.names[name]
        return Module(below) if is_module else UNKNOWN

    def block(self, statements: list[ast.stmt], scope: NameScope) -> bool:
        for statement in statements:
            self._statements += 1
            if self._statements > _MOST_STATEMENTS:
                raise ProgramTooLong
            if self._statement(statement, scope):
                return True
        return False

    def assign(self, target: ast.expr, value: Value, scope: NameScope) -> None:
        match target:
            case ast.Name(name):
                self._set(name, value, scope)
            case ast.Tuple(targets) | ast.List(targets):
                fits = isinstance(value, list) and len(value) == len(targets)
                for position, each in enumerate(targets):
                    self.assign(each, value[position] if fits else UNKNOWN, scope)
                escape(None if fits else value)
            case ast.Starred(inner):
                self.assign(inner, UNKNOWN, scope)
            case ast.Attribute(owner_node, name):
                owner = self.value(owner_node, scope)
                self.changes_argv |= owner == External("sys") and name == "argv"
                if isinstance(owner, Instance):
                    is_uncertain = self.uncertainty and name in owner.names
                    owner.names[name] = either(owner.names[name], value) if is_uncertain else value
                else:
                    patches = name.startswith(("add_", "parse_", "_", "commands", "params"))
                    escape([value, owner] if patches else value)
            case ast.Subscript(owner_node, key_node):
                owner, key = self.value(owner_node, scope), self.value(key_node, scope)
                self.changes_argv |= owner == ARGV and key != 0
                if isinstance(owner, dict):
                    key = key if is_constant(key) else UNKNOWN
                    owner[key] = (
                        either(owner.get(key, UNKNOWN), value) if self.uncertainty else value
                    )
                else:
                    escape(value)

    def _set(self, name: str, value: Value, scope: NameScope) -> None:
        is_uncertain = self.uncertainty > scope.uncertainty
        if name in scope.shared:
            while scope.parent and (name in scope.shared or name not in scope.names):
                scope = scope.parent
        if scope.parent is None:
            if isinstance(value, LibraryObject):
                self.parser_files.setdefault(value.interface, scope.path)
            elif isinstance(value, list | dict) and self._is_registry(name, value, scope.path):
                value = (
                    {**value, UNKNOWN: UNKNOWN} if isinstance(value, dict) else [*value, UNKNOWN]
                )
        if is_uncertain and name in scope.names:
            value = either(scope.names[name], value)
        scope.names[name] = value

    def _is_registry(self, name: str, value: Value, path: str) -> bool:
        """Tell whether functions that are never followed may add to this list or dict."""
        filling = rf"{name}(?:\[.*\] *=[^=]|\.(?:append|extend|update|add|setdefault)\()"
        return not value or re.search(filling, self.sources.text(path)) is not None

    def _statement(self, node: ast.stmt, scope: NameScope) -> bool:
        match node:
            case ast.Expr(value) | ast.Raise(ast.Call() as value):
                self.value(value, scope)
            case ast.Assign(targets, value):
                assigned = self.value(value, scope)
                for target in targets:
                    self.assign(target, assigned, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value, scope), scope)
            case ast.AugAssign(target, kind, value):
                both = self.value(target, scope), self.value(value, scope)
                self.assign(target, combine(kind, *both), scope)
            case ast.Return(value):
                scope.returned.append(self.value(value, scope))
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._set(node.name, self._define(node, scope), scope)
            case ast.ClassDef():
                self._set(node.name, self._define_class(node, scope), scope)
            case ast.Global(names) | ast.Nonlocal(names):
                scope.shared.update(names)
            case _:
                return self._compound(node, scope)
        return isinstance(node, ast.Return | ast.Raise)

    def _compound(self, node: ast.stmt, scope: NameScope) -> bool:
        match node:
            case ast.If(test, body, otherwise):
                if (taken := truth(self.value(test, scope))) is not None:
                    return self.block(body if taken else otherwise, scope)
                with self.uncertain_branch():
                    return self.block(body, scope) & self.block(otherwise, scope)
            case ast.For():
                self._loop(node, scope)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    entered = self.value(item.context_expr, scope)
                    if item.optional_vars:
                        self.assign(item.optional_vars, entered, scope)
                return self.block(body, scope)
            case ast.Try(body, handlers, otherwise, final):
                left = self.block(body, scope) or self.block(otherwise, scope)
                with self.uncertain_branch():
                    handled = [self.block(handler.body, scope) for handler in handlers]
                return self.block(final, scope) or (left and all(handled))
            case ast.While() | ast.Match():
                with self.uncertain_branch():
                    for branch in node.cases if isinstance(node, ast.Match) else [node]:
                        self.block(branch.body, scope)
            case ast.Delete(targets):
                self.changes_argv |= any("argv" in ast.unparse(target) for target in targets)
        return False

    def _loop(self, node: ast.For, scope: NameScope) -> None:
        skips = any(isinstance(inner, ast.Continue | ast.Break) for inner in ast.walk(node))
        for item in items_of(self.value(node.iter, scope)):
            self.assign(node.target, item, scope)
            with self.uncertain_branch(skips or item is UNKNOWN):
                self.block(node.body, scope)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: NameScope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                self._set(alias.asname or name, self._module(name, scope), scope)
                continue
            origin = self._module(origin_of(node), scope)
            if alias.name == "*":
                scope.stars.insert(0 if isinstance(origin, Module) else len(scope.stars), origin)
            elif isinstance(origin, Module):
                self._set(alias.asname or alias.name, Imported(origin, alias.name), scope)
            else:
                self._set(alias.asname or alias.name, self.attribute(origin, alias.name), scope)

    def _module(self, name: str, scope: NameScope) -> Value:
        stem = self.sources.find(name, self.roots, scope.path)
        if stem is None:
            return UNKNOWN if name.startswith(".") else External(name)
        return Module(stem)

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: NameScope) -> Value:
        function = Function(node, scope)
        if not node.decorator_list:
            return function
        if not _DECORATES_COMMANDS.search(self.sources.text(scope.path)):
            function.wrapped = True
            return function
        result: Value = function
        for decorator in reversed(node.decorator_list):
            decorated = self.call(self.value(decorator, scope), CallArguments([result]), scope)
            if isinstance(decorated, Function | LibraryObject):
                result = decorated
            elif isinstance(result, Function):
                result.wrapped = True
        return result

    def _define_class(self, node: ast.ClassDef, scope: NameScope) -> Class:
        body = NameScope(scope.path, scope, uncertainty=self.uncertainty, inert=True)
        defined = Class(node, body, lambda: [self.value(base, scope) for base in node.bases])
        for statement in node.body:
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
                body.names[statement.name] = Function(statement, scope, defined)
            elif isinstance(statement, ast.Assign | ast.AnnAssign):
                self._statement(statement, body)
        return defined
