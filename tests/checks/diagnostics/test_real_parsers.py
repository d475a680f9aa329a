from functools import partial

import pytest

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.parse.reply import parse_reply
from stepstack.syntax.grammars import parse, text_of
from stepstack.syntax.new_errors import new_syntax_errors

# Valid code that tree-sitter rejects, with the program that knows better.
VALID = {
    "a.ts": ("tsc", "declare const sql: any;\nfunction f() {\n  return sql<A[]>`x`;\n}\n"),
    "a.js": ("node", "function f() {\n  let using;\n  using\n    = 1;\n}\n"),
    "a.go": ("gofmt", "package a\n\nfunc f() {\n\t_ = new(1 + 2)\n}\n"),
    "a.rs": ("rustc", "mod elsewhere;\nfn f() {\n    let S { #[cfg(a)] b, .. } = c;\n}\n"),
    "a.c": ("cc", '#include "b.h"\nT f(T x) {\n  switch (x) { case 1 ... 3: x = 1; }\n}\n'),
    "a.cpp": ("c++", "template <class T> struct A {};\ntemplate struct A<int>;\nint f() {}\n"),
}
GAPS = [
    ("a.tsx", 'const A = () => <a href="?a=1&b=2">Terms & Conditions</a>;'),
    ("a.ts", 'export type * from "./b";\nexport type * as c from "./c";'),
    ("a.ts", 'interface A<in out T> { x: import("b").B<T>[] }'),
    ("a.js", 'export { a } from "a" with { type: "json" };'),
    ("a.rs", 'unsafe extern "C" { pub safe fn f(); }'),
    ("a.cpp", "void f(A a = {});"),
]


def applied(project, path, code):
    tree = project.tree({})
    scope = Scope(compiler_accepts=partial(project.checker.compiler_accepts, tree, project.cancel))
    return (
        apply_reply(parse_reply(f"{path}\n```\n{code}```\n"), tree, scope).contents[path].decode()
    )


@pytest.mark.parametrize(("path", "code"), GAPS)
def test_known_gaps_need_no_compiler(path, code):
    assert new_syntax_errors(path, None, code) == []
    assert text_of(parse(path, code)).strip() == code
    assert new_syntax_errors(path, None, code + "\nf(;")


@pytest.mark.parametrize("path", VALID)
def test_the_compiler_decides(bench, on_path, path):
    program, code = VALID[path]
    on_path("node", program)
    project = bench({"include/b.h": "typedef int T;\n"})
    assert new_syntax_errors(path, None, code)
    assert applied(project, path, code) == code
    assert not [f for f in project.judge({path: code}).errors if f.source == "syntax"]
    broken = code.replace("f(", "f((")
    with pytest.raises(InvalidReply, match="syntax error"):
        applied(project, path, broken)
    assert project.judge({path: broken}).errors[0].source == "syntax"


def test_a_definition_that_only_the_compiler_can_read_is_merged(bench, on_path):
    on_path("gofmt")
    old, new = "func f() {\n}\n", "func f() {\n\t_ = new(1 + 2)\n}\n"
    before = f"package a\n\n{old}\nfunc g() {{\n}}\n"
    assert applied(bench({"a.go": before}), "a.go", new) == before.replace(old, new)


def test_without_a_compiler_the_error_counts(bench, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    project = bench({"README.md": ""})
    for path, (_, code) in VALID.items():
        with pytest.raises(InvalidReply, match="syntax error"):
            applied(project, path, code)
        assert project.judge({path: code}).outcome == "failed"
