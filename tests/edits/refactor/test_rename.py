import pytest

from stepstack.core.errors import InvalidReply
from stepstack.edits.refactor import codebase
from stepstack.edits.refactor.rename import rename
from tests.edits.refactor.scenario import places, side, snapshot_of, texts

SHOP = {"shop/__init__.py": "", "shop/cart.py": "def ~(items):\n    return sum(items)\n"}
CART = "class Cart:\n    def ~(self):\n        return self.~()\n"


def renamed(tmp_path, files, symbol):
    """`~` is a renamed name, and `old` one that must stay."""
    files = {p: text.replace("~", "«old|new»") for p, text in files.items()}
    tree = snapshot_of(tmp_path, side(files, 1))
    result = rename(tree, symbol, "new")
    assert texts(tree, result) == side(files, 2)
    return places(result)


@pytest.mark.parametrize(
    "user",
    [
        "from shop.cart import ~\nprint(~([]), f'{~([])}')\n",
        "from shop.cart import ~ as t\nold = t([])\n",
        "from shop.cart import ~ as ~\n",
        "from .cart import (\n    ~,  # old\n)\n",
        "import shop.cart\nshop.cart.~([])\n",
        "import shop.cart as c\nc.~([])\n",
        "from . import cart\nalias = cart\nalias.~([])\n",
        "from .cart import *\n~([])\n",
        "from .cart import ~\n__all__ = ['~']\n__all__ += [\"~\"]\n",
        "from .cart import ~\ndef f(old): return old\ndef g(old=~): return f(old=old)\n",
        "from .cart import ~\nx = [old for old in ~([])]\ny = lambda old: old\n",
        "from .cart import ~\nclass A:\n    old = ~\n    def f(self): return self.old, ~\n",
        "from .cart import ~\ndef f():\n    global ~\n    ~ = None\n",
        "def f():\n    from .cart import ~\n    return ~\ndef old(): pass\n",
        "try: from .cart import ~\nexcept ImportError: from x import «old|old as new»\n~\n",
        "from other import old\nimport os\nold(os.old, 'an old text', [].old)\n",
        "from unittest import mock\nmock.patch('shop.cart.~')\nmock.patch('other.old')\n",
        "from . import cart\ngetattr(cart, '~')\npatch.object(cart, '~')\n",
        "from . import cart\nfrom .cart import ~\ndef f(a: 'list[~]') -> 'cart.~': ...\n",
    ],
)
def test_references_to_a_function(tmp_path, user):
    assert renamed(tmp_path, SHOP | {"shop/user.py": user}, "shop.cart.old") == []


@pytest.mark.parametrize("symbol", ["old", "shop.old", "cart.old", "src/shop/cart.py:old", "old()"])
def test_re_exports_stubs_and_a_src_layout(tmp_path, symbol):
    files = {
        "src/shop/__init__.py": "from .cart import ~\n",
        "src/shop/cart.py": "def ~(): pass\n",
        "src/shop/cart.pyi": "def ~() -> None: ...\n",
        "tests/test_it.py": "import shop\nfrom shop import ~\nshop.~(~)\n",
    }
    assert renamed(tmp_path, files, symbol) == []


@pytest.mark.parametrize(
    "user",
    [
        "Cart().~()\nCart.~(None)\nc = Cart()\nc.~()\n",
        "def f(a: Cart, b: 'Cart', c: Cart | None, d: Optional[Cart]): a.~, b.~, c.~, d.~\n",
        "class Big(Cart):\n    def ~(self): return super().~()\nBig().~()\n",
        "class Other:\n    def old(self): return self.old()\nOther().old()\n",
        "class Shop:\n    def __init__(self): self.c = Cart()\n    def f(self): self.c.~()\n",
        "def make(): return Cart()\nmake().~()\n",
        "import pytest\n@pytest.fixture\ndef c(): yield Cart()\ndef test_it(c): c.~()\n",
    ],
)
def test_references_to_a_method(tmp_path, user):
    files = {"cart.py": CART, "user.py": f"from cart import Cart\n{user}"}
    assert renamed(tmp_path, files, "Cart.old") == []


def test_renaming_an_override_renames_its_base_and_its_siblings(tmp_path):
    text = CART + "class A(Cart):\n    def ~(self): pass\nclass B(Cart):\n    def ~(self): pass\n"
    assert renamed(tmp_path, {"a.py": text}, "A.old") == []


@pytest.mark.parametrize(
    "text",
    [
        "@dataclass\nclass A:\n    ~: int\nA(~=1).~\n",
        "class A:\n    __slots__ = ('~',)\n    def __init__(self, old): self.~ = old\nA(old=1).~\n",
        "class A:\n  @property\n  def ~(self): pass\n  @~.setter\n  def ~(self, v): pass\n",
    ],
)
def test_attributes(tmp_path, text):
    assert renamed(tmp_path, {"a.py": text}, "A.old") == []


def test_what_is_uncertain_is_reported_and_left_alone(tmp_path):
    files = {
        "cart.py": CART,
        "user.py": "def f(thing):\n    thing.old()\n    getattr(thing, 'old')\n",
        "broken.py": "def old(:\n",
        "README.md": "An old cart.\nCall `cart.old()`.\n",
        ".env": "KEY=a.old\n",
    }
    found = renamed(tmp_path, files, "Cart.old")
    assert found == ["broken.py:1", "user.py:2", "user.py:3", "README.md:2"]


@pytest.mark.parametrize("name", ["f'on_{kind}'", "'on_' + kind", "'on_%s' % kind"])
def test_a_name_built_at_run_time_is_reported(tmp_path, name):
    tree = snapshot_of(tmp_path, {"a.py": f"def on_key(): pass\nglobals()[{name}]()\n"})
    assert places(rename(tree, "on_key", "key_pressed")) == ["a.py:2"]


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfdef old():\r\n\tpass\n\x0c\nx = '\xf0\x9f\x98\x80', old \r\nold",
        b"# coding: latin-1\ndef old(): pass\rx = '\xe9', \\\n   old\n",
        b"def old(): pass\nx = '\xff', old  # \xfe\n",
    ],
)
def test_no_other_byte_changes(tmp_path, data):
    result = rename(snapshot_of(tmp_path, {"a.py": data}), "old", "newer")
    assert result.contents == {"a.py": data.replace(b"old", b"newer")}


def test_only_files_that_mention_the_name_are_parsed(tmp_path, monkeypatch):
    parsed, real = [], codebase.PythonFile
    monkeypatch.setattr(codebase, "PythonFile", lambda p, data: parsed.append(p) or real(p, data))
    rename(snapshot_of(tmp_path, {"a.py": "old = 1\n", "b.py": "older = 2\n"}), "old", "new")
    assert parsed == ["a.py"]


@pytest.mark.parametrize(
    ("symbol", "new", "message"),
    [
        ("twin", "x", "a.py:twin, b.py:twin"),
        ("totl", "x", "nearest: a.py:total"),
        ("total", "class", "not a valid"),
        ("total", "twin", "already means something else at a.py"),
        ("total", "local", "already means something else at a.py:4"),
        ("total", "len", "already means something else"),
        ("C.one", "two", "already has a `two`"),
        ("a.total", "b.sum_up", "does not move"),
        ("b", "c", "Use move"),
        ("", "c", "Name the symbol"),
    ],
)
def test_refusals(tmp_path, symbol, new, message):
    files = {
        "a.py": "def total(): return len([])\ndef twin():\n    local = 1\n    return total()\n",
        "b.py": "def twin(): pass\nclass C:\n    one = two = 1\n",
    }
    with pytest.raises(InvalidReply, match=message):
        rename(snapshot_of(tmp_path, files), symbol, new)
