"""Projects that are too big to be shown whole."""


def filler(count, prefix="step"):
    return "".join(
        f"def {prefix}_{n}(value):\n    scaled = value * {n}\n    return scaled + 1\n\n\n"
        for n in range(count)
    )


def line_of(text, fragment):
    return text[: text.index(fragment)].count("\n") + 1


CART = f"""\
import math

from shop.tax import tax_for

FREE_SHIPPING = 50


{filler(40, "early")}class Cart:
    def __init__(self):
        self.items = []

    def clear(self):
        self.items.clear()

    def grand_total(self):
        net = sum(self.items)
        shipping = 0 if net > FREE_SHIPPING else 5
        return math.ceil(net + tax_for(net) + shipping)


{filler(40, "late")}"""

TAX = f"{filler(40, 'band')}def tax_for(amount):\n    return amount * 0.2\n"

CART_TESTS = (
    "from shop.cart import Cart\n\n\n"
    + "".join(f"def test_case_{n}():\n    assert {n} + 1 == {n + 1}\n\n\n" for n in range(60))
    + "def test_empty():\n    assert Cart().grand_total() == 0\n"
)

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/tax.py": TAX,
    "shop/mail.py": "def send_receipt(address):\n    # Delivered through the outgoing queue.\n"
    "    return address\n",
    "tests/test_cart.py": CART_TESTS,
    "README.md": "# Shop\n\n## Installing\n\nUse a virtual environment.\n",
}
