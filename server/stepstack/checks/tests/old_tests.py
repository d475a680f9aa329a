"""Restores the tests as they were, so that they can be run on the changed code."""

import ast
import re
from functools import lru_cache

from stepstack.core.changes import Contents
from stepstack.syntax.python_ast import parse_python
from stepstack.syntax.test_files import is_python_test, is_test_file
from stepstack.workspace.snapshot import Snapshot

_RUST_TESTS = b"#[cfg(test)]"
_IMPORTS = (ast.Import, ast.ImportFrom)
_RUN_IMPLICITLY = re.compile(r"pytest\w|setup|teardown|assert|__|\*", re.IGNORECASE)


def restorations(before: Snapshot, tree: Snapshot) -> Contents:
    """Return the old contents of test files whose edits could change an old test's result."""
    contents: dict[str, bytes | None] = {}
    for path in before.differing(tree):
        old, new = before.read(path), tree.read(path)
        if not is_test_file(path):
            if path.endswith(".rs") and old and new and _RUST_TESTS in old and _RUST_TESTS in new:
                contents[path] = new[: new.index(_RUST_TESTS)] + old[old.index(_RUST_TESTS) :]
        elif new is None:
            contents.update({path: old} if path.endswith("conftest.py") else {})
        elif is_python_test(path):
            if not _only_adds_tests(before.peek_text(path), tree.peek_text(path)):
                contents[path] = old
        elif old is not None or path.endswith(".py"):
            contents[path] = old
    return {path: data for path, data in contents.items() if data != tree.read(path)}


@lru_cache(maxsize=16)  # The checks and the evidence both ask.
def _only_adds_tests(old: str, new: str) -> bool:
    try:
        return _only_adds(parse_python(old).body, parse_python(new).body)
    except (SyntaxError, ValueError, RecursionError):
        return False


def _only_adds(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    nodes = [node for statement in old for node in ast.walk(statement)]
    taken = {name for statement in old for name in _bound(statement)}
    taken |= {node.id for node in nodes if isinstance(node, ast.Name)}
    taken |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    imported = {name for each in new if isinstance(each, _IMPORTS) for name in _bound(each)}
    remaining = list(reversed(old))
    for statement in new:
        if remaining and _is_kept(remaining[-1], statement):
            remaining.pop()
        elif not _is_inert(statement, imported) or taken.intersection(_bound(statement)):
            return False
    return not remaining


def _is_kept(old: ast.stmt, new: ast.stmt) -> bool:
    match old, new:
        case ast.ImportFrom(), ast.ImportFrom():
            names = set(map(ast.dump, old.names)) <= set(map(ast.dump, new.names))
            return names and (old.module, old.level) == (new.module, new.level)
        case ast.ClassDef(), ast.ClassDef():
            return _heading(old) == _heading(new) and _only_adds(old.body, new.body)
    return ast.dump(old) == ast.dump(new)


def _heading(node: ast.ClassDef) -> list[str]:
    return [node.name, *map(ast.dump, (*node.bases, *node.keywords, *node.decorator_list))]


def _is_inert(statement: ast.stmt, imported: set[str]) -> bool:
    """Return whether the statement patches nothing, and has no effect on other tests."""
    if any(_RUN_IMPLICITLY.match(name) for name in _bound(statement)):
        return False
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                if ast.unparse(node).partition(".")[0] in imported:
                    return False
            case ast.Name(id="setattr") | ast.keyword(arg="autouse"):
                return False
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or bool(_bound(statement))


def _bound(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return [alias.asname or alias.name for alias in statement.names]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
    return []
