import pytest

from stepstack.context import look
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply

FILES = {
    "src/shop/__init__.py": "from .cart import total\n",
    "src/shop/cart.py": "def total(xs):\n    return sum(xs)\n\n\n"
    "class Cart:\n    def add(self):\n        pass\n",
    "src/shop/direct.py": "from shop.cart import (\n    Cart,\n    total as t,\n)\nCart().add()\n",
    "src/shop/relative.py": "from . import cart\n\nprint(f'{cart.total([])}')\n",
    "src/shop/stats.py": "def total():\n    return 0\n\n\nprint(total())\n",
    "aliased.py": "import shop.cart as c\n\nc.total([])\n",
    "exported.py": "import shop\n\nshop.total([])\n",
    "starred.py": "from shop.cart import *\n\ntotal([])\n",
    "rival.py": "from shop.stats import total\n",
    "local.py": "import shop.cart\n\ntotal = 1  # shop.cart.total\nadd = 'x.add'\n",
    "web/app.js": "function render() {}\r\n",
    "web/main.js": "render();\n",
    ".env": "total=hunter2\n",
}


@pytest.fixture
def project(indexed):
    return indexed(FILES)


def references(project, symbol):
    return look.references(project.index, project.tree, symbol, CancelToken())


def test_read_gives_a_file_or_a_definition(project):
    assert look.read(project.tree, "./web/app.js") == "function render() {}\n"
    for symbol in ("add", "Cart.add", "shop.cart.Cart.add()"):
        text = look.read(project.tree, "src/shop/cart.py", symbol)
        assert text == "    def add(self):\n        pass\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shop/carts.py"], "Did you mean src/shop/cart.py"),
        (["src/shop/cart.py", "totl"], "Did you mean total"),
        (["src/shop/cart.py", "zzz"], "It has total, Cart, Cart.add"),
        (["src/shop"], "is a folder"),
        ([".env"], "secrets"),
        (["../elsewhere.py"], "outside"),
    ],
)
def test_read_refuses_and_says_what_to_do(project, arguments, message):
    with pytest.raises(InvalidReply, match=message):
        look.read(project.tree, *arguments)


def test_search_gives_each_line_once_and_sees_our_edits(project):
    tree = project.tree.with_changes({"new.txt": b"\n\nsum sum\n"})
    assert look.search(tree, r"\bsum\b|hunter2|\{\}$", CancelToken()) == [
        "new.txt:3: sum sum",
        "src/shop/cart.py:2: return sum(xs)",
        "web/app.js:1: function render() {}",
    ]


def test_search_refuses_bad_and_endless_patterns(indexed):
    tree = indexed({"a.txt": "a" * 200 + "!\n", "b.txt": "b\n" * 6000}).tree
    for pattern, message in {"f(": "not a regular", "(a|aa)+$": "too long", "b": "Narrow"}.items():
        with pytest.raises(InvalidReply, match=message):
            look.search(tree, pattern, CancelToken())


@pytest.mark.parametrize(
    ("glob", "paths"),
    [
        ("*.js", ["web/app.js", "web/main.js"]),
        ("./web/**/a*", ["web/app.js"]),
        ("**/{cart,stats}.py", ["src/shop/cart.py", "src/shop/stats.py"]),
        ("src/*.py", []),
        (".e*", []),
    ],
)
def test_files(project, glob, paths):
    assert look.files(project.tree, glob) == paths


def test_files_stays_inside_the_project(project):
    with pytest.raises(InvalidReply, match="inside the project"):
        look.files(project.tree, "../*")


@pytest.mark.parametrize("symbol", ["shop.cart.total", "src/shop/cart.py:total"])
def test_references_follow_imports_and_skip_namesakes(project, symbol):
    assert references(project, symbol) == [
        "aliased.py",
        "exported.py",
        "src/shop/__init__.py",
        "src/shop/direct.py",
        "src/shop/relative.py",
        "starred.py",
    ]


def test_references_to_methods_modules_and_other_languages(project):
    assert references(project, "Cart.add") == ["src/shop/direct.py"]
    assert references(project, "shop.stats") == ["rival.py"]
    assert references(project, "stats.total") == ["rival.py", "src/shop/stats.py"]
    assert references(project, "render") == ["web/main.js"]


@pytest.mark.parametrize("symbol", ["shop.cart.totl", "shop.basket.total"])
def test_references_refuse_an_unknown_name_with_real_ones(project, symbol):
    with pytest.raises(InvalidReply, match=r"Did you mean .*shop\.cart\.total"):
        references(project, symbol)
