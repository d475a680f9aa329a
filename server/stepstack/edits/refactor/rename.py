"""Renames a Python function, class, method, attribute or module variable across the project."""

import keyword
import re
from collections.abc import Iterable, Sequence

import libcst as cst
from libcst import metadata

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply
from stepstack.edits.read_only import refuse_read_only
from stepstack.edits.refactor.codebase import Codebase, Refactored
from stepstack.edits.refactor.python_file import DOTTED, PythonFile, dotted, has_word, last_name
from stepstack.edits.refactor.rename_targets import (
    find_target,
    members_named,
    owner_of,
    parts_of,
    with_overrides,
)
from stepstack.edits.refactor.resolver import (
    FOREIGN,
    UNKNOWN,
    PythonSymbol,
    Resolver,
    has_decorator,
)
from stepstack.workspace.snapshot import Snapshot

_BY_NAME = ("getattr", "setattr", "hasattr", "delattr", "object")
"""Calls that take an object and then its attribute's name. `object` is `patch.object`."""


def rename(
    tree: Snapshot, symbol: str, new_name: str, cancel: CancelToken | None = None
) -> Refactored:
    *prefix, old = parts_of(symbol) or [""]
    *new_prefix, new = parts_of(new_name) or [""]
    if not old:
        raise InvalidReply("Name the symbol to rename, such as `shop.cart.total`.")
    if not new.isidentifier() or keyword.iskeyword(new):
        raise InvalidReply(f"`{new_name}` is not a valid Python name.")
    if new_prefix and new_prefix != prefix[-len(new_prefix) :]:
        raise InvalidReply("A rename changes only the last name. It does not move a definition.")
    if new == old:
        raise InvalidReply(f"`{symbol}` already has that name.")
    codebase = Codebase(tree, cancel)
    resolver = Resolver(codebase)
    # In prose a plain word such as `total` is seldom the symbol, unless it is written like code.
    marked = rf"[`.:]{re.escape(old)}\b|\b{re.escape(old)}\("
    in_prose = re.compile(marked if old.isalpha() and old.islower() else rf"\b{re.escape(old)}\b")
    try:
        sources = list(codebase.mentioning(old, in_prose))
        target = find_target(codebase, resolver, sources, symbol)
        _Rename(codebase, resolver, sources, target, new).apply()
    except RecursionError:
        raise InvalidReply(
            f"Code that uses `{old}` is nested too deeply. Edit it yourself."
        ) from None
    contents = codebase.edits()
    refuse_read_only(tree, contents)
    return Refactored(contents, codebase.uncertain())


class _Rename:
    def __init__(
        self,
        codebase: Codebase,
        resolver: Resolver,
        sources: Sequence[PythonFile],
        target: PythonSymbol,
        new: str,
    ) -> None:
        self._codebase, self._resolver, self._sources = codebase, resolver, sources
        self._old, self._new = target.names[-1], new
        self._is_member = len(target.names) > 1
        self._same_named = members_named(resolver, sources, self._old)
        self._renamed = with_overrides(resolver, target, self._same_named)
        self._is_fixture = any(has_decorator(n, "fixture") for n in resolver.definitions[target])

    def apply(self) -> None:
        if self._is_member:
            self._check_classes()
        for source in self._sources:
            for node in source.every(cst.Name):
                if node.value == self._old:
                    self._name(source, node)
            for string, text, start in source.strings(self._old):
                self._string(source, string, text, start)
            self._report_built_names(source)

    def _report_built_names(self, source: PythonFile) -> None:
        """Report strings that may build the name, as in `getattr(self, f"visit_{kind}")`."""
        pieces = [(node, node.value) for node in source.every(cst.FormattedStringText)]
        for node, text in [*pieces, *((n, n.raw_value) for n in source.every(cst.SimpleString))]:
            prefix = re.split("[{%]", text)[0]
            if prefix.endswith("_") and prefix.strip("_") and self._old.startswith(prefix):
                self._codebase.report_node(source, node)

    def _check_classes(self) -> None:
        resolver, owners = self._resolver, set(map(owner_of, self._renamed))
        for source in self._sources:
            for node in source.every(cst.ClassDef):
                each = resolver.class_of(source, node)
                related = owners.intersection(resolver.with_ancestors(each))
                if related and resolver.member(each, self._new) != {UNKNOWN}:
                    raise InvalidReply(
                        f"{node.name.value} already has a `{self._new}`. Choose another."
                    )
                if each in owners and "Protocol" in (last_name(base.value) for base in node.bases):
                    self._report_definitions(self._same_named - self._renamed)

    def _report_definitions(self, symbols: Iterable[PythonSymbol]) -> None:
        for symbol in symbols:
            for node, source in self._resolver.definitions[symbol].items():
                self._codebase.report_node(source, node)

    def _name(self, source: PythonFile, node: cst.Name) -> None:
        parent = source.parent(node)
        if statement := source.enclosing(node, cst.Import, cst.ImportFrom):
            self._import(source, statement, node)
        elif isinstance(parent, cst.Attribute) and parent.attr is node:
            if self._is_ours(source, node, self._resolver.owners(source, parent.value)):
                source.replace(node, self._new)
        elif isinstance(parent, cst.Arg) and parent.keyword is node:
            self._keyword(source, node, getattr(source.parent(parent), "func", None))
        elif isinstance(parent, cst.MatchKeywordElement) and parent.key is node:
            owners = self._resolver.owners(source, getattr(source.parent(parent), "cls", None))
            if self._is_member and self._is_ours(source, node, owners):
                source.replace(node, self._new)
        elif isinstance(parent, cst.Param) and parent.name is node:
            if self._is_fixture:
                self._codebase.report_node(source, node)
        elif self._is_our_variable(source, node):
            source.replace(node, self._new)

    def _is_our_variable(self, source: PythonFile, at: cst.CSTNode) -> bool:
        if not self._resolver.name(source, at, self._old) & self._renamed:
            return False
        scope = source.scope(at)
        if self._is_member and isinstance(scope, metadata.ClassScope):
            taken = bool(scope.accesses[self._new])
        else:
            bound = any(isinstance(each, metadata.Assignment) for each in scope[self._new])
            starred = self._resolver.name(source, at, self._new) != {FOREIGN}
            taken = bound or starred or any(each.references for each in scope[self._new])
        if taken:
            raise InvalidReply(
                f"`{self._new}` already means something else at {source.path}:{source.line(at)}. "
                "Choose another name."
            )
        return True

    def _is_ours(self, source: PythonFile, at: cst.CSTNode, owners: Iterable[PythonSymbol]) -> bool:
        """Check whether the owners' attribute is the renamed one. Report it if that is unsure."""
        meanings = [self._resolver.member(owner, self._old) for owner in owners]
        ours = [bool(each & self._renamed) for each in meanings]
        if ours and all(ours):
            return True
        if any(ours) or {UNKNOWN} in meanings:
            self._codebase.report_node(source, at)
        return False

    def _import(self, source: PythonFile, statement: cst.CSTNode, node: cst.Name) -> None:
        alias = source.parent(node)
        if isinstance(alias, cst.AsName):
            if self._is_our_variable(source, node):
                source.replace(node, self._new)
        elif isinstance(alias, cst.ImportAlias) and isinstance(statement, cst.ImportFrom):
            meanings = self._resolver.imported(source, statement, alias)
            binds_ours = not alias.asname and self._is_our_variable(source, node)
            if meanings & self._renamed:
                source.replace(node, self._new)
            elif binds_ours:  # A fallback for the same variable, as under `except ImportError`.
                source.replace(node, f"{self._old} as {self._new}")
            elif meanings == {UNKNOWN} and not self._is_member:
                self._codebase.report_node(source, node)

    def _keyword(self, source: PythonFile, node: cst.Name, function: cst.CSTNode | None) -> None:
        """Rename a keyword argument that sets a renamed field of a dataclass."""
        if not self._is_member or function is None:
            return
        resolver = self._resolver
        owners = resolver.owners(source, function)
        has_field = resolver.members(owners, self._old) & self._renamed
        if last_name(function) in ("replace", "_replace"):
            self._codebase.report_node(source, node)
        elif has_field and resolver.members(owners, "__init__") == {UNKNOWN}:
            source.replace(node, self._new)

    def _string(self, source: PythonFile, node: cst.SimpleString, text: str, start: int) -> None:
        annotation = source.enclosing(node, cst.Annotation)
        subscript = source.enclosing(node, cst.Subscript)
        if annotation and not (
            subscript and last_name(subscript.value) in ("Literal", "Annotated")
        ):
            for chain in DOTTED.finditer(text):
                self._chain(source, node, chain[0], start + chain.start(), is_code=True)
        elif text == self._old:
            if self._names_ours(source, node):
                source.replace_span(start, start + len(text), self._new)
        elif DOTTED.fullmatch(text):
            self._chain(source, node, text, start, is_code=False)
        else:
            for number, line in enumerate(text.split("\n")):
                if ">>>" in line and has_word(line, self._old):
                    self._codebase.report_node(source, node, number)

    def _names_ours(self, source: PythonFile, node: cst.SimpleString) -> bool:
        """Check whether a string that is just the old name refers to the renamed symbol."""
        statement = source.enclosing(node, cst.SimpleStatementLine)
        head = source.module.code_for_node(statement.body[0]) if statement else ""
        if head.startswith(("__all__", "__slots__", "__match_args__")):
            return self._is_our_variable(source, node) or (
                self._is_member and self._in_our_class(source, node)
            )
        call = source.call_around(node)
        if call and last_name(call.func) in _BY_NAME and call.args[0].value is not node:
            if call.args[1].value is node:
                return self._is_ours(
                    source, node, self._resolver.owners(source, call.args[0].value)
                )
        elif call and dotted(call.func).endswith(("TypeVar", "NewType", "namedtuple", "cast")):
            return call.args[0].value is node and self._is_our_variable(source, node)
        self._codebase.report_node(source, node)
        return False

    def _in_our_class(self, source: PythonFile, node: cst.CSTNode) -> bool:
        around = source.enclosing(node, cst.ClassDef)
        owners = [self._resolver.class_of(source, around)] if around else []
        return bool(self._resolver.members(owners, self._old) & self._renamed)

    def _chain(
        self, source: PythonFile, node: cst.CSTNode, chain: str, start: int, *, is_code: bool
    ) -> None:
        """Rename inside a quoted annotation, or a full name such as `mock.patch` takes."""
        resolver = self._resolver
        first, *rest = re.finditer(r"\w+", chain)
        if is_code and first[0] == self._old and self._is_our_variable(source, node):
            source.replace_span(start, start + first.end(), self._new)
        found = (
            resolver.name(source, node, first[0])
            if is_code
            else {resolver.module(source, first[0])}
        )
        for part in rest:
            owners = resolver.namespaces(found)
            if part[0] == self._old and self._is_ours(source, node, owners):
                source.replace_span(start + part.start(), start + part.end(), self._new)
            found = resolver.members(owners, part[0])
