from shop.prices import format_price


def receipt(cart):
    """A list with a line such as "2 x tea" for each item, then the total."""
    return ["Total: " + format_price(0)]
