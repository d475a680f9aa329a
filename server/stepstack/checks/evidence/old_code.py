"""Builds the tree on which a proof must fail: the old code with the new tests."""

import ast

from stepstack.checks.evidence.changed_code import is_document
from stepstack.checks.tests.suite_run import file_of, without_parameters
from stepstack.syntax.python_ast import parse_python
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_RUST_TESTS = b"#[cfg(test)]"


def old_code_with_new_tests(tree: Snapshot, old: Snapshot) -> Snapshot:
    """Return `tree` with its code as in `old`. Documents stay, since they may hold doctests."""
    contents: dict[str, bytes | None] = {}
    for path in old.differing(tree):
        before, after = old.read(path), tree.read(path)
        if path.endswith(".rs") and before and after and not is_test_file(path):
            _, marker, tests = after.partition(_RUST_TESTS)
            contents[path] = before.partition(_RUST_TESTS)[0] + marker + tests
        elif not is_test_file(path) and not is_document(path):
            contents[path] = before
    return tree.with_changes(contents)


def is_edited(test: str, tree: Snapshot) -> bool:
    """Return whether the change edits a Python test's own function."""
    path = file_of(test)
    if path not in tree.overlay or not path.endswith(".py"):
        return False
    names = without_parameters(test).split("::")[1:]
    return _definition(tree.peek_text(path), names) != _definition(tree.base.peek_text(path), names)


def _definition(text: str, names: list[str]) -> str:
    try:
        nodes: list[ast.stmt] = parse_python(text).body
    except (SyntaxError, ValueError, RecursionError):
        return ""
    found: list[ast.stmt] = []
    for name in names:
        found = [node for node in nodes if getattr(node, "name", "") == name]
        nodes = [child for node in found for child in getattr(node, "body", ())]
    return "".join(map(ast.dump, found))
