import pytest

from tests.edits.replies import fenced, search

FILES = {
    "a.js": (
        "import { a } from './a';\n\n/** Doc. */\nexport function f() {\n  return 1;\n}\n\n"
        "const g = () => {\n  return 2;\n};\n\n"
        "class Cart extends Base {\n  get n() {\n    return 3;\n  }\n\n"
        "  set n(v) {\n    this.v = 4;\n  }\n\n  add(n) {\n    return 5;\n  }\n}\n\n"
        "module.exports = { f };\n"
    ),
    "a.ts": (
        "export interface Item {\n  id: number;\n}\n\ntype Id = 1;\n\n"
        "export class Cart {\n  @log\n  add(n: number): number {\n    return 5;\n  }\n}\n"
    ),
    "a.go": (
        'package a\n\nimport (\n\t"fmt"\n\t"sort"\n)\n\nconst (\n\tA = 1\n\tB = 2\n)\n\n'
        "// Add adds.\nfunc (c *Cart) Add() int {\n\treturn 5\n}\n\n"
        "func (b Bag) Add() int {\n\treturn 6\n}\n"
    ),
    "a.rs": (
        "use std::fmt::{Debug};\n\n#[derive(Debug)]\npub struct Cart {\n    n: u32,\n}\n\n"
        "impl Cart {\n    pub fn add(&self) -> u32 {\n        5\n    }\n}\n\n"
        "impl Show for Cart {\n    fn show(&self) -> u32 {\n        6\n    }\n}\n"
    ),
    "A.java": (
        "package a;\n\nimport java.util.List;\n\n"
        "public class Cart {\n    private int n = 1;\n\n    Cart() {\n        n = 2;\n    }\n\n"
        "    int add(int n) {\n        return 5;\n    }\n\n"
        "    int add(String s) {\n        return 6;\n    }\n}\n"
    ),
    "a.c": (
        "#include <stdio.h>\n\n#define MAX 1\n\nint add(int n);\n\n"
        "int add(int n)\n{\n    return 5;\n}\n\nstatic char *name(void) {\n    return 0;\n}\n"
    ),
    "a.cpp": (
        "namespace shop {\n\n"
        "class Cart {\npublic:\n    int size() const {\n        return 4;\n    }\n\n"
        "private:\n    int n;\n};\n\nint Cart::add(int n) {\n    return 5;\n}\n\n}\n"
    ),
}
# The block, then the text of the file that it changes and what that becomes.
SPLICES = {
    "js-function": ("a.js", "function f() {\n    return 9;\n}\n", "1;", "9;"),
    "js-arrow": ("a.js", "const g = () => {\n  return 9;\n};\n\nconsole.log(g());\n", "2;", "9;"),
    "js-method": (
        "a.js",
        "class Cart {\n  // ... existing code ...\n  add(n) {\n    return 9;\n  }\n}\n",
        "5;",
        "9;",
    ),
    "js-bare-method": ("a.js", "add(n) {\n  return 9;\n}\n", "5;", "9;"),
    "js-setter": ("a.js", "set n(v) {\n  this.v = 9;\n}\n", "4;", "9;"),
    "js-template": ("a.js", "add(n) {\n  return `\na\n`;\n}\n", "5;", "`\na\n`;"),
    "js-import-name": ("a.js", 'import { a, b } from "./a"\n', "{ a }", "{ a, b }"),
    "js-import": ("a.js", "import fs from 'fs';\n", "'./a';\n", "'./a';\nimport fs from 'fs';\n"),
    "js-new-function": (
        "a.js",
        "function h() {}\n\nmodule.exports = { f, h };\n",
        "module.exports = { f }",
        "function h() {}\n\nmodule.exports = { f, h }",
    ),
    "ts-method": ("a.ts", "add(n: number): number {\n  return 9;\n}\n", "5;", "9;"),
    "ts-member": (
        "a.ts",
        "interface Item {\n  name: string;\n}\n",
        "id: number;\n",
        "id: number;\n  name: string;\n",
    ),
    "ts-type": ("a.ts", "type Id = 9;\n", "= 1", "= 9"),
    "go-method": ("a.go", "package a\n\nfunc (b Bag) Add() int {\n    return 9\n}\n", "6", "9"),
    "go-import": ("a.go", 'import "os"\nimport "fmt"\n', '"fmt"\n', '"fmt"\n\t"os"\n'),
    "go-new": ("a.go", "func New() {\n    a()\n}\n", "6\n}\n", "6\n}\n\nfunc New() {\n\ta()\n}\n"),
    "rust-method": (
        "a.rs",
        "impl Cart {\n    pub fn add(&self) -> u32 {\n        9\n    }\n}\n",
        "5",
        "9",
    ),
    "rust-bare-method": ("a.rs", "fn show(&self) -> u32 {\n    9\n}\n", "6", "9"),
    "rust-new-method": (
        "a.rs",
        "fn len(&self) {}\n",
        "5\n    }\n",
        "5\n    }\n\n    fn len(&self) {}\n",
    ),
    "rust-struct": ("a.rs", "pub struct Cart {\n    n: u64,\n}\n", "n: u32", "n: u64"),
    "rust-use": ("a.rs", "use std::fmt::Display;\n", "{Debug}", "{Debug, Display}"),
    "java-overload": (
        "A.java",
        "int add(String text) {\n    return 9;\n}\n",
        "s) {\n        return 6",
        "text) {\n        return 9",
    ),
    "java-new-overload": (
        "A.java",
        "class Cart {\n    int add() {}\n}\n",
        "6;\n    }\n",
        "6;\n    }\n\n    int add() {}\n",
    ),
    "java-constructor": ("A.java", "Cart() {\n    n = 9;\n}\n", "2;", "9;"),
    "java-field": ("A.java", "public class Cart {\n    private int n = 9;\n}\n", "1;", "9;"),
    "java-import": (
        "A.java",
        "import java.util.Map;\n",
        "List;\n",
        "List;\nimport java.util.Map;\n",
    ),
    "c-function": ("a.c", "int add(int n)\n{\n    return 9;\n}\n", "5;", "9;"),
    "c-pointer": ("a.c", "static char *name(void) {\n    return 9;\n}\n", "0;", "9;"),
    "c-define": ("a.c", "#define MAX 9\n", "MAX 1", "MAX 9"),
    "c-include": (
        "a.c",
        "#include <stdio.h>\n#include <math.h>\n",
        "io.h>\n",
        "io.h>\n#include <math.h>\n",
    ),
    "cpp-outside": ("a.cpp", "int Cart::add(int n) {\n    return 9;\n}\n", "5;", "9;"),
    "cpp-inside": ("a.cpp", "int size() const {\n    return 9;\n}\n", "4;", "9;"),
    "cpp-public": (
        "a.cpp",
        "class Cart {\npublic:\n    void clear() {}\n};\n",
        "4;\n    }\n",
        "4;\n    }\n\n    void clear() {}\n",
    ),
}


@pytest.mark.parametrize(("path", "block", "old", "new"), SPLICES.values(), ids=SPLICES)
def test_splice(project, path, block, old, new):
    assert FILES[path].count(old) == 1
    project.edits(path, FILES[path], block, FILES[path].replace(old, new))


@pytest.mark.parametrize(
    "case", ["js-bare-method", "go-method", "rust-bare-method", "java-overload", "cpp-outside"]
)
def test_without_a_path(project, case):
    path, block, old, new = SPLICES[case]
    reply = fenced("", block, path.rpartition(".")[2])
    project.lands(FILES, reply, {path: FILES[path].replace(old, new)})


@pytest.mark.parametrize("path", FILES)
def test_an_echo_changes_nothing(project, path):
    project.lands(FILES, fenced(path, FILES[path], ""), {})


@pytest.mark.parametrize("path", FILES)
def test_a_new_syntax_error(project, path):
    line = next(line for line in FILES[path].splitlines(keepends=True) if "5" in line)
    project.refuses(FILES, search(path, line, line.replace("5", "(5")), "syntax error")


def test_a_block_that_does_not_parse(project):
    project.refuses(
        FILES, fenced("a.js", "function f() {\n  if (a) {\n  return 9;\n}\n"), "syntax error"
    )


def test_an_empty_class_gains_a_member(project):
    before, method = "class A extends B {\n}\n", "  c() {}\n"
    project.edits("a.js", before, f"class A {{\n{method}}}\n", before.replace("}", method + "}"))
    project.refuses({}, fenced("a.js", method, ""), "opens its class")


def test_a_group_is_not_replaced_by_one_of_its_members(project):
    project.refuses(FILES, fenced("a.go", "const B = 9\n", "go"), "would remove `A`")


def test_code_that_shares_a_line_is_not_lost(project):
    files = {"a.js": "function f() {} function g() {}\nclass A { b() {} c() {} }\n"}
    project.refuses(files, fenced("a.js", "function f() { a(); }\n"), "its line")
    project.refuses(files, fenced("a.js", "class A {\n  b() { a(); }\n}\n"), "would remove `c`")


@pytest.mark.parametrize(
    ("path", "before", "after"), [("a.json", "{}\n", "{,}\n"), ("a.toml", "a = 1\n", "a =\n")]
)
def test_data_files_stay_well_formed(project, path, before, after):
    project.refuses({path: before}, fenced(path, after, ""), "syntax error")
