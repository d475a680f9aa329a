"""Which lines of a change count as code."""

import pytest

from stepstack.checks.evidence.changed_code import changed_code

CASES = {
    "comments": ("a.py", "x = 1\n", '"""Doc."""\n\n# why\nx = 1  # one\n', None),
    "line ends": ("a.py", "x = 1\n", "x = 1\r\ny = 2\r\n", [2]),
    "indentation": ("a.py", "if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n", [3]),
    "one statement": ("a.py", "f(\n    1,\n    2,\n)\n", "f(\n    3,\n    4,\n)\n", [2]),
    "inside a string": ("a.py", 'x = """\n# a\n"""\n', 'x = """\n# b\n"""\n', [2]),
    "a pragma": ("a.py", "", "if a:  # pragma: no cover\n    b()\n", [1, 2]),
    "only for types": ("a.py", "", "if TYPE_CHECKING:\n    import b\nc = 1\n", [3]),
    "only removed": ("a.py", "a()\nb()\n", "a()\n", []),
    "block comment": ("a.js", "f(1);\n", "/* é\n b */ f(1); // c\n", [2]),
    "braces": ("a.js", "", "if (a) {\n  b();\n} else {\n  c();\n}\n", [1, 2, 4]),
    "go comment": ("a.go", "package a\n", "// Package a.\npackage a\n", None),
}


@pytest.mark.parametrize(("path", "old", "new", "lines"), CASES.values(), ids=CASES)
def test_changed_lines(bench, path, old, new, lines):
    code = changed_code(bench({path: old}).tree({path: new}))
    assert code.is_empty == (lines is None)
    assert sorted(code.statements.get(path, ())) == (lines or [])


def test_the_lines_of_tests_count_only_when_nothing_else_changed(bench):
    made = bench({"a.py": "x = 1\n"})
    test = {"test_a.py": "y = 1\n"}
    assert [*changed_code(made.tree(test)).statements] == ["test_a.py"]
    assert [*changed_code(made.tree({**test, "a.py": "x = 2\n"})).statements] == ["a.py"]


def test_a_file_is_parsed_again_only_when_it_has_changed(bench):
    made, parsed = bench({"a.py": "", "b.py": ""}), {}
    tree = made.tree({"a.py": "x = 1\n", "b.py": "y = 1\n"})
    first = changed_code(tree, parsed)
    second = changed_code(tree.with_changes({"b.py": b"y = 1\nz = 2\n"}), parsed)
    assert second.statements["a.py"] is first.statements["a.py"]
    assert sorted(second.statements["b.py"]) == [1, 2]
