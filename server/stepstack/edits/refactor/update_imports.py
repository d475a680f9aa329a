"""Fixes one file's imports, and its other references to modules, after a move."""

import posixpath
import re

import libcst as cst
from libcst import metadata

from stepstack.edits.refactor.codebase import Codebase
from stepstack.edits.refactor.python_file import (
    DOTTED,
    PythonFile,
    aliases_of,
    bound_name,
    dotted,
    has_word,
    imported_from,
    last_name,
)
from stepstack.syntax.python_modules import ModuleMove, is_package_file, joined

_TAKE_MODULE_NAMES = (
    "import_module",
    "__import__",
    "importorskip",
    "patch",
    "setattr",
    "find_spec",
)


class ImportUpdater:
    def __init__(self, codebase: Codebase, module_move: ModuleMove, source: PythonFile) -> None:
        self._codebase, self._move, self._source = codebase, module_move, source

    def apply(self, word: str) -> None:
        """Update every reference. `word` is the last name of what moved."""
        source = self._source
        for statement in source.every(cst.ImportFrom):
            self._from_import(statement, word)
        for plain in source.every(cst.Import):
            for alias in plain.names:
                self._plain_import(alias, word)
        for attribute in source.every(cst.Attribute):
            if attribute.attr.value == word:
                self._attribute(attribute)
        for node, text, start in source.strings(word):
            self._string(node, text, start, word)

    def _locate(self, name: str) -> str | None:
        return self._move.before.locate(self._source.path, name)

    def _respelt(self, name: str) -> str:
        """Respell the longest start of a dotted name that is a module of the project."""
        module = name
        while module and (location := self._locate(module)) is None:
            module = module.rpartition(".")[0]
        if not module or location is None:
            return name
        now = self._move.location(location)
        return self._move.spelling(self._source.path, module, now) + name[len(module) :]

    def _from_import(self, statement: cst.ImportFrom, word: str) -> None:
        source, module_move, written = self._source, self._move, imported_from(statement)
        base = self._locate(written)
        if base is None:
            self._report_unresolved(statement, written, word)
            return
        leaving = {}
        for alias in aliases_of(statement):
            old = joined(base, alias.evaluated_name)
            stays = joined(module_move.location(base), alias.evaluated_name)
            leaves = old in module_move.before and module_move.location(old) != stays
            if leaves and not self._is_shadowed(base, alias.evaluated_name):
                leaving[alias] = self._submodule_import(written, alias, module_move.location(old))
        start, end = source.span(statement)
        module = module_move.spelling(source.path, written, module_move.location(base))
        if leaving and len(leaving) == len(aliases_of(statement)) == 1:
            [(module, clause)] = leaving.values()
            if not module:
                source.replace_span(start, end, f"import {clause}")
                return
        for alias, (package, clause) in leaving.items():
            if package == module:
                source.replace_span(*self._alias_span(alias), clause)
            else:
                self._remove(alias)
                self._insert_before(start, f"from {package} import {clause}".removeprefix("from  "))
        if module != written:
            parts = [*statement.relative, *filter(None, [statement.module])]
            source.replace_span(source.span(parts[0])[0], source.span(parts[-1])[1], module)

    def _is_shadowed(self, package: str, name: str) -> bool:
        """Check whether the package hides its module, as `from .cart import cart` does."""
        init = self._codebase.module(package)
        for each in init.scope(init.module).assignments[name] if init else ():
            node = getattr(each, "node", None)
            if not isinstance(node, cst.ImportFrom):
                return not isinstance(node, cst.Import)
            origin = imported_from(node)
            if self._move.before.locate(joined(package, "__init__.py"), origin) != package:
                return True
        return False

    def _submodule_import(self, written: str, alias: cst.ImportAlias, now: str) -> tuple[str, str]:
        """Return the package to import a moved module from (empty at the top), and the clause."""
        whole = written + ("" if written.endswith(".") else ".") + alias.evaluated_name
        spelt = self._move.spelling(self._source.path, whole, now)
        if spelt.endswith("."):  # The importer now lies inside that module.
            spelt = self._move.after.absolute_name(self._source.path, now)
        name = spelt.rpartition(".")[2]
        package = spelt.removesuffix(name)
        package = package[:-1] if package.strip(".") else package
        bound = bound_name(alias)
        if name != bound and not alias.asname and self._rename_uses(alias, name):
            bound = name
        return package, name if name == bound and not alias.asname else f"{name} as {bound}"

    def _rename_uses(self, alias: cst.ImportAlias, new: str) -> bool:
        """Rename an alias's uses. Return False if it is exported or rebound, or `new` is taken."""
        source, old = self._source, bound_name(alias)
        assignments = source.scope(alias).assignments[old]
        uses = [access.node for each in assignments for access in each.references]
        taken = any(name.value == new for name in source.every(cst.Name) if self._is_variable(name))
        exported = is_package_file(source.path) or re.search(f"[\"']{old}[\"']", source.text)
        plain = all(isinstance(use, cst.Name) for use in uses)
        if taken or exported or len(assignments) != 1 or not plain:
            return False
        for use in uses:
            source.replace(use, new)
        return True

    def _is_variable(self, name: cst.Name) -> bool:
        return bool(self._source.scope(name)[name.value])

    def _plain_import(self, alias: cst.ImportAlias, word: str) -> None:
        source, written = self._source, alias.evaluated_name
        if self._locate(written) is None:
            self._report_unresolved(alias, written, word)
            return
        new = self._respelt(written)
        if new == written:
            return
        if alias.asname:
            source.replace(alias.name, new)
        elif "." not in written and "." not in new:
            source.replace(
                alias.name, new if self._rename_uses(alias, new) else f"{new} as {written}"
            )
        else:
            self._dotted_import(alias, written, new)

    def _dotted_import(self, alias: cst.ImportAlias, written: str, new: str) -> None:
        source, top, new_top = self._source, bound_name(alias), new.partition(".")[0]
        uses = [name for name in source.every(cst.Name) if self._plainly_imported(name) == top]
        hidden = [
            use
            for use in uses
            if any(not isinstance(a, metadata.ImportAssignment) for a in source.scope(use)[new_top])
        ]
        if hidden and written == top:
            source.replace(alias.name, f"{new} as {written}")
            return
        still_used = False
        for use in uses:
            chain = self._module_chain(use)
            respelt = self._respelt(dotted(chain))
            still_used |= respelt.partition(".")[0] == top and chain is use
            if use in hidden and respelt != dotted(chain):
                self._codebase.report_node(source, use)
            elif respelt != dotted(chain):
                source.replace(chain, respelt)
        source.replace(alias.name, f"{top}, {new}" if still_used and new_top != top else new)

    def _plainly_imported(self, name: cst.Name) -> str | None:
        """Return the name if it uses a variable that `import name` or `import name.x` bound."""
        source, parent = self._source, self._source.parent(name)
        is_label = name is getattr(parent, "attr", None) or name is getattr(parent, "keyword", None)
        if is_label or source.enclosing(name, cst.Import, cst.ImportFrom):
            return None
        nodes = [getattr(each, "node", None) for each in source.scope(name)[name.value]]
        return name.value if any(isinstance(node, cst.Import) for node in nodes) else None

    def _module_chain(self, name: cst.Name) -> cst.CSTNode:
        chain: cst.CSTNode = name
        while isinstance(parent := self._source.parent(chain), cst.Attribute):
            if self._locate(dotted(parent)) is None:
                break
            chain = parent
        return chain

    def _attribute(self, attribute: cst.Attribute) -> None:
        """Update `shop.cart.total` after a mere `import shop`, or through a package's alias."""
        source = self._source
        if source.enclosing(attribute, cst.Import, cst.ImportFrom):
            return
        first, *rest = dotted(attribute).split(".")
        for assignment in source.scope(attribute)[first]:
            statement = getattr(assignment, "node", None)
            if not isinstance(statement, cst.Import | cst.ImportFrom):
                continue
            for alias in (each for each in aliases_of(statement) if bound_name(each) == first):
                old = joined(self._bound_module(statement, alias) or "?", *rest)
                now = self._move.location(old)
                if now == old or source.is_edited(attribute):
                    continue
                if self._is_shadowed(posixpath.dirname(old), attribute.attr.value):
                    continue
                if posixpath.dirname(now) == posixpath.dirname(old):
                    source.replace(attribute.attr, posixpath.basename(now))
                else:
                    self._codebase.report_node(source, attribute)

    def _bound_module(
        self, statement: cst.Import | cst.ImportFrom, alias: cst.ImportAlias
    ) -> str | None:
        if isinstance(statement, cst.Import):
            return self._locate(alias.evaluated_name if alias.asname else bound_name(alias))
        base = self._locate(imported_from(statement))
        return None if base is None else joined(base, alias.evaluated_name)

    def _string(self, node: cst.SimpleString, text: str, start: int, word: str) -> None:
        source = self._source
        call = source.call_around(node)
        takes_names = call is not None and last_name(call.func) in _TAKE_MODULE_NAMES
        name = text.partition(":")[0]
        if DOTTED.fullmatch(text) and not text.endswith(".py") and self._respelt(name) != name:
            # "cart" or "cart.total" may be any text, where "shop.cart" can hardly be.
            is_first = call is not None and call.args[0].value is node
            if (takes_names and is_first) or not name.startswith(word):
                source.replace_span(start, start + len(name), self._respelt(name))
            elif "." in text:
                self._codebase.report_node(source, node)
        elif takes_names or (not re.search(r"\s", text) and re.search("[./]", text)):
            self._codebase.report_node(source, node)

    def _report_unresolved(self, node: cst.CSTNode, written: str, word: str) -> None:
        """Report an import that we cannot resolve, but that may work through sys.path."""
        ending = "/" + written.lstrip(".").replace(".", "/")
        old = (each for each in self._move.before.files if each.endswith(ending))
        if has_word(written, word) and any(self._move.location(each) != each for each in old):
            self._codebase.report_node(self._source, node)

    def _alias_span(self, alias: cst.ImportAlias) -> tuple[int, int]:
        last = alias.asname.name if alias.asname else alias.name
        return self._source.span(alias.name)[0], self._source.span(last)[1]

    def _remove(self, alias: cst.ImportAlias) -> None:
        source = self._source
        start, end = self._alias_span(alias)
        line_start = source.line_start(start)
        after = re.compile(r"[ \t]*(,[ \t]*)?(\r\n|\r|\n)?").match(source.text, end)
        assert after
        if after[2] and not source.text[line_start:start].strip():
            start, end = line_start, after.end()
        elif after[1]:
            end = after.end(1)
        elif comma := re.search(r",[ \t]*$", source.text[line_start:start]):
            start = line_start + comma.start()
        source.replace_span(start, end, "")

    def _insert_before(self, offset: int, statement: str) -> None:
        source = self._source
        indent = source.text[source.line_start(offset) : offset]
        joint = "; " if indent.strip() else source.decoded.newline + indent
        source.replace_span(offset, offset, statement + joint)
