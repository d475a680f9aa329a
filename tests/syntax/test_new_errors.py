import pytest

from stepstack.syntax.new_errors import new_syntax_errors

CASES = {
    "python": ("a.py", "x = 1\n", "x = 1\ny = (\n", [2]),
    "only-the-compiler-sees-it": ("a.py", None, "return 1\n", [1]),
    "old-error": ("a.py", "def f(:\n    pass\n", "x = 1\ndef f(:\n    pass\n", []),
    "second-error": ("a.py", "def f(:\n    pass\n", "x = = 1\ndef f(:\n    pass\n", [1]),
    "newer-python": ("a.py", None, "type A[T] = list[T]\n", []),
    "error-beside-newer-python": ("a.py", "type A = int\n", "type A = int\nx = = 1\n", [2]),
    "javascript": ("a.js", "f();\n", "f();\ng(;\n", [2]),
    "old-javascript-error": ("a.js", "g(;\n", "f();\ng(;\n", []),
    "c-macro": ("a.c", "", "int f(void) {\n  FOR_EACH(int, x) { g(); }\n}\n", []),
    "json": ("a.json", "{}", '{\n"a": }', [2]),
    "json-with-comments": ("tsconfig.json", "{}", '{\n"a": 1, // why\n}', []),
    "toml": ("a.toml", None, "a = 1\nb\n", [2]),
    "yaml": ("a.yaml", "a: 1\n", "a: [1\nb: 2\n", [2]),
    "yaml-tags-and-documents": ("a.yml", None, "a: !Ref b\n---\nc: ${{ d }}\n", []),
    "yaml-template": ("a.yml", None, "{{- if .a }}\nb: 1\n{{- end }}\n", []),
    "recipe-with-spaces": ("Makefile", None, "a:\n\tcc\n  cc\n", [3]),
    "ampersand-in-jsx": ("a.tsx", None, "const a = b && <p>R&D, Q & A</p>;\n", []),
    "error-beside-an-ampersand": ("a.jsx", None, "a = b & ;\n", [1]),
    "prose": ("a.md", None, "(((", []),
}


@pytest.mark.parametrize(("path", "before", "after", "lines"), CASES.values(), ids=CASES)
def test_only_new_errors_count(path, before, after, lines):
    assert [error.line for error in new_syntax_errors(path, before, after)] == lines
