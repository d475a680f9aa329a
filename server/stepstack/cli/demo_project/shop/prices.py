def format_price(cents):
    return f"${cents // 100}.{cents % 100:02d}"


def parse_price(text):
    """The whole number of cents in a price such as "$12.50"."""
    raise NotImplementedError
