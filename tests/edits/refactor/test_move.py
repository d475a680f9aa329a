import pytest

from stepstack.core.errors import InvalidReply
from stepstack.edits.refactor.move import move
from tests.edits.refactor.scenario import places, side, snapshot_of, texts

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": "def total(): pass\n",
    "shop/tax.py": "",
    "shop/core/__init__.py": "",
    "lib/__init__.py": "",
}


def moved(tmp_path, files, path, to, added=()):
    tree = snapshot_of(tmp_path, side(files, 1))
    result = move(tree, path, to)
    expected = {
        to + name.removeprefix(path) if name.startswith(path) else name: text
        for name, text in side(files, 2).items()
    }
    assert texts(tree, result) == expected | dict.fromkeys(added, "")
    return places(result)


@pytest.mark.parametrize(
    ("to", "user"),
    [
        ("shop/bag.py", "from shop.«cart|bag» import total  # cart\n"),
        ("shop/bag.py", "from .«cart|bag» import *\n"),
        ("shop/bag.py", "from . import tax, «cart|bag»\n«cart|bag».total()\ndef f(cart): cart\n"),
        ("shop/bag.py", "from shop import «cart|bag as cart»\nbag = cart.total()\n"),
        ("shop/bag.py", "import shop.«cart|bag»\nshop.«cart|bag».total()\n"),
        ("shop/bag.py", "import shop.«cart|bag» as c\n"),
        ("shop/bag.py", "import shop as s\ns.«cart|bag».total()\n"),
        ("shop/bag.py", "patch('shop.«cart|bag».total')\nx = 'the cart', 'cart'\n"),
        ("shop/bag.py", "from other import cart\nimport other.cart\n"),
        ("shop/core/cart.py", "from .«|core.»cart import total\r\n"),
        ("shop/core/cart.py", "from shop«|.core» import cart as c\n"),
        (
            "shop/core/cart.py",
            "if x:\r\n\t«|from .core import cart\r\n\t»from . import «cart, |»tax\r\n",
        ),
        ("shop/core/cart.py", "«|from .core import cart\n»from . import tax«, cart|»\n"),
        ("shop/core/cart.py", "«|from .core import cart\n»from . import (\n« cart,\n|» tax,\n)\n"),
        ("lib/cart.py", "from «|lib».cart import total\n"),
        ("lib/cart.py", "import «shop|shop, lib».cart\n«shop|lib».cart.total(shop.VERSION)\n"),
        ("cart.py", "«from . |»import cart\n"),
        ("cart.py", "import «shop.|»cart\n«shop.|»cart.total()\n"),
    ],
)
def test_importers_are_mended(tmp_path, to, user):
    assert moved(tmp_path, SHOP | {"shop/user.py": user}, "shop/cart.py", to) == []


@pytest.mark.parametrize(
    ("to", "text"),
    [
        ("shop/core/cart.py", "from «|.». import tax\nfrom «|.».tax import x\nimport shop.tax\n"),
        ("shop/core/cart.py", "from .«core|» import x\n"),
        ("shop/cart/__init__.py", "from «|.».tax import x\n"),
        ("lib/cart.py", "from «.|shop» import tax\nfrom «|shop».tax import x\n"),
    ],
)
def test_the_moved_files_own_imports(tmp_path, to, text):
    assert moved(tmp_path, SHOP | {"shop/cart.py": text}, "shop/cart.py", to) == []


def test_a_package_moves_with_its_data(tmp_path):
    files = {
        "src/shop/__init__.py": "from . import cart\n",
        "src/shop/cart.py": "from «shop|store».tax import x\nfrom .tax import y\n",
        "src/shop/tax.py": "",
        "src/shop/rates.json": "{}",
        "tests/test_it.py": "import «shop|store».cart\n«shop|store».cart\n",
        "tests/test_tax.py": "from «shop|store» import tax\n",
    }
    assert moved(tmp_path, files, "src/shop", "src/store") == []


def test_flat_scripts(tmp_path):
    files = {"util.py": "", "main.py": "import «util|tools.text»\n«util|tools.text».f()\n"}
    assert moved(tmp_path, files, "util.py", "tools/text.py") == []


def test_a_new_folder_in_a_package_is_a_package(tmp_path):
    moved(tmp_path, SHOP, "shop/cart.py", "shop/new/cart.py", ["shop/new/__init__.py"])


def test_a_function_named_like_its_module_keeps_its_imports(tmp_path):
    files = SHOP | {
        "shop/__init__.py": "from .«cart|bag» import cart\n",
        "main.py": "import shop\nfrom shop import cart\nshop.cart()\n",
    }
    assert moved(tmp_path, files, "shop/cart.py", "shop/bag.py") == []


def test_what_is_uncertain_is_reported(tmp_path):
    files = SHOP | {
        "main.py": "import shop\nshop.cart.total()\nopen('shop/cart.py')\nimport cart\n",
        "pyproject.toml": "[project.scripts]\nshop = 'shop.cart:total'\n",
    }
    found = moved(tmp_path, files, "shop/cart.py", "lib/cart.py")
    assert found == ["main.py:2", "main.py:3", "main.py:4", "pyproject.toml:2"]


def test_any_file_moves_into_a_folder(tmp_path):
    tree = snapshot_of(tmp_path, SHOP | {"logo.png": b"\0\xff", "a.py": "open('logo.png')\n"})
    result = move(tree, "logo.png", "shop")
    assert result.contents == {"logo.png": None, "shop/logo.png": b"\0\xff"}
    assert places(result) == ["a.py:1"]


@pytest.mark.parametrize(
    ("path", "to", "message"),
    [
        ("shop/none.py", "a.py", "no file or folder"),
        ("shop/cart.py", "shop/tax.py", "already exists"),
        ("shop/cart.py", "../out.py", "outside"),
        ("shop/cart.py", ".git/cart.py", r"\.git"),
        ("shop/cart.py", "shop/my-cart.py", "could not import"),
        ("shop/cart.py", "shop/bag", r"with \.py"),
        ("shop", "shop/inner", "into itself"),
        (".env", "notes.txt", "secrets"),
    ],
)
def test_refusals(tmp_path, path, to, message):
    tree = snapshot_of(tmp_path, SHOP | {"main.py": "import shop.cart\n", ".env": "A=1\n"})
    with pytest.raises(InvalidReply, match=message):
        move(tree, path, to)
