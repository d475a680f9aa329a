"""Evaluates a program's expressions and calls on abstract values, without running it."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from stepstack.scripts.entrypoints import operators
from stepstack.scripts.entrypoints.abstract_values import (
    ARGV,
    ELLIPSIS,
    UNKNOWN,
    Bound,
    CallArguments,
    Class,
    External,
    Function,
    Imported,
    Instance,
    LibraryObject,
    Module,
    NameScope,
    Native,
    Super,
    Value,
    either,
    escape,
    is_constant,
    library_name,
)
from stepstack.scripts.entrypoints.operators import items_of, truth

_DEEPEST = 14
_BUILD_COLLECTIONS = ("list", "tuple", "set", "frozenset", "sorted", "dict", "keys")


class Expressions(ABC):
    def __init__(self) -> None:
        self.uncertainty = 0
        """How many of the branches being followed may not be taken."""
        self.stack: list[Function] = []
        self.compared: set[str] = set()
        """Options that the program looks for by itself."""
        self.reads_argv = False
        self.changes_argv = False

    @abstractmethod
    def block(self, statements: list[ast.stmt], scope: NameScope) -> bool:
        """Follow the statements, and return whether they surely return or raise."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, scope: NameScope) -> None: ...

    @abstractmethod
    def member(self, module: Module, name: str) -> Value: ...

    @abstractmethod
    def call_library(self, name: str, arguments: CallArguments, scope: NameScope) -> Value: ...

    @contextmanager
    def uncertain_branch(self, uncertain: bool = True) -> Iterator[None]:
        """Follow code that the real program may skip."""
        self.uncertainty += uncertain
        try:
            yield
        finally:
            self.uncertainty -= uncertain

    def lookup(self, name: str, scope: NameScope) -> Value:
        while name not in scope.names and scope.parent:
            scope = scope.parent
        if name in scope.names:
            value = scope.names[name]
            return self.member(value.module, value.name) if isinstance(value, Imported) else value
        if hasattr(builtins, name):
            return External(f"builtins.{name}")
        found = (self.attribute(star, name) for star in scope.stars)
        return next((value for value in found if value is not UNKNOWN), UNKNOWN)

    def value(self, node: ast.expr | None, scope: NameScope) -> Value:
        match node:
            case None:
                return None
            case ast.Constant(value) if value is ...:
                return ELLIPSIS
            case ast.Constant(value):
                return value if is_constant(value) else UNKNOWN
            case ast.Name(name):
                return self.lookup(name, scope)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner, scope), name)
            case ast.Call():
                return self._call_expression(node, scope)
            case ast.Subscript():
                return self._subscript(node, scope)
            case ast.Lambda():
                return Function(node, scope)
            case ast.Await(inner):
                return self.value(inner, scope)
            case ast.NamedExpr(target, inner):
                self.assign(target, assigned := self.value(inner, scope), scope)
                return assigned
            case ast.BoolOp() | ast.IfExp() | ast.Compare() | ast.UnaryOp() | ast.BinOp():
                return self._operation(node, scope)
        return self._display(node, scope)

    def attribute(self, owner: Value, name: str) -> Value:
        match owner:
            case External("sys.argv"):
                self.changes_argv |= name in ("pop", "remove", "insert", "append", "extend")
                self.reads_argv = True
            case External(prefix):
                return External(f"{prefix}.{name}")
            case Module():
                return self.member(owner, name)
            case LibraryObject():
                return owner.attribute(name)
            case Instance() if name in owner.names:
                return owner.names[name]
            case Instance():
                return self._inherited(owner.of.ancestors(), name, owner)
            case Super(instance, after):
                ancestors = instance.of.ancestors()
                rest = ancestors[ancestors.index(after) + 1 :] if after in ancestors else []
                return self._inherited(rest, name, instance)
            case Class():
                return self._inherited(owner.ancestors(), name, owner)
            case str() | list() | dict():
                return Native(partial(operators.method, owner, name))
        return UNKNOWN

    def call(self, callee: Value, arguments: CallArguments, scope: NameScope) -> Value:
        match callee:
            case Native():
                return callee.call(arguments)
            case LibraryObject():
                return callee.call(arguments)
            case External(name):
                return self.call_library(name, arguments, scope)
            case Bound(function, receiver):
                values = [receiver, *arguments.values]
                whole = CallArguments(values, arguments.named, arguments.partial)
                return self.call(function, whole, scope)
            case Function() if callee not in self.stack and len(self.stack) < _DEEPEST:
                return self._enter(callee, arguments)
            case Instance():
                return self.call(self.attribute(callee, "__call__"), arguments, scope)
            case Class():
                instance = Instance(callee)
                self.call(self.attribute(instance, "__init__"), arguments, scope)
                return instance
        escape(arguments.all)
        return UNKNOWN

    def _inherited(self, ancestors: list[Value], name: str, receiver: Instance | Class) -> Value:
        for base in ancestors:
            if isinstance(base, Class) and name in base.scope.names:
                return self._bind(base.scope.names[name], receiver)
        if isinstance(receiver, Class):
            return UNKNOWN
        if isinstance(receiver.parser, LibraryObject):
            return receiver.parser.attribute(name)
        library = next((base for base in ancestors if isinstance(base, External)), None)
        if name == "__init__" and library:
            return Native(partial(self._initialise, receiver, library))
        escape(receiver)
        return UNKNOWN

    def _initialise(self, instance: Instance, base: External, arguments: CallArguments) -> None:
        instance.parser = self.call(base, arguments, instance.of.scope)
        if any(
            name.startswith(("_parse", "_get_option", "_match", "_check", "_read", "parse_known"))
            for each in instance.of.ancestors()
            if isinstance(each, Class)
            for name in each.scope.names
        ):
            escape(instance.parser)

    def _bind(self, member: Value, receiver: Instance | Class) -> Value:
        if not isinstance(member, Function) or "staticmethod" in member.decorators:
            return member
        if "classmethod" in member.decorators:
            return Bound(member, receiver.of if isinstance(receiver, Instance) else receiver)
        if isinstance(receiver, Class):
            return member
        if any(name.endswith("property") for name in member.decorators):
            return self.call(member, CallArguments([receiver]), member.scope)
        return Bound(member, receiver)

    def _enter(self, function: Function, arguments: CallArguments) -> Value:
        scope = NameScope(function.scope.path, function.scope, uncertainty=self.uncertainty)
        spec = function.node.args
        named = dict(arguments.named)
        ordered = [*spec.posonlyargs, *spec.args]
        given = dict(zip((each.arg for each in ordered), arguments.values, strict=False))
        for parameter, default in parameters(spec):
            if parameter.arg in given or parameter.arg in named:
                value = named.pop(parameter.arg, given.get(parameter.arg))
            elif default is None or arguments.partial:
                value = UNKNOWN
            else:
                value = self.value(default, function.scope)
            scope.names[parameter.arg] = value
        if spec.vararg:
            scope.names[spec.vararg.arg] = arguments.values[len(ordered) :]
        if spec.kwarg:
            scope.names[spec.kwarg.arg] = (
                {**named, UNKNOWN: UNKNOWN} if arguments.partial else named
            )
        if function.owner and isinstance(receiver := arguments.get("", 0), Instance):
            parent = Super(receiver, function.owner)
            scope.names["super"] = Native(lambda _: parent)
        self.stack.append(function)
        try:
            if isinstance(function.node, ast.Lambda):
                return self.value(function.node.body, scope)
            if not self.block(function.node.body, scope) and not scope.returned:
                return UNKNOWN
        finally:
            self.stack.pop()
        result = scope.returned[0] if scope.returned else UNKNOWN
        for other in scope.returned[1:]:
            result = either(result, other)
        return result

    def _call_expression(self, node: ast.Call, scope: NameScope) -> Value:
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if scope.inert and called not in _BUILD_COLLECTIONS:
            return UNKNOWN
        callee = self.value(node.func, scope)
        arguments = CallArguments(self._elements(node.args, scope))
        if UNKNOWN in arguments.values:
            arguments.partial = any(isinstance(each, ast.Starred) for each in node.args)
        for keyword in node.keywords:
            # These texts often call far into the project, and decide nothing.
            skipped = keyword.arg in ("version", "epilog", "usage")
            value = UNKNOWN if skipped else self.value(keyword.value, scope)
            if keyword.arg in ("help", "description") and value is UNKNOWN:
                value = _literal_parts(keyword.value)
            if keyword.arg:
                arguments.named[keyword.arg] = value
            else:
                known = value if isinstance(value, dict) else {UNKNOWN: UNKNOWN}
                arguments.partial |= UNKNOWN in known
                arguments.named |= {k: v for k, v in known.items() if isinstance(k, str)}
        if library_name(callee).endswith("ArgumentParser.__init__") and arguments.values:
            instance = arguments.values.pop(0)
            if isinstance(instance, Instance):
                self._initialise(instance, External("argparse.ArgumentParser"), arguments)
        return self.call(callee, arguments, scope)

    def _subscript(self, node: ast.Subscript, scope: NameScope) -> Value:
        container = self.value(node.value, scope)
        if container == ARGV:
            index = ast.unparse(node.slice)
            self.reads_argv |= index not in ("0", "1:", ":")
            return ARGV if index in ("1:", ":") else UNKNOWN
        if isinstance(node.slice, ast.Slice) and isinstance(container, list):
            return container[::-1] if ast.unparse(node.slice) == "::-1" else [*container, UNKNOWN]
        return operators.subscript(container, self.value(node.slice, scope))

    def _operation(self, node: ast.expr, scope: NameScope) -> Value:
        match node:
            case ast.BinOp(left, kind, right):
                return operators.combine(kind, self.value(left, scope), self.value(right, scope))
            case ast.UnaryOp(ast.Not(), operand):
                known = truth(self.value(operand, scope))
                return UNKNOWN if known is None else not known
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return -number
            case ast.Compare(left, [kind], [right]):
                sides = [self.value(left, scope), self.value(right, scope)]
                mentioned = (each for side in sides for each in (side, *items_of(side)))
                self.compared |= {s for s in mentioned if isinstance(s, str) and s[:1] == "-"}
                return operators.compare(kind, *sides)
            case ast.IfExp(test, body, otherwise):
                if (taken := truth(self.value(test, scope))) is not None:
                    return self.value(body if taken else otherwise, scope)
                with self.uncertain_branch():
                    return either(self.value(body, scope), self.value(otherwise, scope))
            case ast.BoolOp(kind, [first, *rest]):
                result = self.value(first, scope)
                for operand in rest:
                    if (known := truth(result)) is isinstance(kind, ast.Or):
                        break
                    following = self.value(operand, scope)
                    result = either(result, following) if known is None else following
                return result
        return UNKNOWN

    def _display(self, node: ast.expr, scope: NameScope) -> Value:
        match node:
            case ast.List(elements) | ast.Tuple(elements) | ast.Set(elements):
                return self._elements(elements, scope)
            case ast.Dict(keys, values):
                found: dict[Value, Value] = {}
                for key_node, value_node in zip(keys, values, strict=True):
                    key, value = self.value(key_node, scope), self.value(value_node, scope)
                    if key_node is None:
                        found |= value if isinstance(value, dict) else {UNKNOWN: UNKNOWN}
                    else:
                        found[key if is_constant(key) else UNKNOWN] = value
                return found
            case ast.JoinedStr(parts):
                pieces = [self.value(part, scope) for part in parts]
                return "".join(map(str, pieces)) if all(map(is_constant, pieces)) else UNKNOWN
            case ast.FormattedValue(inner, -1, None):
                return self.value(inner, scope)
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]):
                results = []
                for item in items_of(self.value(loop.iter, scope)):
                    inside = NameScope(
                        scope.path, scope, uncertainty=self.uncertainty, inert=scope.inert
                    )
                    self.assign(loop.target, item, inside)
                    with self.uncertain_branch(bool(loop.ifs) or item is UNKNOWN):
                        results.append(self.value(element, inside))
                    if item is UNKNOWN:
                        results.append(UNKNOWN)
                return results
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                escape(scope.names.get(part.id))
        return UNKNOWN

    def _elements(self, nodes: list[ast.expr], scope: NameScope) -> list[Value]:
        found = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += items_of(self.value(node.value, scope))
            else:
                found.append(self.value(node, scope))
        return found


def _literal_parts(node: ast.expr) -> str:
    found = [each for each in ast.walk(node) if isinstance(each, ast.Constant)]
    found.sort(key=lambda each: (each.lineno, each.col_offset))
    return " ".join(each.value for each in found if isinstance(each.value, str))


def parameters(spec: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """Return the named parameters in order, each with its default."""
    ordered = [*spec.posonlyargs, *spec.args]
    defaults = [*[None] * (len(ordered) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
    return list(zip([*ordered, *spec.kwonlyargs], defaults, strict=True))
