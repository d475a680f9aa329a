def format_price(cents):
    return f"${cents // 100}.{cents % 100:02d}"


def discounted(cents, percent):
    """The price in whole cents after taking `percent` off."""
    raise NotImplementedError
