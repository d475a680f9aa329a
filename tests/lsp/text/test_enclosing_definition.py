import pytest

from stepstack.lsp.text.enclosing_definition import enclosing_definition
from stepstack.lsp.text.positions import lines_of

PADDING = "    def other(self):\n        return 0\n\n" * 200
JAVA_PADDING = "  int other() {\n    return 0;\n  }\n" * 200


@pytest.mark.parametrize(
    ("path", "text", "name", "stub"),
    [
        ("a.py", "x = 1\ndef f():\n    return |1\n", "f", False),
        ("a.py", "@|cache\ndef f():\n    pass\n", "f", True),
        ("a.py", 'def f(\n    a: int,\n) -> int:\n    """Doc."""\n    |...\n', "f", True),
        ("a.py", "def |f(): raise NotImplementedError('soon')\n", "f", True),
        ("a.py", "class |A:\n    def f(self):\n        pass\n", "A", False),
        ("a.py", f"class A:\n{PADDING}    def f(self):\n        |pass\n{PADDING}", "A.f", True),
        ("a.py", "def f():\n    try:\n        a()\n    except E:\n        |pass\n", "f", False),
        ("a.py", "def f():\n    a()\n|\n    b()\n", "f", False),
        ("a.rs", "fn f() -> u8 {\n    |todo!()\n}\nfn g() {}\n", "f", True),
        ("a.go", "package a\nfunc F() int {\n\treturn 1\n|}\n", "F", False),
        ("a.ts", "function f() {\n  |throw new Error('Not implemented');\n}\n", "f", True),
        (
            "A.java",
            f"class A {{\n{JAVA_PADDING}  int f() {{\n    |return 1;\n  }}\n}}\n",
            "A.f",
            False,
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_definition_at_the_cursor(path, text, name, stub):
    line = text[: text.index("|")].count("\n")
    found = enclosing_definition(path, lines_of(text.replace("|", "")), line)
    assert (found.qualified, found.stub) == (name, stub)
    assert found.first <= line <= found.last


@pytest.mark.parametrize(("path", "line"), [("a.py", 2), ("a.py", 9), ("a.txt", 0)])
def test_elsewhere_there_is_none(path, line):
    assert enclosing_definition(path, lines_of("def f():\n    pass\nx = 1\n"), line) is None
