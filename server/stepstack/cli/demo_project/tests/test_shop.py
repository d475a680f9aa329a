from shop.cart import Cart
from shop.prices import discounted, format_price
from shop.receipt import receipt


def test_format_price():
    assert format_price(1250) == "$12.50"


def test_discounted():
    assert discounted(1000, 25) == 750


def test_total():
    cart = Cart()
    cart.add("tea", 300, quantity=2)
    assert cart.total() == 600


def test_receipt():
    cart = Cart()
    cart.add("tea", 300, quantity=2)
    cart.add("jam", 450)
    assert receipt(cart) == ["2 x tea", "1 x jam", "Total: $10.50"]
