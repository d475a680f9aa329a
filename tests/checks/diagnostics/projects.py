"""For each language server, a project in which one file uses a function of another."""

from dataclasses import dataclass, field

from tests.checks.bench import as_json
from tests.support.tools import REPOSITORY

TSC_7 = str(REPOSITORY / ".tools/typescript-7/node_modules/.bin/tsc")
TSCONFIG = as_json(compilerOptions={"strict": True, "lib": ["es5"], "types": []})
TYPESCRIPT = {
    "tsconfig.json": TSCONFIG,
    "lib/cart.ts": "export function total(n: number) {\n  return n + 1;\n}\n",
    "lib/index.ts": 'export * from "./cart";\n',
    "user.ts": 'import { total } from "./lib";\nexport const s = ["😀", total(2)];\n',
    "other.ts": "export function total() {}\n",
}
# The test command reads no compiled language, so these projects have no gate.
ONLY_PYTHON = {"test_command": "python -m unittest"}
UNITTEST = {
    "test_a.py": "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): ...\n"
}


@dataclass
class Language:
    server: str
    programs: tuple
    files: dict
    library: str
    user: str
    more_parameters: tuple
    settings: dict = field(default_factory=dict)


LANGUAGES = {
    "gopls": Language(
        "gopls",
        ("go", "gopls"),
        {
            **UNITTEST,
            "go.mod": "module x/m\n\ngo 1.21\n",
            "cart/cart.go": "package cart\n\nfunc Total(n int) int {\n\treturn n + 1\n}\n",
            "user.go": 'package m\n\nimport "x/m/cart"\n\nvar S, N = "😀", cart.Total(2)\n',
            "other/other.go": "package other\n\nfunc Total() {}\n",
        },
        "cart/cart.go",
        "user.go",
        ("n int", "n, m int"),
        ONLY_PYTHON,
    ),
    "clangd": Language(
        "clangd",
        ("clangd",),
        {
            "include/cart.h": "static inline int total(int n) {\n  return n + 1;\n}\n",
            "src/user.c": '#include "cart.h"\nint f(void) { return /* 😀 */ total(2); }\n',
            "src/other.c": "static void total(void) {}\n",
        },
        "include/cart.h",
        "src/user.c",
        ("int n", "int n, int m"),
    ),
    "rust-analyzer": Language(
        "rust-analyzer",
        ("cargo", "rust-analyzer"),
        {
            **UNITTEST,
            "Cargo.toml": '[package]\nname = "x"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/cart.rs": "pub fn total(n: i32) -> i32 {\n    return n + 1;\n}\n",
            "src/lib.rs": "mod cart;\nmod other;\npub fn f() -> i32 { /* 😀 */ cart::total(2) }\n",
            "src/other.rs": "pub fn total() {}\n",
        },
        "src/cart.rs",
        "src/lib.rs",
        ("n: i32", "n: i32, m: i32"),
        ONLY_PYTHON,
    ),
    **{
        name: Language(
            "TypeScript",
            ("node", program),
            TYPESCRIPT,
            "lib/cart.ts",
            "user.ts",
            ("n: number", "n: number, m: number"),
        )
        for name, program in (("tsserver", "typescript-language-server"), ("tsc-7", TSC_7))
    },
    "pyright": Language(
        "pyright",
        ("node", "pyright-langserver"),
        {
            "cart.py": "def total(n: int) -> int:\n    return n + 1\n",
            "user.py": "from cart import total\n\nS = total(2)\n",
        },
        "cart.py",
        "user.py",
        ("n: int", "n: int, m: int"),
    ),
}
