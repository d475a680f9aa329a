"""Finds what a name or an attribute refers to, across the project.

An object's class is taken only from what the code states: `self`, an annotation, a constructor, a
function's returns, a pytest fixture. Anything else is UNKNOWN.
"""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import libcst as cst
from libcst import metadata

from stepstack.edits.refactor.codebase import Codebase
from stepstack.edits.refactor.python_file import (
    PythonFile,
    aliases_of,
    bound_name,
    dotted,
    imported_from,
    last_name,
)
from stepstack.syntax.python_modules import joined


@dataclass(frozen=True, order=True)
class PythonSymbol:
    location: str
    names: tuple[str, ...] = ()
    """Empty for the module itself."""


FOREIGN = PythonSymbol("<foreign>", ("",))
UNKNOWN = PythonSymbol("<unknown>", ("",))
LOCAL = "<locals>"

_LITERALS = (
    *(cst.BaseString, cst.BaseNumber, cst.BaseList, cst.BaseSet, cst.BaseDict),
    *(cst.Tuple, cst.GeneratorExp),
)
_BUILT_IN_TYPES = ("bytes", "dict", "frozenset", "int", "list", "open", "set", "str", "tuple")
_TRANSPARENT_TYPES = ("Optional", "Union", "type", "Type", "ClassVar", "Final")


class Resolver:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self.definitions: dict[PythonSymbol, dict[cst.CSTNode, PythonFile]] = {}
        self._in_progress: set[object] = set()

    def name(self, source: PythonFile, at: cst.CSTNode, name: str) -> set[PythonSymbol]:
        """Return everything that the variable `name` is bound to, as seen from the node."""
        scope = source.scope(at)
        assignments = set(scope[name])
        if isinstance(scope, metadata.ClassScope):  # In `size = size`, the two differ.
            reads = (access.referents for access in scope.accesses[name] if access.node is at)
            assignments = set(next(reads, ())) or assignments
        found: set[PythonSymbol] = set()
        for assignment in assignments:
            if not isinstance(assignment, metadata.Assignment):
                continue
            if isinstance(assignment.node, cst.Import | cst.ImportFrom):
                for alias in aliases_of(assignment.node):
                    if bound_name(alias) == name:
                        found |= self.imported(source, assignment.node, alias)
            else:
                symbol = self._symbol(source, assignment.scope, name)
                self.definitions.setdefault(symbol, {})[assignment.node] = source
                found.add(symbol)
        return found or self._starred(source, name) or {FOREIGN}

    def imported(
        self, source: PythonFile, statement: cst.Import | cst.ImportFrom, alias: cst.ImportAlias
    ) -> set[PythonSymbol]:
        if isinstance(statement, cst.ImportFrom):
            module = self.module(source, imported_from(statement))
            return self.member(module, alias.evaluated_name)
        return {self.module(source, alias.evaluated_name if alias.asname else bound_name(alias))}

    def module(self, source: PythonFile, name: str) -> PythonSymbol:
        location = self._codebase.modules.locate(source.path, name)
        if location is not None:
            return PythonSymbol(location)
        # The project has such a module, in a folder that may be put on sys.path at run time.
        ending = "/" + name.lstrip(".").replace(".", "/")
        near = any(each.endswith(ending) for each in self._codebase.modules.files)
        return UNKNOWN if near else FOREIGN

    def member(self, owner: PythonSymbol, name: str) -> set[PythonSymbol]:
        if owner in (FOREIGN, UNKNOWN):
            return {owner}
        for _ in self._once(("member", owner, name)):
            found = self._class_member(owner, name) if owner.names else self._global(owner, name)
            if found:
                return found
        submodule = joined(owner.location, name)
        is_module = not owner.names and submodule in self._codebase.modules
        return {PythonSymbol(submodule) if is_module else UNKNOWN}

    def meanings(self, source: PythonFile, node: cst.CSTNode) -> set[PythonSymbol]:
        match node:
            case cst.Name():
                return self.name(source, node, node.value)
            case cst.Attribute():
                return self.members(self.owners(source, node.value), node.attr.value)
        return {UNKNOWN}

    def members(self, owners: Iterable[PythonSymbol], name: str) -> set[PythonSymbol]:
        return {symbol for owner in owners for symbol in self.member(owner, name)}

    def owners(self, source: PythonFile, node: cst.CSTNode | None) -> set[PythonSymbol]:
        """Return the modules or classes in which this expression's attributes are looked up."""
        match node:
            case None | cst.Name(value="None"):
                return set()
            case cst.Name() | cst.Attribute():
                return self.namespaces(self.meanings(source, node))
            case cst.Call():
                return self._results(source, node)
            case cst.Await():
                return self.owners(source, node.expression)
            case cst.IfExp(body=one, orelse=other) | cst.BooleanOperation(left=one, right=other):
                return self.owners(source, one) | self.owners(source, other)
        return {FOREIGN if isinstance(node, _LITERALS) else UNKNOWN}

    def namespaces(self, symbols: Iterable[PythonSymbol]) -> set[PythonSymbol]:
        found = set()
        for symbol in symbols:
            if symbol not in self.definitions or self._classes(symbol):
                found.add(symbol)
                continue
            for _ in self._once(("value", symbol)):
                for node, source in list(self.definitions[symbol].items()):
                    found |= self._value(source, node)
        return found or {UNKNOWN}

    def class_of(self, source: PythonFile, node: cst.ClassDef) -> PythonSymbol:
        symbol = self._symbol(source, source.scope(node), node.name.value)
        self.definitions.setdefault(symbol, {})[node] = source
        return symbol

    def with_ancestors(self, symbol: PythonSymbol) -> list[PythonSymbol]:
        """Return the class, then its ancestors within the project."""
        line = [symbol]
        for each in line:
            line += [base for base in self._bases(each) if base not in line]
        return line

    def own_member(self, owner: PythonSymbol, name: str) -> PythonSymbol | None:
        """Return the member if the class's body defines it, or its methods assign it to `self`."""
        symbol = PythonSymbol(owner.location, (*owner.names, name))
        for definition, source in self._classes(owner):
            body = source.scope(definition.body.body[0])
            places = [a.node for a in body.assignments[name] if isinstance(a, metadata.Assignment)]
            for attribute in source.every(cst.Attribute):
                if attribute.attr.value == name and dotted(attribute.value) in ("self", "cls"):
                    stored = _assigned(source, attribute) is not None
                    if stored and source.enclosing(attribute, cst.ClassDef) is definition:
                        places.append(attribute)
            for place in places:
                self.definitions.setdefault(symbol, {})[place] = source
        return symbol if symbol in self.definitions else None

    def _once(self, key: object) -> Iterator[None]:
        """Yield once, unless `key` is already being resolved, as happens with circular imports."""
        if key not in self._in_progress:
            self._in_progress.add(key)
            try:
                yield
            finally:
                self._in_progress.discard(key)

    def _symbol(self, source: PythonFile, scope: metadata.Scope, name: str) -> PythonSymbol:
        names = [name]
        while scope is not scope.globals:
            if isinstance(scope, metadata.ClassScope):
                names.insert(0, str(scope.name))
            elif isinstance(scope, metadata.FunctionScope | metadata.ComprehensionScope):
                names[:0] = [str(id(scope)), LOCAL]
            scope = scope.parent
        return PythonSymbol(source.location, tuple(names))

    def _global(self, module: PythonSymbol, name: str) -> set[PythonSymbol]:
        source = self._codebase.module(module.location)
        if source is None:
            return set()
        if source.scope(source.module).assignments[name]:
            return self.name(source, source.module, name)
        return self._starred(source, name)

    def _starred(self, source: PythonFile, name: str) -> set[PythonSymbol]:
        stars = (source.parent(star) for star in source.every(cst.ImportStar))
        modules = (imported_from(each) for each in stars if isinstance(each, cst.ImportFrom))
        found = self.members([self.module(source, each) for each in modules], name)
        return found - {FOREIGN, UNKNOWN}

    def _classes(self, symbol: PythonSymbol) -> list[tuple[cst.ClassDef, PythonFile]]:
        places = self.definitions.get(symbol, {}).items()
        return [(node, source) for node, source in places if isinstance(node, cst.ClassDef)]

    def _bases(self, symbol: PythonSymbol) -> list[PythonSymbol]:
        found: list[PythonSymbol] = []
        for _ in self._once(("bases", symbol)):
            for node, source in self._classes(symbol):
                for base in (each.value for each in node.bases):
                    plain = base.value if isinstance(base, cst.Subscript) else base
                    found += sorted(filter(self._classes, self.owners(source, plain)))
        return found

    def _class_member(self, owner: PythonSymbol, name: str) -> set[PythonSymbol]:
        members = (self.own_member(each, name) for each in self.with_ancestors(owner))
        return next(({member} for member in members if member), set())

    def _results(self, source: PythonFile, call: cst.Call) -> set[PythonSymbol]:
        if dotted(call.func) == "super" and (around := source.enclosing(call, cst.ClassDef)):
            return set(self._bases(self.class_of(source, around))) or {FOREIGN}
        found: set[PythonSymbol] = set()
        for symbol in self.meanings(source, call.func):
            places = list(self.definitions.get(symbol, {}).items())
            functions = [(n, s) for n, s in places if isinstance(n, cst.FunctionDef)]
            for function, file in functions:
                found |= self._returned(file, function)
            if symbol == FOREIGN:
                name = last_name(call.func)
                found.add(FOREIGN if name in _BUILT_IN_TYPES or name[:1].isupper() else UNKNOWN)
            elif not functions:
                is_class = self._classes(symbol) or symbol.names[-1:] == ("cls",)
                found |= self.namespaces([symbol]) if is_class else {UNKNOWN}
        return found

    def _returned(self, source: PythonFile, function: cst.FunctionDef) -> set[PythonSymbol]:
        yields = _within(source, function, cst.Yield)
        if function.returns and not yields:
            return self._annotated(source, function.returns.annotation)
        found: set[PythonSymbol] = set()
        is_fixture = has_decorator(function, "fixture")
        for _ in self._once(function):
            for end in yields if is_fixture and yields else _within(source, function, cst.Return):
                found |= self.owners(source, getattr(end, "value", None))
        return found or {UNKNOWN}

    def _value(self, source: PythonFile, node: cst.CSTNode) -> set[PythonSymbol]:
        match node:
            case cst.Param(annotation=cst.Annotation(annotation=annotation), star=""):
                return self._annotated(source, annotation)
            case cst.Param():
                return self._argument(source, node)
            case cst.FunctionDef():
                is_property = has_decorator(node, "property", "cached_property")
                return self._returned(source, node) if is_property else {FOREIGN}
        match _assigned(source, node):
            case cst.Annotation(annotation=annotation):
                return self._annotated(source, annotation)
            case cst.BaseExpression() as value:
                return self.owners(source, value)
        return {UNKNOWN}

    def _argument(self, source: PythonFile, parameter: cst.Param) -> set[PythonSymbol]:
        function = source.parent(source.parent(parameter))
        if not isinstance(function, cst.FunctionDef):
            return {UNKNOWN}
        around = source.enclosing(function, cst.ClassDef, cst.FunctionDef)
        first = [*function.params.posonly_params, *function.params.params][:1] == [parameter]
        if (
            first
            and isinstance(around, cst.ClassDef)
            and not has_decorator(function, "staticmethod")
        ):
            return {self.class_of(source, around)}
        if function.name.value.startswith("test") or has_decorator(function, "fixture"):
            for file in self._fixture_files(source):
                for fixture in file.every(cst.FunctionDef):
                    named = fixture.name.value == parameter.name.value and fixture is not function
                    if named and has_decorator(fixture, "fixture"):
                        return self._returned(file, fixture)
        return {UNKNOWN}

    def _fixture_files(self, source: PythonFile) -> Iterator[PythonFile]:
        yield source
        folder = source.path
        while folder:
            folder = posixpath.dirname(folder)
            if file := self._codebase.module(joined(folder, "conftest")):
                yield file

    def _annotated(self, source: PythonFile, node: cst.CSTNode) -> set[PythonSymbol]:
        match node:
            case cst.BinaryOperation():
                return self._annotated(source, node.left) | self._annotated(source, node.right)
            case cst.Subscript() if last_name(node.value) in _TRANSPARENT_TYPES:
                parts = (getattr(element.slice, "value", node.lbracket) for element in node.slice)
                return {each for part in parts for each in self._annotated(source, part)}
            case cst.Subscript():
                return self._annotated(source, node.value)
            case cst.SimpleString() if node.raw_value.isidentifier():
                return self.namespaces(self.name(source, node, node.raw_value))
        if last_name(node) == "Self" and (around := source.enclosing(node, cst.ClassDef)):
            return {self.class_of(source, around)}
        vague = isinstance(node, cst.BaseString) or last_name(node) in (
            "Any",
            "object",
            "Annotated",
        )
        return {UNKNOWN} if vague else self.owners(source, node)


def has_decorator(function: cst.CSTNode, *names: str) -> bool:
    decorators = getattr(function, "decorators", ())
    return any(last_name(decorator.decorator) in names for decorator in decorators)


def _within(
    source: PythonFile, function: cst.FunctionDef, kind: type[cst.CSTNode]
) -> list[cst.CSTNode]:
    return [n for n in source.every(kind) if source.enclosing(n, cst.FunctionDef) is function]


def _assigned(source: PythonFile, target: cst.CSTNode) -> cst.CSTNode | None:
    """Return the annotation or the value, if the node is the plain target of an assignment."""
    parent = source.parent(target)
    if isinstance(parent, cst.AnnAssign) and parent.target is target:
        return parent.annotation
    if isinstance(parent, cst.AssignTarget):
        return cst.ensure_type(source.parent(parent), cst.Assign).value
    if isinstance(parent, cst.Element):  # `self.a, self.b = pair`
        unpacked = isinstance(source.parent(source.parent(parent)), cst.AssignTarget)
        return parent if unpacked else None
    return None
