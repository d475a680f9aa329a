import pytest

from tests.edits.replies import ADD, CART, GUARDED, TWO, fenced

F, F1 = "def f():\n    return None\n", "def f():\n    return 1\n"
H = "def h():\n    return 2\n"
MAIN = 'if __name__ == "__main__":\n    f()\n'
CLEAR = "    def clear(self):\n        self.n = 0\n"
PROPERTY = (
    "class A:\n    @property\n    def x(self):\n        return 1\n\n"
    "    @x.setter\n    def x(self, v):\n        pass\n"
)
OVERLOADS = (
    "@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a):\n    return a\n"
)
SPLICES = {
    "never-deletes": (TWO, F1, TWO.replace("None", "1", 1)),
    "adds-at-the-end": (TWO, H, f"{TWO}\n\n{H}"),
    "adds-above-main": (f"{F}\n\n{MAIN}", H, f"{F}\n\n{H}\n\n{MAIN}"),
    "adds-above-its-user": (F, f"{H}\n{F1}", f"{H}\n\n{F1}"),
    "adds-a-method": (CART, f"class Cart:\n{CLEAR}", f"{CART}\n{CLEAR}"),
    "adds-a-bare-method": (CART, "def clear(self):\n    self.n = 0\n", f"{CART}\n{CLEAR}"),
    "function-named-like-a-method": (
        CART,
        "def add(a, b):\n    pass\n",
        f"{CART}\n\ndef add(a, b):\n    pass\n",
    ),
    "method-named-like-a-function": (
        f"{CART}\n\ndef add(a):\n    pass\n",
        ADD,
        f"{GUARDED}\n\ndef add(a):\n    pass\n",
    ),
    "class-attribute": (
        CART,
        "class Cart:\n    n: int = 0\n",
        CART.replace("Cart:\n", "Cart:\n    n: int = 0\n\n"),
    ),
    "field-goes-last": (
        "class A:\n    a: int\n    b: int\n",
        "class A:\n    c: int = 0\n",
        "class A:\n    a: int\n    b: int\n    c: int = 0\n",
    ),
    "field-between": (
        "class A:\n    a: int\n    c: int\n",
        "class A:\n    a: int\n    b: int\n    c: int\n",
        "class A:\n    a: int\n    b: int\n    c: int\n",
    ),
    "empty-class": ("class A(B):\n    pass\n", f"class A:\n{CLEAR}", f"class A(B):\n{CLEAR}"),
    "inner-class": (
        "class A:\n    class Meta:\n        a = 1\n        b = 2\n",
        "class A:\n    class Meta:\n        b = 3\n",
        "class A:\n    class Meta:\n        a = 1\n        b = 3\n",
    ),
    "header-stays": (
        f"@final\nclass A(B):\n{CLEAR}",
        "class A:\n" + CLEAR.replace("0", "1"),
        "@final\nclass A(B):\n" + CLEAR.replace("0", "1"),
    ),
    "header-changes": (
        CART,
        "@final\nclass Cart(Base):\n    ...\n",
        CART.replace("class Cart", "@final\nclass Cart(Base)"),
    ),
    "base-removed": (f"class A(B, C):\n{CLEAR}", f"class A(B):\n{CLEAR}", f"class A(B):\n{CLEAR}"),
    "decorator-changes": (f"@a\n@b\n{F}", f"@c\n{F1}", f"@c\n{F1}"),
    "decorator-stays": (f"@a(\n    1,\n)\n{F}", F1, f"@a(\n    1,\n)\n{F1}"),
    "setter": (
        PROPERTY,
        "@x.setter\ndef x(self, v):\n    self.v = v\n",
        PROPERTY.replace("pass", "self.v = v"),
    ),
    "getter": (PROPERTY, "@property\ndef x(self):\n    return 2\n", PROPERTY.replace("1", "2")),
    "overloads-stay": (
        OVERLOADS,
        "def f(a):\n    return 1\n",
        OVERLOADS.replace("return a", "return 1"),
    ),
    "becomes-async": (F, f"async {F1}", f"async {F1}"),
    "under-try": (
        "try:\n    from a import f\nexcept ImportError:\n    def f():\n        pass\n",
        F1,
        "try:\n    from a import f\nexcept ImportError:\n    def f():\n        return 1\n",
    ),
    "inner-function": (
        "def o():\n    def f():\n        pass\n    return f\n",
        F1,
        "def o():\n    def f():\n        return 1\n    return f\n",
    ),
    "only-the-nesting-changes": (
        "def f():\n    for a in b:\n        c()\n        d()\n",
        "def f():\n    for a in b:\n        c()\n    d()\n",
        "def f():\n    for a in b:\n        c()\n    d()\n",
    ),
    "docstring-stays": (
        'def f():\n    """Doc.\n\n    More.\n    """\n    return None\n',
        F1,
        'def f():\n    """Doc.\n\n    More.\n    """\n    return 1\n',
    ),
    "docstring-changes": (
        'def f():\n    """Old."""\n',
        'def f():\n    """New."""\n',
        'def f():\n    """New."""\n',
    ),
    "module-docstring": (f'"""Old."""\n\n{F}', f'"""New."""\n{F1}', f'"""New."""\n\n{F1}'),
    "comments-stay": (f"# above\n{F}\n\n# below\n{H}", F1, f"# above\n{F1}\n\n# below\n{H}"),
    "comment-below-the-body": (f"{F}\n    # later\n", F1, f"{F1}\n    # later\n"),
    "comment-reworded": (
        f"# Returns nothing\n{F}",
        f"# Returns one thing\n{F1}",
        f"# Returns one thing\n{F1}",
    ),
    "path-comment-dropped": (F, f"# a.py\n{F1}", F1),
    "constant": (f"A = 1  # why\n\n\n{F}", "A = 2\n", f"A = 2  # why\n\n\n{F}"),
    "new-constants": (
        f"import os\n\n\n{F}",
        f"A = 1\nB = 2\n\n{F1}",
        f"import os\n\nA = 1\nB = 2\n\n\n{F1}",
    ),
    "constant-after-what-it-uses": (TWO, "ALL = [f, g]\n", f"{TWO}\n\nALL = [f, g]\n"),
    "variable-that-a-function-uses": (
        F,
        "seen = set()\n\ndef f():\n    return seen\n",
        "seen = set()\n\n\ndef f():\n    return seen\n",
    ),
    "main-replaced": (
        f"{F}\n\n{MAIN}",
        MAIN.replace("f()", "f(1)"),
        f"{F}\n\n{MAIN.replace('f()', 'f(1)')}",
    ),
    "main-added": (F, MAIN, f"{F}\n\n{MAIN}"),
    "usage-dropped": (F, f"{F1}\nresult = f()\nprint(result)\n", F1),
    "two-spaces": (
        "class A:\n  def f(self):\n    pass\n",
        "def f(self):\n    if a:\n        b(\n            1,\n        )\n",
        "class A:\n  def f(self):\n    if a:\n      b(\n        1,\n      )\n",
    ),
    "tabs": (
        "class A:\n\tdef f(self):\n\t\tpass\n",
        "class A:\n    def f(self):\n        # why\n        if a:\n\n            b()\n",
        "class A:\n\tdef f(self):\n\t\t# why\n\t\tif a:\n\n\t\t\tb()\n",
    ),
    "strings-keep-their-indent": (
        CART,
        'def total(self):\n    """Doc.\n\n    More.\n    """\n    return """\n  a\n"""\n',
        CART.replace(
            "return math.ceil(self.n)",
            '"""Doc.\n\n        More.\n        """\n        return """\n  a\n"""',
        ),
    ),
    "fixes-a-broken-file": (f"def f(:\n    return (\n\n\n{H}", F1, f"{F1}\n\n{H}"),
    "open-bracket-swallows-nothing": ("def f():\n    return (\nA = 1\n", F1, f"{F1}A = 1\n"),
    "beside-a-broken-function": (f"{F}\n\ndef g(:\n    pass\n", F1, f"{F1}\n\ndef g(:\n    pass\n"),
    "newer-syntax": (
        "class A[T]:\n    def f(self):\n        pass\n",
        "def f[U](self):\n    return f'{a['b']}'\n",
        "class A[T]:\n    def f[U](self):\n        return f'{a['b']}'\n",
    ),
    "definition-in-a-string": (f'A = """\n{F}"""\n{F}', F1, f'A = """\n{F}"""\n{F1}'),
}


@pytest.mark.parametrize(("before", "block", "after"), SPLICES.values(), ids=SPLICES)
def test_splice(project, before, block, after):
    project.edits("a.py", before, block, after)


IMPORTS = {
    "present": ("import os, re\n", "import re\n", "import os, re\n"),
    "in-order": ("import abc\nimport re\n", "import os\n", "import abc\nimport os\nimport re\n"),
    "name": (
        "from a import b, d  # why\n",
        "from a import c, b\n",
        "from a import b, c, d  # why\n",
    ),
    "alias": ("import numpy\n", "import numpy as np\n", "import numpy\nimport numpy as np\n"),
    "one-a-line": (
        "from a import (\n    b,  # why\n    d,\n)\n",
        "from a import c\n",
        "from a import (\n    b,  # why\n    c,\n    d,\n)\n",
    ),
    "future": (
        '"""Doc."""\n\nimport os\n',
        "from __future__ import annotations\n",
        '"""Doc."""\n\nfrom __future__ import annotations\n\nimport os\n',
    ),
    "groups": (
        "import os\n\nfrom . import a\n",
        "import yaml\n",
        "import os\n\nimport yaml\n\nfrom . import a\n",
    ),
    "first": (
        '#!/usr/bin/env python\n"""Doc."""\n',
        "import os\n",
        '#!/usr/bin/env python\n"""Doc."""\n\nimport os\n',
    ),
    "optional": (
        "try:\n    import a\nexcept ImportError:\n    a = None\n",
        "import a\n",
        "try:\n    import a\nexcept ImportError:\n    a = None\n",
    ),
    "guarded": (
        "import os\n",
        "if TYPE_CHECKING:\n    import a\n",
        "import os\n\nif TYPE_CHECKING:\n    import a\n",
    ),
    "guard-exists": (
        "if TYPE_CHECKING:\n    import a\n",
        "if TYPE_CHECKING:\n    import a\n    import b\n",
        "if TYPE_CHECKING:\n    import a\n    import b\n",
    ),
}


@pytest.mark.parametrize(("before", "block", "after"), IMPORTS.values(), ids=IMPORTS)
def test_imports_merge(project, before, block, after):
    project.edits("a.py", f"{before}\n\n{F}", f"{block}\n{F1}", f"{after}\n\n{F1}")


def test_an_import_above_an_indented_method(project):
    project.edits(
        "a.py",
        CART,
        f"import os\n\n{CLEAR}",
        CART.replace("math\n", "math\nimport os\n", 1) + f"\n{CLEAR}",
    )


def test_the_first_import_of_a_file(project):
    project.edits("a.py", F, f"import os\n{F1}", f"import os\n\n\n{F1}")


TWO_CLASSES = CART + "\n\n" + CART.partition("\n\n\n")[2].replace("Cart", "Bag")
REFUSED = {
    "method-of-two-classes": (TWO_CLASSES, ADD, "`Cart`, `Bag`"),
    "new-method-of-two-classes": (TWO_CLASSES, CLEAR, "`Cart`, `Bag`"),
    "defined-twice": (f"{F}\n\n{F}", F1, "2 times"),
    "body-only": (CART, "total = self.n\nreturn total\n", "outside any definition"),
    "statements-only": (CART, "print(1)\n", "outside any definition"),
    "shared-line": (f"A = 1; B = 2\n{F}", "A = 3\n", "other code on its line"),
    "chained": (f"A = B = 1\n{F}", "A = 3\n", "would remove `B`"),
    "syntax-error": (TWO, "def f():\n    return (\n", "syntax error"),
    "syntax-error-in-a-broken-file": (
        f"{F}\n\ndef g(:\n    pass\n",
        "def f():\n    1 +\n",
        "syntax error",
    ),
    "deep-operators": (
        CART,
        "def add(self):\n  return (\n" + "not\n" * 20000 + "1)\n",
        "syntax error",
    ),
    "deep-nesting": (
        CART,
        "def add(self):\n    return " + "(\n" * 3000 + ")\n" * 3000,
        "syntax error",
    ),
}


@pytest.mark.parametrize(("before", "block", "cause"), REFUSED.values(), ids=REFUSED)
def test_refused(project, before, block, cause):
    project.refuses({"a.py": before}, fenced("a.py", block), cause)


def test_a_rewrite_is_told_what_was_kept(project):
    before = f"{TWO}\n\n{H}"
    after = before.replace("None", "1")
    assert "kept `h`" in project.edits("a.py", before, TWO.replace("None", "1"), after)


def test_one_function_is_no_rewrite(project):
    assert not project.edits("a.py", TWO, F1, TWO.replace("None", "1", 1))
