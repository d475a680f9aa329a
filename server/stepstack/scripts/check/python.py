"""Checks that the names and arguments which a Python script uses exist in the project."""

import ast
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.core.findings import Finding
from stepstack.scripts.check.suggestions import did_you_mean, listed
from stepstack.scripts.entrypoints.catalog import module_name
from stepstack.scripts.entrypoints.expressions import parameters
from stepstack.scripts.entrypoints.project_sources import Sources, origin_of
from stepstack.scripts.entrypoints.symbols import OPAQUE, ProjectSymbol, Symbols
from stepstack.syntax.python_ast import parse_python


@dataclass(frozen=True)
class _Meaning:
    symbol: ProjectSymbol = OPAQUE
    is_instance: bool = False
    is_bound: bool = False


class PythonCheck(ast.NodeVisitor):
    def __init__(self, sources: Sources, roots: Sequence[str], path: str = "") -> None:
        self.findings: list[Finding] = []
        self.uses_project = False
        self._symbols = Symbols(sources, roots)
        self._path = path
        self._names: dict[str, _Meaning] = {}
        self._bindings: Counter[str] = Counter()
        self._assigned: set[str] = set()

    def check(self, text: str) -> list[Finding]:
        try:
            syntax = parse_python(text)
        except (SyntaxError, ValueError) as error:
            message = f"This is not valid Python: {getattr(error, 'msg', error)}."
            return [Finding("", getattr(error, "lineno", 0) or 0, "syntax-error", message)]
        for node in ast.walk(syntax):
            match node:
                case ast.Name(name, ast.Store()) | ast.arg(name):
                    self._bindings[name] += 1
                case ast.FunctionDef(name) | ast.ClassDef(name):
                    self._bindings[name] += 1
                case ast.Attribute(_, name, ast.Store()):
                    self._assigned.add(name)
        self.visit(syntax)
        return list(dict.fromkeys(self.findings))

    def visit_Try(self, node: ast.Try) -> None:
        """Drop findings under a handler for missing names: scripts probe for versions so."""
        before = len(self.findings)
        self.generic_visit(node)
        caught = " ".join(ast.unparse(each.type) for each in node.handlers if each.type)
        if any(name in caught for name in ("ImportError", "ModuleNotFound", "AttributeError")):
            del self.findings[before:]

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module = self._module(alias.name, node)
            top = alias.name.partition(".")[0]
            bound = module if alias.asname else self._symbols.module(top, self._path)
            self._bind(alias.asname or top, _Meaning(bound or OPAQUE), assignments=0)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = _Meaning(self._module(origin_of(node), node))
        for alias in node.names:
            if alias.name != "*":
                meaning = self._member(module, alias.name, origin_of(node), alias)
                self._bind(alias.asname or alias.name, meaning, assignments=0)

    def visit_Assign(self, node: ast.Assign) -> None:
        meaning = self._meaning(node.value)
        for target in node.targets:
            if isinstance(target, ast.Name):
                self._bind(target.id, meaning, assignments=1)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self._meaning(node)

    def visit_Call(self, node: ast.Call) -> None:
        self._meaning(node)

    def _bind(self, name: str, meaning: _Meaning, assignments: int) -> None:
        """Record what a name means, unless the script binds it in several places."""
        self._names[name] = meaning if self._bindings[name] == assignments else _Meaning()

    def _report(
        self, node: ast.stmt | ast.expr | ast.alias | ast.keyword, code: str, text: str
    ) -> None:
        self.findings.append(Finding("", node.lineno, code, text, column=node.col_offset + 1))

    def _module(self, name: str, node: ast.stmt) -> ProjectSymbol:
        module = self._symbols.module(name, self._path)
        parent, _, last = name.rpartition(".")
        if module is None and parent.strip("."):
            above = self._module(parent, node)
            # A folder with no `__init__.py` may share its name with an installed package.
            if above.stem and self._symbols.sources.file_of(above.stem):
                self._member(_Meaning(above), last, parent, node)
        self.uses_project |= module is not None
        return module or OPAQUE

    def _member(
        self, owner: _Meaning, name: str, spelt: str, node: ast.stmt | ast.expr | ast.alias
    ) -> _Meaning:
        symbol = self._symbols.member(owner.symbol, name)
        stem = owner.symbol.stem
        is_namespace = stem is not None and not self._symbols.sources.file_of(stem)
        if symbol is None and name not in self._assigned and not is_namespace:
            hint = self._module_hint(name) if stem else ""
            hint = hint or did_you_mean(name, self._symbols.names(owner.symbol), "names")
            called = owner.symbol.node.name if owner.symbol.node else spelt
            self._report(node, "unknown-name", f"{called} has no {name}.{hint}")
        return _Meaning(symbol or OPAQUE, is_bound=owner.is_instance)

    def _module_hint(self, name: str) -> str:
        sources = self._symbols.sources
        for path in sorted(each for each in sources.tree.paths if each.endswith(".py"))[:1000]:
            text = sources.text(path)
            if any(
                f"\n{start}" in text
                for start in (f"def {name}(", f"class {name}(", f"class {name}:")
            ):
                return f" It is in {module_name(sources, path)}."
        return ""

    def _meaning(self, node: ast.expr) -> _Meaning:
        match node:
            case ast.Name(name):
                return self._names.get(name, _Meaning())
            case ast.Attribute(owner, name, ast.Load()):
                return self._member(self._meaning(owner), name, ast.unparse(owner), node)
            case ast.Call(function):
                for inner in (*node.args, *node.keywords):
                    self.visit(inner)
                return self._called(self._meaning(function), node)
        self.generic_visit(node)
        return _Meaning()

    def _called(self, callee: _Meaning, call: ast.Call) -> _Meaning:
        symbol = callee.symbol
        if symbol.node is None or callee.is_instance:
            return _Meaning()
        if isinstance(symbol.node, ast.ClassDef):
            initialiser = self._symbols.member(symbol, "__init__") or OPAQUE
            if isinstance(initialiser.node, ast.FunctionDef) and not symbol.node.decorator_list:
                self._check_call(initialiser.node, call, is_bound=True)
            return _Meaning(symbol, is_instance=True)
        self._check_call(symbol.node, call, is_bound=callee.is_bound)
        return _Meaning()

    def _check_call(
        self,
        function: ast.FunctionDef | ast.AsyncFunctionDef,
        call: ast.Call,
        *,
        is_bound: bool,
    ) -> None:
        decorators = {ast.unparse(each) for each in function.decorator_list}
        if decorators - {"staticmethod", "classmethod"}:
            return
        skip = "classmethod" in decorators or (is_bound and "staticmethod" not in decorators)
        spec, name = function.args, ast.unparse(call.func)
        accepted = parameters(spec)[skip:]
        names = [parameter.arg for parameter, _ in accepted]
        wrong = [each for each in call.keywords if each.arg and each.arg not in names]
        for keyword in [] if spec.kwarg else wrong:
            hint = did_you_mean(keyword.arg or "", names, "arguments")
            self._report(keyword, "unknown-name", f"{name}() has no argument {keyword.arg}.{hint}")
        given = {each.arg for each in call.keywords}
        if None in given or any(isinstance(each, ast.Starred) for each in call.args):
            return
        places = len(spec.posonlyargs) + len(spec.args) - skip
        if len(call.args) > places and not spec.vararg:
            self._report(call, "bad-value", f"{name}() takes at most {places} values by position.")
        unfilled = accepted[min(len(call.args), max(places, 0)) :]
        missing = [each.arg for each, default in unfilled if not default and each.arg not in given]
        if missing and (spec.kwarg or not wrong):
            self._report(call, "missing-argument", f"{name}() needs {listed(missing)}.")
