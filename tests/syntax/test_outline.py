import ast
from pathlib import Path

import pytest

from stepstack.syntax.outline import definitions, walk

OUTLINES = {
    "a.py": (
        'X = 1\n@a\nclass A:\n    def b(self):\n        """\ndef no(): ...\n"""\n',
        "X:1-1 A:2-7 A.b:4-7",
    ),
    "broken.py": ("def a(:\n    pass\nif x:\n    def b[T](): ...\n", "a:1-2 b:4-4"),
    "a.js": ("export const a = () => {\n};\nclass B {\n  c() {}\n}\n", "a:1-2 B:3-5 B.c:4-4"),
    "A.TS": ("interface A {\r\n  b(): void;\r\n}\r\n", "A:1-3 A.b:2-2"),
    "a.go": ("package a\ntype A struct{}\nfunc (a *A) B() {\n}\n", "A:2-2 A.B:3-4"),
    "a.rs": ("#[test]\nfn a() {}\nimpl<T> B<T> {\n  fn c() {}\n}\n", "a:1-2 B:3-5 B.c:4-4"),
    "A.java": ("class A {\n  @B\n  int c() {}\n}\n", "A:1-4 A.c:2-3"),
    "a.c": ("#define A 1\n#ifdef X\nchar *b(void) {\n}\n#endif\n", "A:1-1 b:3-4"),
    "a.h": ("class A {\n  void b();\n};\nvoid A::b() {}\n", "A:1-3 A.b:2-2 A.b:4-4"),
    "a.md": ("def a(): ...\n", ""),
}


@pytest.mark.parametrize("path", OUTLINES)
def test_outline(path):
    text, expected = OUTLINES[path]
    found = walk(definitions(path, text))
    assert " ".join(f"{d.qualified}:{d.first}-{d.last}" for d in found) == expected


@pytest.mark.parametrize("module", ["argparse", "dataclasses", "typing"])
def test_python_outlines_agree_with_the_parser(module):
    text = Path(ast.__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    expected = {(n.name, n.end_lineno) for n in ast.walk(ast.parse(text)) if isinstance(n, kinds)}
    found = walk(definitions("a.py", text))
    assert {(d.name, d.last) for d in found if d.kind != "variable"} == expected
